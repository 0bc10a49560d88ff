import { Refused } from '../../base/errors.ts';
import { type SqlSyntax, sqlSyntax } from './syntax.ts';
import { badSql, isCode, sqlTokens } from './tokens.ts';

/** Refuses SQL that could reach outside the brackets that it is put in. Close them on a new line. */
export function checkCondition(sql: string, syntax: SqlSyntax): void {
  const open: string[] = [];
  for (const { kind, text } of sqlTokens(sql, syntax)) {
    if (kind === 'comment' && /^\/\*M?!/.test(text)) {
      throw badSql('The SQL has a comment that a server would run (/*!)', 'Remove the comment marks.');
    }
    if (kind !== 'symbol') continue;
    if (text === ';') throw badSql('The SQL has a ";", but only one statement is allowed', 'Remove the ";".');
    if ('([{'.includes(text)) open.push(text);
    else if (')]}'.includes(text) && open.pop() !== '([{'[')]}'.indexOf(text)]) {
      throw badSql(`The SQL has a "${text}" that closes nothing`, 'Make the brackets match.');
    }
  }
  if (open.length > 0) throw badSql(`The SQL has a "${open.at(-1)}" that is never closed`, 'Make the brackets match.');
}

/** One statement, less any semicolons and comments at its end, and a semicolon at its start. */
export function bareQuery(query: string, syntax: SqlSyntax): string {
  const tokens = sqlTokens(query.replace(/^\s*;/, ''), syntax);
  const end = tokens.findLastIndex((token) => isCode(token) && token.text !== ';') + 1;
  const bare = tokens.slice(0, end).reduce((sql, token) => sql + token.text, '');
  checkCondition(bare, syntax);
  return bare;
}

/** Refuses what is plainly no expression about one row. A run has DuckDB parse it, and so finds the rest. */
export function checkExpression(sql: string): void {
  checkCondition(sql, sqlSyntax.duckdb);
  const code = sqlTokens(sql, sqlSyntax.duckdb).filter(isCode);
  const words = code.map(({ text }) => text.toUpperCase());
  const opensSubquery = (word: string, at: number): boolean =>
    /^(SELECT|WITH|FROM)$/.test(word) && words[at - 1] === '(' && words[at - 2] !== 'TRIM';
  if (!words.some(opensSubquery)) return;
  throw new Refused('BAD_EXPRESSION', 'The SQL holds a subquery, but may speak only of one row', {
    hint: `List the values, as in "id IN (1, 2)", or put the subquery in a database input's "query".`,
  });
}
