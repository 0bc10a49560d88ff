import { DuckDBInstance } from '@duckdb/node-api';
import { sqlSyntax } from '../../../shared/project/sql/syntax.ts';
import { isCode, sqlTokens } from '../../../shared/project/sql/tokens.ts';

// What the SQL Server and BigQuery stand-ins share. They run SQL by translating it for DuckDB, so they show that
// statements mean what they should, and not that the real service accepts them.

export const { quoteName, quoteText } = sqlSyntax.duckdb;

/** Runs one statement at a time. Every value comes back as text, but for bytes, booleans and doubles. */
export async function startEngine(setup) {
  const options = { threads: '1', autoinstall_known_extensions: 'false', enable_external_access: 'false' };
  const instance = await DuckDBInstance.create(':memory:', options);
  const connection = await instance.connect();
  await connection.run(`SET TimeZone = 'UTC'; SET default_null_order = 'nulls_first_on_asc_last_on_desc'; ${setup}`);
  const plain = (value) =>
    value === null || /boolean|number/.test(typeof value)
      ? value
      : value.bytes
        ? Buffer.from(value.bytes)
        : String(value);
  let turn = Promise.resolve();
  return {
    run(sql) {
      const running = turn.then(async () => {
        const result = await connection.runAndReadAll(sql);
        const columns = result.columnNames().map((name, place) => ({ name, type: String(result.columnType(place)) }));
        return { columns, rows: result.getRows().map((row) => row.map(plain)) };
      });
      turn = running.catch(() => {});
      return running;
    },
    async stop() {
      await turn;
      connection.closeSync();
      instance.closeSync();
    },
  };
}

/**
 * `rules.name`, `rules.string` and `rules.word` translate single tokens. `rules.calls[NAME]` gets the translated
 * arguments of a function or type, then the arguments as they were written.
 */
export function translate(sql, syntax, rules) {
  return translateItems(sql, syntax, rules).join(', ');
}

/** The same, cut at each comma that is outside brackets. */
export function translateItems(sql, syntax, rules) {
  const tokens = sqlTokens(sql, syntax).filter((token) => token.kind !== 'comment');
  let at = 0;

  function list() {
    const [translated, written] = [[''], ['']];
    while (at < tokens.length && tokens[at].text !== ')') {
      const from = at;
      if (tokens[at].text === ',') {
        at++;
        for (const parts of [translated, written]) parts.push('');
        continue;
      }
      translated[translated.length - 1] += term();
      written[written.length - 1] += tokens.slice(from, at).reduce((text, token) => text + token.text, '');
    }
    at++;
    return [translated, written].map((parts) => parts.map((part) => part.trim()));
  }

  function term() {
    const token = tokens[at++];
    const call = token.kind === 'word' && tokens[at]?.text === '(' && rules.calls[token.text.toUpperCase()];
    if (call) at++;
    if (call) return call(...list());
    if (token.text === '(') return `(${list()[0].join(', ')})`;
    return isCode(token) ? (rules[token.kind]?.(token) ?? token.text) : token.text;
  }

  return list()[0];
}

/** The table that an engine error says is missing, if it says so. */
export function missingTable(error) {
  return /Table with name (.*?) does not exist/s.exec(error.message)?.[1].replace(/^"|"$/g, '');
}

/** DuckDB renames a repeated column, where both services refuse it. */
export function repeatedColumn(columns) {
  const names = columns.map(({ name }) => name);
  return names.find((name, place) => names.indexOf(name) < place || names.includes(`${name}_1`, place));
}
