import { pipeline } from 'node:stream/promises';
import pg from 'pg';
import copyStreams from 'pg-copy-streams';
import type { Cells, TableLoad } from '../table-writer.ts';
import {
  type CheckSyntax,
  exactlySameKey,
  filledOthers,
  generatedChecks,
  hiddenColumns,
  keyChecks,
  keysOnly,
  type LoadStep,
  loadClauses,
  ROW_ORDER,
  repeatedKeys,
} from '../writer-statements.ts';

const quote = pg.escapeIdentifier;
const syntax: CheckSyntax = {
  quote,
  exact: (value) => `(${value}::text COLLATE "C")`,
  differ: (a, b) => `${a} IS DISTINCT FROM ${b}`,
};
const SPECIAL = /[\\\t\n\r]/g;
const ORDINARY = String.raw`[^\\\t\n\r]*`;
const ESCAPES: Record<string, string> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };
/** With the usual 4 MB a large merge's joins spill to disk, and come back in an order that scatters its writes. */
const ROOM_TO_JOIN = `SELECT set_config('work_mem', '32MB', true)
  WHERE pg_size_bytes(current_setting('work_mem')) < pg_size_bytes('32MB')`;

/** Copies the rows into a temporary table with the target's own types. It goes when the transaction ends. */
export async function fillHidden(client: pg.Client, hidden: string, load: TableLoad): Promise<void> {
  if (load.columns.length === 0) return;
  const { target, names } = loadClauses(quote, load);
  const selected = hiddenColumns(quote, load);
  await client.query(
    `CREATE TEMPORARY TABLE ${hidden} ON COMMIT DROP AS SELECT ${selected} FROM ${target} WITH NO DATA`,
  );
  const isNumbered = load.mode === 'merge';
  if (isNumbered) await client.query(`ALTER TABLE ${hidden} ADD ${ROW_ORDER} bigint`);
  const copy = copyStreams.from(`COPY ${hidden} (${names}${isNumbered ? `, ${ROW_ORDER}` : ''}) FROM STDIN`);
  await pipeline(copyText(load, isNumbered), client.query(copy));
}

/** The server reads a row's number sooner than it draws one from a sequence. */
async function* copyText({ columns, rows }: TableLoad, isNumbered: boolean): AsyncIterable<string> {
  const prefixes = columns.map(({ capacity }) => (capacity.kind === 'binary' ? '\\\\x' : ''));
  const cell = (text: string | null, index: number): string =>
    text === null ? '\\N' : prefixes[index] + text.replace(SPECIAL, (character) => ESCAPES[character] ?? '');
  const hasBinary = prefixes.some((prefix) => prefix !== '');
  // Most rows need no escape, which one look at the whole line can tell: its only tabs are those between cells.
  const plain = new RegExp(`^${ORDINARY}(?:\\t${ORDINARY}){${columns.length - 1}}$`);
  function lineOf(cells: Cells): string {
    const line = hasBinary ? undefined : cells.join('\t');
    if (line === undefined || !plain.test(line)) return cells.map(cell).join('\t');
    return cells.includes(null) ? cells.map((text) => text ?? '\\N').join('\t') : line;
  }
  let count = 0;
  const numberedLineOf = (cells: Cells): string => `${lineOf(cells)}\t${++count}`;
  for await (const page of rows)
    if (page.length > 0) yield `${page.map(isNumbered ? numberedLineOf : lineOf).join('\n')}\n`;
}

/** A merge needs no unique index on the key, because writers to one table take turns. */
export function applyStatements(hidden: string, load: TableLoad): LoadStep[] {
  if (load.mode === 'remove' || load.mode === 'evict') return [`ANALYZE ${hidden}`, removal(hidden, load)];
  const { target, inserted, keys, sameKey, isNew, changing } = loadClauses(quote, load);
  const insert = `INSERT INTO ${target} (${inserted}) OVERRIDING SYSTEM VALUE SELECT ${inserted} FROM ${hidden} l`;
  const inserts = load.columns.length === 0 ? [] : [...generatedChecks(syntax, hidden, load), insert];
  // TRUNCATE would show an empty table to a reader whose snapshot is older.
  if (load.mode === 'replace') return [`DELETE FROM ${target}`, ...inserts];
  if (load.mode === 'append' || inserts.length === 0) return inserts;
  const changes = changing.map((name) => `${name} = l.${name}`).join(', ');
  const clashes = keyChecks(syntax, hidden, load);
  const others = [
    `DELETE FROM ${target} t WHERE NOT EXISTS (SELECT 1 FROM ${hidden} l WHERE ${exactlySameKey(syntax, keysOnly(load))})`,
    `DELETE FROM ${target} t USING ${repeatedKeys(quote, load)} WHERE ${sameKey}`,
  ];
  const identities = load.columns.filter(({ name, insertOnly }) => insertOnly && !load.key.includes(name));
  return [
    ROOM_TO_JOIN,
    ...generatedChecks(syntax, hidden, load),
    ...clashes.batch,
    `DELETE FROM ${hidden} WHERE ${ROW_ORDER} IN (SELECT ${ROW_ORDER} FROM (
       SELECT ${ROW_ORDER}, row_number() OVER (PARTITION BY ${keys} ORDER BY ${ROW_ORDER} DESC) AS age FROM ${hidden}
     ) ranked WHERE age > 1)`,
    `ANALYZE ${hidden} (${keys})`,
    ...(load.isWhole ? others : []),
    ...clashes.table,
    ...identities.map(({ name }) => ({
      finds: `SELECT 1 FROM ${hidden} l JOIN ${target} t ON ${sameKey}
        WHERE ${syntax.differ(`t.${quote(name)}`, `l.${quote(name)}`)} LIMIT 1`,
      reason: `a row has a new value for the identity column ${name}. Alter the column with SET GENERATED BY DEFAULT`,
    })),
    ...(changes === '' ? [] : [`UPDATE ${target} t SET ${changes} FROM ${hidden} l WHERE ${sameKey}`]),
    `${insert} WHERE ${isNew}`,
  ];
}

/** It looks before it evicts, so that a user who may not delete is stopped only when there is a row to delete. */
function removal(hidden: string, load: TableLoad): LoadStep {
  const { target } = loadClauses(quote, load);
  if (load.mode === 'evict') {
    const matching = `${hidden} l WHERE ${exactlySameKey(syntax, load)}`;
    return {
      finds: `SELECT 1 FROM ${target} t, ${matching} LIMIT 1`,
      run: `DELETE FROM ${target} t USING ${matching}`,
    };
  }
  const digest = (alias: string): string =>
    `md5(ROW(${load.columns.map(({ name }) => `${alias}.${quote(name)}`)})::text)`;
  return `DELETE FROM ${target} t USING (
      SELECT t.tableoid AS part, t.ctid AS place, gone.most,
        row_number() OVER (PARTITION BY gone.digest ORDER BY ${filledOthers(quote, load)}) AS turn
      FROM ${target} t JOIN (SELECT ${digest('l')} AS digest, count(*) AS most FROM ${hidden} l GROUP BY 1) gone
        ON gone.digest = ${digest('t')}
    ) alike WHERE alike.turn <= alike.most AND t.tableoid = alike.part AND t.ctid = alike.place`;
}
