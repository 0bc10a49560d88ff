import { sumBy } from 'es-toolkit';
import type { ColumnType } from '../base/columns.ts';
import { Failed } from '../base/errors.ts';
import { inOrder } from '../base/in-order.ts';
import { counted } from '../base/messages.ts';
import type { DuckDb } from '../formats/duckdb.ts';
import { quoteName, quoteText } from '../formats/duckdb-sql.ts';
import type { FileRows } from '../formats/write/copy-statement.ts';
import { asTextSql } from '../formats/write/spelling.ts';
import { named } from './column-types.ts';
import type { OutputColumn } from './staged.ts';

const MOST_PARTITIONS = 10_000;
/** Sorting a row costs about as much as passing over it this many times. */
const MOST_PASSES = 20;
/** More than there are cores, since each also waits for its file and its turn. */
const WRITTEN_AT_ONCE = 4;

/** A row's number. A column of this name would hide it, and so is stored under another. */
const [ROW, HIDING] = ['rowid', '"dogear rowid"'];

export interface PartitionedRows {
  /** The output that they are for, and a name that no other table in the database has. */
  node: string;
  id: string;
  /** A query with these columns, as SQL names them. `by` say which partition a row is in: see `placeSql`. */
  sql: string;
  columns: string[];
  by: string[];
  /** If given, only the last row with each value of these columns is kept. */
  key?: string[];
}

/** Where a partition's first and last rows lie. */
interface PartitionSpan {
  values: (string | null)[];
  rows: number;
  first: number;
  last: number;
}

/**
 * SQL for a partition value that is equal to another only if their texts are. A text may bring a collation along,
 * under which `a` and `A` would be one. A day or a whole number is cheaper to store as it is.
 */
export function placeSql(value: string, type: ColumnType): string {
  return type === 'date' || type === 'integer' ? value : `(${asTextSql(value, type)})::VARCHAR COLLATE "binary"`;
}

/** An expression as it is, unless it asks for the day of an instant, which comes six times sooner with no calendar. */
export function quickestSql(expression: string, columns: OutputColumn[]): string {
  const [, name = ''] = /^\s*([a-z_]\w*)\s*::\s*date\s*$/i.exec(expression) ?? [];
  const column = named(columns, name);
  if (column?.type !== 'timestamptz' || column.untyped) return expression;
  return `CASE WHEN isfinite(${name}) THEN make_timestamp(epoch_us(${name}))::DATE ELSE ${name}::DATE END`;
}

/**
 * Calls `write` with each partition's rows, in their order, which DuckDB's own partitioned writer doesn't
 * keep. Several calls run at once, and the results come in the order of the partitions' names.
 */
export async function writeEachPartition<Written>(
  db: DuckDb,
  { node, id, sql, columns, by, key = [] }: PartitionedRows,
  write: (rows: FileRows, partition: (string | null)[]) => Promise<Written[]>,
): Promise<{ written: Written[]; superseded: number }> {
  const [placed, sorted] = [quoteName(`placed ${id}`), quoteName(`sorted ${id}`)];
  const places = by.map((_, index) => quoteName(`dogear place ${index}`));
  const hiding = columns.find((name) => name.toLowerCase() === quoteName(ROW));
  const storedName = (name: string): string => (name === hiding ? HIDING : name);
  const stored = [
    ...columns.map((name) => `${name} AS ${storedName(name)}`),
    ...by.map((value, index) => `${value} AS ${places[index]}`),
  ];
  await db.runBeside(`CREATE TABLE ${placed} AS SELECT ${stored} FROM (${sql})`);
  const latest = `SELECT max(${ROW}) FROM ${placed} GROUP BY ${key.map(storedName)}`;
  const superseded = key.length === 0 ? 0 : await db.run(`DELETE FROM ${placed} WHERE ${ROW} NOT IN (${latest})`);

  let [table, spans] = [placed, await spansIn(db, placed, places, node)];
  if (areMixed(spans)) {
    await db.runBeside(`CREATE TABLE ${sorted} AS FROM ${placed} ORDER BY ${places}, ${ROW}`);
    await db.run(`DROP TABLE ${placed}`);
    [table, spans] = [sorted, await spansIn(db, sorted, places, node)];
  }

  const from = `${hiding === undefined ? '' : `SELECT *, ${HIDING} AS ${hiding} `}FROM ${table} t`;
  const writeSpan = ({ values, rows, first, last }: PartitionSpan): Promise<Written[]> => {
    const isOwn = values.map(
      (value, index) => `${places[index]} ${value === null ? 'IS NULL' : `= ${quoteText(value)}`}`,
    );
    const conditions = [`t.${ROW} BETWEEN $first AND $last`, ...(rows > last - first ? [] : isOwn)];
    return write({ sql: `${from} WHERE ${conditions.join(' AND ')}`, values: { first, last }, count: rows }, values);
  };
  const written: Written[] = [];
  // Small statements that run side by side gain nothing from sharing each between threads.
  await db.withCores(1, async () => {
    for await (const some of inOrder(spans, writeSpan, () => 1 / WRITTEN_AT_ONCE)) written.push(...some);
  });
  await db.run(`DROP TABLE ${table}`);
  return { written, superseded };
}

async function spansIn(db: DuckDb, table: string, places: string[], node: string): Promise<PartitionSpan[]> {
  const spans = await db.all(`SELECT count(*), min(${ROW}), max(${ROW}), ${places} FROM ${table}
    GROUP BY ${places} ORDER BY ${places} LIMIT ${MOST_PARTITIONS + 1}`);
  if (spans.length <= MOST_PARTITIONS) {
    return spans.map(([rows, first, last, ...values]) => ({
      values,
      rows: Number(rows),
      first: Number(first),
      last: Number(last),
    }));
  }
  const text = `${node} would write to more than ${counted(MOST_PARTITIONS, 'partition')} at once`;
  throw new Failed('BAD_PARTITION', text, {
    hint: 'Partition by something coarser, such as a date in place of a time.',
  });
}

/** Whether partitions lie so much among each other that it is quicker to sort the rows first. */
function areMixed(spans: PartitionSpan[]): boolean {
  const rows = Math.max(0, ...spans.map(({ last }) => last)) + 1;
  return sumBy(spans, ({ first, last }) => last - first + 1) > MOST_PASSES * rows;
}
