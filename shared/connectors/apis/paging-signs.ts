import type { JsonText } from './json-text.ts';

/**
 * Something in a reply that tells of other pages: a flag (`more`, `last`), a pointer that is set or not (`next`,
 * `no-next`), how many `records` or `pages` there are in all, or the number of the `last-page`.
 */
export interface Sign {
  kind: 'more' | 'last' | 'next' | 'no-next' | 'records' | 'pages' | 'last-page';
  path: string;
  count?: number;
}

// Names are compared in lower case, with only their letters.
const WRAPPERS = /^(meta(data)?|responsemetadata|pag(e|es|ing|ination|einfo)|links|cursors?|data|results?|response)$/;
const MORE = /^(more|has(more|next)(pages?|results|records|items)?|more(results|records)|(is)?truncated)$/;
const LAST = /^(islast|(is)?lastpage|endofstream)$/;
const NEXT = /^((odata)?next(page|records)?(token|cursor|ur[il]|link|offset)?|continuation(token)?)$/;
const COUNTS: [Sign['kind'], RegExp][] = [
  ['records', /^(total(count|results|records|items|elements|entries|size|rows)?|(odata)?count)$/],
  ['pages', /^(totalpages|pagecount|numpages)$/],
  ['last-page', /^lastpage$/],
];

export function signsIn(body: JsonText, headers: Headers): Sign[] {
  const signs = signsUnder(body, '', 3);
  if (linkToNext(headers) !== undefined) signs.push({ kind: 'next', path: 'Link' });
  for (const [name, value] of headers) {
    if (name.startsWith('x-') && /total|next/.test(name)) signs.push(...signOf(name, name.slice(2), value || 'null'));
  }
  return signs;
}

function signsUnder(object: JsonText, prefix: string, depth: number): Sign[] {
  return [...object.members].flatMap(([name, value]) => {
    if (depth > 1 && value.isObject && WRAPPERS.test(letters(name))) {
      return signsUnder(value, `${prefix}${name}.`, depth - 1);
    }
    return signOf(prefix + name, name, value.isEmpty && value.text !== 'false' ? 'null' : (value.scalar ?? 'set'));
  });
}

function signOf(path: string, written: string, value: string): Sign[] {
  const name = letters(written);
  if ((value === 'true' || value === 'false') && (MORE.test(name) || LAST.test(name))) {
    return [{ kind: MORE.test(name) === (value === 'true') ? 'more' : 'last', path }];
  }
  if (NEXT.test(name)) return [{ kind: value === 'null' || value === 'false' ? 'no-next' : 'next', path }];
  const [kind] = COUNTS.find(([, names]) => names.test(name)) ?? [];
  return kind === undefined || !/^\d+$/.test(value) ? [] : [{ kind, path, count: Number(value) }];
}

export function letters(name: string): string {
  return name.toLowerCase().replace(/[^a-z]/g, '');
}

/** The address that a Link header (RFC 8288) marks as next. */
export function linkToNext(headers: Headers): string | undefined {
  for (const [, address, parameters = ''] of (headers.get('link') ?? '').matchAll(/<([^>]*)>([^<]*)/g)) {
    const [, quoted, bare] = /;\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))/i.exec(parameters) ?? [];
    if ((quoted ?? bare ?? '').toLowerCase().split(' ').includes('next')) return address;
  }
  return undefined;
}
