import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { installed } from './servers/programs.ts';

const python = join(installed, 'sqlglot/bin/python');

/** A test that is skipped, by name, where `npm run servers` hasn't installed sqlglot. */
export const itWithSqlglot = (title, body) =>
  existsSync(python) ? it(title, body) : it.skip(`${title} (needs sqlglot)`, body);

/** Each statement that sqlglot doesn't take as `tsql` or `bigquery`, with the reason. */
export function refusedBySqlglot(dialect, statements) {
  const input = JSON.stringify({ dialect, statements: [...new Set(statements)] });
  return JSON.parse(execFileSync(python, [join(import.meta.dirname, 'check-sql.py')], { input, encoding: 'utf8' }));
}

/** The last test of a suite: `sent()` gives all that its stand-in has received. */
export function itSentOnlyValidSql(dialect, sent) {
  itWithSqlglot('has sent only statements that sqlglot parses', () => {
    expect(sent().length).toBeGreaterThan(10);
    expect(refusedBySqlglot(dialect, sent())).toEqual([]);
  });
}
