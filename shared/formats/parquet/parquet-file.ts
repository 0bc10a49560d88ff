import type { DuckColumn, DuckDb } from '../duckdb.ts';
import { quoteName, quoteText } from '../duckdb-sql.ts';
import { Fault } from '../read/fault.ts';
import { MEGABYTE, MOST_COLUMNS, MOST_ROW_BYTES, rowTooLong, tooManyColumns, unpacksTooFar } from '../read/limits.ts';
import { type Declarations, nothingLeft } from '../read/names.ts';
import { isNested, parquetColumn } from './parquet-columns.ts';
import { INT96_OUT_OF_RANGE } from './parquet-faults.ts';
import { rowBytes } from './value-bytes.ts';

/** A file whose every wanted value has been decoded, and which is within the limits. */
export interface ParquetFile {
  /** The FROM clause that reads it. */
  from: string;
  /** Those that aren't excluded. */
  columns: DuckColumn[];
  /** Where rows are too long for DuckDB to hold its usual number, FROM clauses that read a few at a time. */
  slices?: string[];
}

/** Rows that follow one another, counted from 0, and their bytes. */
interface Range {
  first: number;
  last: number;
  size: number;
}

/** DuckDB holds 2,048 rows at once, which at this length come to 64 MB. */
const LONG_ROW_BYTES = 32 * 1024;
const SLICE_BYTES = 16 * MEGABYTE;

/** Undefined if it has no rows. Throws a `Fault`, or DuckDB's own error. */
export async function examine(
  db: DuckDb,
  path: string,
  declarations: Declarations,
  mostBytes: number,
): Promise<ParquetFile | undefined> {
  const isWanted = ({ name }: DuckColumn): boolean => !declarations.excludes(name);
  const all = await db.describe(`FROM ${source(path, 'timestamp')}`);
  if (all.length > MOST_COLUMNS) throw tooManyColumns();
  const wanted = all.filter(isWanted);
  if (wanted.length === 0) throw nothingLeft();
  if (wanted.some(({ type }) => type.includes('DOUBLE'))) await refuseWideDecimals(db, path, declarations);
  const inNanoseconds = await needsNanoseconds(db, path, wanted);
  const from = source(path, inNanoseconds ? 'timestamp_ns' : 'timestamp');
  const columns = inNanoseconds ? (await db.describe(`FROM ${from}`)).filter(isWanted) : wanted;

  const bytes = rowBytes(columns);
  const decodings = columns.map((column, place) => {
    return `max(hash(${isNested(column.type) ? quoteName(column.name) : parquetColumn(column).sql})) AS c${place}`;
  });
  const [measures = []] = await db.all(`SELECT count(*), max(${bytes}), sum(${bytes}), ${decodings} FROM ${from}`);
  const [rows, longest = 0, total = 0] = measures.map(Number);
  if (rows === 0) return undefined;
  if (total > mostBytes) throw unpacksTooFar(mostBytes);
  if (longest <= LONG_ROW_BYTES) return { from, columns };

  const sizes = `SELECT row_number() OVER () AS line, ${bytes} AS size FROM ${from}`;
  if (longest > MOST_ROW_BYTES) {
    const [[line] = []] = await db.all(`SELECT min(line) FROM (${sizes}) WHERE size > ${MOST_ROW_BYTES}`);
    throw rowTooLong(Number(line), 'Have the long values split, or put their column in `exclude`.');
  }
  const ranges = await rangesOf(db, sizes);
  const areLong = ranges.some(({ first, last, size }) => size / (last - first + 1) > LONG_ROW_BYTES);
  return { from, columns, slices: areLong ? ranges.map((range) => sliceOf(from, all, range)) : undefined };
}

function source(path: string, int96: 'timestamp' | 'timestamp_ns' | 'struct'): string {
  return `read_parquet(${quoteText(path)}, hive_partitioning = false, int96_as = '${int96}')`;
}

async function rangesOf(db: DuckDb, sizes: string): Promise<Range[]> {
  const sliced = `SELECT line, size, sum(size) OVER (ROWS UNBOUNDED PRECEDING) // ${SLICE_BYTES} AS slice FROM (${sizes})`;
  const rows = await db.all(
    `SELECT min(line) - 1 AS a, max(line) - 1, sum(size) FROM (${sliced}) GROUP BY slice ORDER BY a`,
  );
  return rows.map(([first, last, size]) => ({ first: Number(first), last: Number(last), size: Number(size) }));
}

/** The columns go under other names for a moment, in case one of them is called `file_row_number`. */
function sliceOf(from: string, columns: DuckColumn[], { first, last }: Range): string {
  const values = columns.map(({ name }, place) => `c${place} AS ${quoteName(name)}`);
  const renamed = `${from} AS file(${columns.map((_, place) => `c${place}`)})`;
  return `(SELECT ${values} FROM ${renamed} WHERE file.file_row_number BETWEEN ${first} AND ${last})`;
}

/** The old INT96 times are read as microseconds, which reach further, unless that would cut one. */
async function needsNanoseconds(db: DuckDb, path: string, wanted: DuckColumn[]): Promise<boolean> {
  const times = wanted.filter(({ type }) => /\bTIMESTAMP\b(?! WITH)/.test(type));
  if (times.length === 0) return false;
  const inParts = new Map((await db.describe(`FROM ${source(path, 'struct')}`)).map(({ name, type }) => [name, type]));
  const old = times.filter(({ name, type }) => inParts.get(name) !== type);
  if (old.length === 0) return false;
  const holdsAny = async (from: string, test: (value: string, type: string) => string): Promise<boolean> => {
    const tests = old.map(({ name, type }) => test(quoteName(name), type));
    return (await db.all(`SELECT bool_or(${tests.join(' OR ')}) FROM ${from}`))[0]?.[0] === 'true';
  };
  const isCut = await holdsAny(source(path, 'struct'), (value, type) =>
    isNested(type)
      ? String.raw`regexp_matches(to_json(${value}), '"time":"[\d:]{8}\.\d{7}')`
      : `${value}['time']::TIME::TIME_NS <> ${value}['time']`,
  ).catch((error: Error) => {
    // Spark's count of days overflows in the last few thousand years of its range.
    throw error.message.includes('Information loss on integer cast') ? new Fault(INT96_OUT_OF_RANGE) : error;
  });
  const overflows = (value: string): string => `contains(${value}::VARCHAR, 'infinity')`;
  if (isCut && (await holdsAny(source(path, 'timestamp_ns'), overflows))) throw new Fault(INT96_OUT_OF_RANGE);
  return isCut;
}

/** DuckDB would read them as doubles. */
async function refuseWideDecimals(db: DuckDb, path: string, declarations: Declarations): Promise<void> {
  const wide = await db.all(`SELECT name FROM parquet_schema(${quoteText(path)}) WHERE "precision" > 38`);
  const name = wide.map(([each]) => each ?? '').find((each) => !declarations.excludes(each));
  if (name === undefined) return;
  const hint = 'Have it written as text or as a narrower decimal, or put it in `exclude`.';
  throw new Fault({ reason: `"${name}" is a decimal of more than 38 digits, and would be rounded`, hint });
}
