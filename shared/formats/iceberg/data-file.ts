import type { DuckDb } from '../duckdb.ts';
import { quoteName, quoteText } from '../duckdb-sql.ts';
import { type FileFormat, type FileRows, parquetOptions } from '../write/copy-statement.ts';
import { TableFault } from './faults.ts';
import type { ContentFile } from './manifests.ts';
import type { Field } from './metadata.ts';
import { statisticsOf } from './statistics.ts';
import { sqlName, storedType } from './types.ts';

export const DELETED_PATH: Field = { id: 2147483546, name: 'file_path', type: 'string', required: true };
export const DELETED_POSITION: Field = { id: 2147483545, name: 'pos', type: 'long', required: true };

export type WrittenFile = Pick<ContentFile, 'rows' | 'size' | 'columns'>;

interface Pair<T> {
  key: string;
  value: T;
}

/** Writes a query's rows to a Parquet file, in order. The query names its columns by `sqlName`. */
export async function writeDataFile(
  db: DuckDb,
  rows: FileRows,
  fields: Field[],
  path: string,
  options: Pick<FileFormat, 'compression' | 'dictionaryLimit'>,
): Promise<WrittenFile> {
  const values = fields.map((field) => `${sqlName(field)}::${storedType(field.type)} AS ${quoteName(field.name)}`);
  const ids = fields.map(({ id, name }) => `${quoteName(name)}: ${id}`);
  const report = await db.reportBeside(
    `COPY (SELECT ${values.join(', ')} FROM (${rows.sql})) TO $path
      (${parquetOptions(options)}, RETURN_STATS, FIELD_IDS {${ids.join(', ')}})`,
    { ...rows.values, path },
  );
  const reported = new Map((report.column_statistics as Pair<Pair<string>[]>[]).map(({ key, value }) => [key, value]));
  const columns = fields.map((field) => {
    const facts = Object.fromEntries((reported.get(quoteName(field.name)) ?? []).map(({ key, value }) => [key, value]));
    return [field.id, statisticsOf(field.type, facts, field === DELETED_PATH)];
  });
  return { rows: Number(report.count), size: Number(report.file_size_bytes), columns: Object.fromEntries(columns) };
}

/** SQL for `fields` of a file's rows, each under its `sqlName`, and for each row's `pos`. A missing column is NULL. */
export function scanById(path: string, fields: Field[]): string {
  const wanted = fields.map((field) => {
    return `${field.id}: {name: '${sqlName(field)}', type: '${storedType(field.type)}', default_value: NULL}`;
  });
  return `SELECT ${fields.map(sqlName).join(', ')}, file_row_number AS pos
    FROM read_parquet(${quoteText(path)}, schema = MAP {${wanted.join(', ')}}, hive_partitioning = false)`;
}

/**
 * As `scanById`, for a table that has taken in plain Parquet files and maps their names to its ids. `partitioned` are
 * the ids of columns that such a file may hold only in the name of its folder.
 */
export async function scanByMapping(
  db: DuckDb,
  path: string,
  fields: Field[],
  { mapping, partitioned }: { mapping: string; partitioned: number[] },
): Promise<string> {
  const columns = await db.all(`SELECT name, field_id FROM parquet_schema(${quoteText(path)}) OFFSET 1`);
  if (columns.some(([, id]) => id !== null)) return scanById(path, fields);
  const mapped = JSON.parse(mapping) as { 'field-id'?: number; names: string[] }[];
  const values = fields.map((field) => {
    const names = mapped.find((each) => each['field-id'] === field.id)?.names;
    const name = names?.find((each) => columns.some(([held]) => held === each));
    if (name === undefined && partitioned.includes(field.id))
      throw new TableFault(
        'unsupported',
        `has files that lack the column ${field.name}, which they are partitioned by`,
      );
    return `${name === undefined ? 'NULL' : quoteName(name)}::${storedType(field.type)} AS ${sqlName(field)}`;
  });
  return `SELECT ${values.join(', ')}, file_row_number AS pos
    FROM read_parquet(${quoteText(path)}, file_row_number = true, hive_partitioning = false)`;
}
