const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}:,]|[^\s"[\]{}:,]+/g;

/** Whether an object, at any depth, has the same key twice. */
export function repeatsKey(json: string): boolean {
  if (json.indexOf(':') === json.lastIndexOf(':')) return false;
  const open: Set<string>[] = [];
  let last = '';
  for (const token of json.match(TOKENS) ?? []) {
    if (token === '{') open.push(new Set());
    else if (token === '}') open.pop();
    else if (token === ':') {
      const key = last.includes('\\') ? textIn(last) : last.slice(1, -1);
      if (open.at(-1)?.has(key)) return true;
      open.at(-1)?.add(key);
    }
    last = token;
  }
  return false;
}

/** A token that is no JSON string stays as it is, for the database to judge. */
function textIn(token: string): string {
  try {
    return token[0] === '"' ? (JSON.parse(token) as string) : token;
  } catch {
    return token;
  }
}

/**
 * A JSON list as PostgreSQL spells an array, or nothing if it is no list or `fit` refuses an element. With `json`, the
 * elements are JSON values. Otherwise a list within the list is another dimension.
 */
export function arrayText(list: string, json: boolean, fit: (text: string) => string | undefined): string | undefined {
  const tokens = [...list.matchAll(TOKENS)];
  if (tokens[0]?.[0] !== '[') return undefined;
  let text = '';
  let [depth, start] = [0, 0];
  for (const { 0: token, index } of tokens) {
    const opens = token === '{' || (token === '[' && (depth > 0 || (json && text !== '')));
    if (depth === 0 && !opens && /^[[\],]$|^null$/.test(token)) {
      text += { '[': '{', ']': '}', null: 'NULL' }[token] ?? token;
      continue;
    }
    if (depth === 0) start = index;
    depth += opens ? 1 : token === '}' || token === ']' ? -1 : 0;
    if (depth > 0) continue;
    const element = list.slice(start, index + token.length);
    const fitted = fit(json ? element : textIn(element));
    if (fitted === undefined) return undefined;
    text += `"${fitted.replace(/["\\]/g, '\\$&')}"`;
  }
  return text;
}
