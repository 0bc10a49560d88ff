import { sumBy } from 'es-toolkit';
import { Failed } from '../base/errors.ts';
import { inOrder } from '../base/in-order.ts';
import { counted } from '../base/messages.ts';
import type { DuckDb } from '../formats/duckdb.ts';
import { quoteName, quoteText } from '../formats/duckdb-sql.ts';

const MOST_PARTITIONS = 10_000;
/** Sorting a row costs about as much as passing over it this many times. */
const MOST_PASSES = 20;
/** One more than there are cores, since each also waits for its file to be stored. */
const WRITTEN_AT_ONCE = 3;

/** The column of a query that names each row's partition, as a JSON list of its values. */
export const PLACE = '"dogear partition"';
/** A row's number. Only a column of this name would hide it, so a table's own get other names. */
const ROW = 'rowid';

export interface PartitionedRows {
  /** The output that they are for, and a name that no other table in the database has. */
  node: string;
  id: string;
  /** A query with these columns, as SQL names them, and `PLACE`. */
  sql: string;
  columns: string[];
  /** If given, only the last row with each value of these columns is kept. */
  key?: string[];
}

/** Where a partition's first and last rows lie. */
interface Span {
  place: string;
  first: number;
  last: number;
}

/**
 * Calls `write` with a query of each partition's rows, in their order, which DuckDB's own partitioned writer doesn't
 * keep. Several calls run at once, and the results come in the order of the partitions' names.
 */
export async function writeEachPartition<Written>(
  db: DuckDb,
  { node, id, sql, columns, key = [] }: PartitionedRows,
  write: (rows: string, values: (string | null)[]) => Promise<Written[]>,
): Promise<{ written: Written[]; superseded: number }> {
  const [placed, sorted] = [quoteName(`placed ${id}`), quoteName(`sorted ${id}`)];
  const stored = columns.map((name, index) => `${name} AS c${index}`);
  await db.runBeside(`CREATE TABLE ${placed} AS SELECT ${stored}, ${PLACE} FROM (${sql})`);
  const latest = `SELECT max(${ROW}) FROM ${placed} GROUP BY ${key.map((name) => `c${columns.indexOf(name)}`)}`;
  const superseded = key.length === 0 ? 0 : await db.run(`DELETE FROM ${placed} WHERE ${ROW} NOT IN (${latest})`);

  let [table, spans] = [placed, await spansIn(db, placed, node)];
  if (areMixed(spans)) {
    await db.runBeside(`CREATE TABLE ${sorted} AS FROM ${placed} ORDER BY ${PLACE}, ${ROW}`);
    await db.run(`DROP TABLE ${placed}`);
    [table, spans] = [sorted, await spansIn(db, sorted, node)];
  }

  const values = columns.map((name, index) => `c${index} AS ${name}`);
  const writeSpan = ({ place, first, last }: Span): Promise<Written[]> => {
    const isIn = `${table}.${ROW} BETWEEN ${first} AND ${last} AND ${PLACE} = ${quoteText(place)}`;
    return write(`SELECT ${values} FROM ${table} WHERE ${isIn}`, JSON.parse(place) as (string | null)[]);
  };
  const written: Written[] = [];
  for await (const some of inOrder(spans, writeSpan, () => 1 / WRITTEN_AT_ONCE)) written.push(...some);
  await db.run(`DROP TABLE ${table}`);
  return { written, superseded };
}

async function spansIn(db: DuckDb, table: string, node: string): Promise<Span[]> {
  const spans = await db.all(
    `SELECT ${PLACE}, min(${ROW}), max(${ROW}) FROM ${table} GROUP BY 1 ORDER BY 1 LIMIT ${MOST_PARTITIONS + 1}`,
  );
  if (spans.length <= MOST_PARTITIONS)
    return spans.map(([place, first, last]) => ({ place: place ?? '', first: Number(first), last: Number(last) }));
  const text = `${node} would write to more than ${counted(MOST_PARTITIONS, 'partition')} at once`;
  throw new Failed('BAD_PARTITION', text, {
    hint: 'Partition by something coarser, such as a date in place of a time.',
  });
}

/** Whether partitions lie so much among each other that it is quicker to sort the rows first. */
function areMixed(spans: Span[]): boolean {
  const rows = Math.max(0, ...spans.map(({ last }) => last)) + 1;
  return sumBy(spans, ({ first, last }) => last - first + 1) > MOST_PASSES * rows;
}
