import { Refused } from '../../base/errors.ts';
import type { SqlSyntax, StringForm } from './syntax.ts';

/** Stands where a variable does while SQL is scanned. No system allows it in a statement. */
export const SLOT = '\0';

export interface StringToken {
  kind: 'string';
  text: string;
  form: StringForm;
  opening: string;
  body: string;
  quote: string;
}

/** A `word` is a keyword, a number or a dotted name, with any slots that touch it. */
export type SqlToken = StringToken | { kind: 'space' | 'comment' | 'name' | 'word' | 'symbol'; text: string };

const SPACE = /\s+/y;
const WORD = new RegExp(`[\\w.${SLOT}\\u0080-\\uffff][\\w.$${SLOT}\\u0080-\\uffff]*`, 'y');
const SYMBOL = /\|\||::|./sy;

/** The tokens' texts, joined, are the SQL again. Refuses a quote or comment that is never closed. */
export function sqlTokens(sql: string, syntax: SqlSyntax): SqlToken[] {
  const tokens: SqlToken[] = [];
  for (let at = 0; at < sql.length; ) {
    const token = tokenAt(sql, at, syntax);
    tokens.push(token);
    at += token.text.length;
  }
  return tokens;
}

export function isCode(token: SqlToken): boolean {
  return token.kind !== 'space' && token.kind !== 'comment';
}

/** What a string means, if it holds no escape more exotic than a backslash before a character. */
export function stringValue({ form, body, quote }: StringToken): string {
  if (form.escapes === 'none') return body;
  return (form.escapes === 'backslash' ? body.replace(/\\(.)/gs, '$1') : body).replaceAll(quote + quote, quote);
}

function matchAt(pattern: RegExp, sql: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(sql);
}

function tokenAt(sql: string, at: number, syntax: SqlSyntax): SqlToken {
  if (matchAt(syntax.blockComment.open, sql, at)) return blockCommentAt(sql, at, syntax.blockComment.nests);
  for (const form of syntax.strings) {
    const [opening, quote] = matchAt(form.open, sql, at) ?? [];
    if (opening !== undefined && quote !== undefined) return stringAt(sql, at, { form, opening, quote });
  }
  const patterns = { space: SPACE, comment: syntax.lineComment, name: syntax.quotedName, word: WORD };
  for (const kind of ['space', 'comment', 'name', 'word'] as const) {
    const match = matchAt(patterns[kind], sql, at);
    if (match) return { kind, text: match[0] };
  }
  const text = matchAt(SYMBOL, sql, at)?.[0] ?? '';
  if (text === '"' || text === '`') throw unclosed(`quote (${text})`);
  return { kind: 'symbol', text };
}

function blockCommentAt(sql: string, start: number, nests: boolean): SqlToken {
  let depth = 1;
  for (const mark of sql.slice(start + 2).matchAll(nests ? /\/\*|\*\//g : /\*\//g)) {
    depth += mark[0] === '/*' ? 1 : -1;
    if (depth === 0) return { kind: 'comment', text: sql.slice(start, start + mark.index + 4) };
  }
  throw unclosed('comment (/*)');
}

function stringAt(sql: string, start: number, opened: Pick<StringToken, 'form' | 'opening' | 'quote'>): StringToken {
  const { form, opening, quote } = opened;
  const doubles = form.escapes !== 'none' && quote.length === 1;
  for (let at = start + opening.length; at < sql.length; at++) {
    if ((form.escapes === 'backslash' && sql[at] === '\\') || (doubles && sql.startsWith(quote + quote, at))) at++;
    else if (sql.startsWith(quote, at)) {
      const body = sql.slice(start + opening.length, at);
      return { kind: 'string', text: opening + body + quote, body, ...opened };
    }
  }
  throw unclosed(`quote (${quote})`);
}

export function badSql(text: string, hint: string): Refused {
  return new Refused('BAD_SQL', text, { hint });
}

function unclosed(what: string): Refused {
  return badSql(`The SQL has a ${what} that is never closed`, 'Close it, or remove it.');
}
