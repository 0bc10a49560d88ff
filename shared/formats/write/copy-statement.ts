import type { Column } from '../../base/columns.ts';
import type { StatementValues } from '../duckdb.ts';
import { quoteName, quoteText } from '../duckdb-sql.ts';
import { asJsonSql, asTextSql } from './spelling.ts';

export interface FileFormat {
  /** `cells` is for database outputs: each line is a JSON list of texts and nulls. `lines` are one column's texts. */
  format: 'parquet' | 'jsonl' | 'csv' | 'cells' | 'lines';
  compression?: 'none' | 'gzip' | 'snappy' | 'zstd';
  spreadsheetSafe?: boolean;
  /** The most values in a Parquet dictionary, in place of DuckDB's own limit. */
  dictionaryLimit?: number;
}

/** The rows of one file. Partitions share a query, which is parsed just once, and differ in the `values` that it takes. */
export interface FileRows {
  sql: string;
  values?: StatementValues;
  /** How many there are, where that is known. */
  count?: number;
}

export function extensionOf({ format, compression }: FileFormat): string {
  if (format === 'parquet') return '.parquet';
  return `.${format}${compression === 'gzip' ? '.gz' : ''}${compression === 'zstd' ? '.zst' : ''}`;
}

/** The statement that writes `columns` of a query's rows, in order, to the file `$path`. */
export function copyStatement(query: string, columns: Column[], file: FileFormat): string {
  const [values, options] = layouts[file.format](columns, file);
  return `COPY (SELECT ${values.join(', ')} FROM (${query})) TO $path (${options})`;
}

type FormatClauses = (columns: Column[], file: FileFormat) => [values: string[], options: string];

const layouts: Record<FileFormat['format'], FormatClauses> = {
  parquet: (columns, file) => [columns.map(({ name }) => quoteName(name)), parquetOptions(file)],
  csv: (columns, file) => [
    columns.map((column) =>
      file.spreadsheetSafe ? inertCell(column) : `${cell(column)} AS ${quoteName(column.name)}`,
    ),
    `${textOptions(file)}, HEADER true`,
  ],
  jsonl: (columns, file) => [[`concat(${columns.map(jsonMember).join(', ')}, '}')`], bareLines(file)],
  cells: (columns, file) => [[`to_json([${columns.map(cell).join(', ')}])::VARCHAR`], bareLines(file)],
  lines: (columns, file) => [columns.map(cell), bareLines(file)],
};

export function parquetOptions({ compression = 'snappy', dictionaryLimit }: Omit<FileFormat, 'format'>): string {
  const dictionary = dictionaryLimit === undefined ? '' : `, DICTIONARY_SIZE_LIMIT ${dictionaryLimit}`;
  const codec = compression === 'none' ? 'uncompressed' : compression;
  return `FORMAT parquet, ROW_GROUP_SIZE_BYTES '32MB', COMPRESSION ${codec}${dictionary}`;
}

function textOptions({ compression }: FileFormat): string {
  return `FORMAT csv, COMPRESSION ${compression === 'gzip' || compression === 'zstd' ? compression : "'none'"}`;
}

function bareLines(file: FileFormat): string {
  return `${textOptions(file)}, HEADER false, QUOTE '', ESCAPE ''`;
}

function cell({ name, type }: Column): string {
  return asTextSql(quoteName(name), type);
}

function jsonMember({ name, type }: Column, index: number): string {
  const key = quoteText(`${index === 0 ? '{' : ','}${JSON.stringify(name)}:`);
  return `${key}, coalesce(${asJsonSql(quoteName(name), type)}, 'null')`;
}

export const FORMULA = '^(\\s*[-+=@＝＋－＠]|[\\t\\r])';
const NUMBER = '[-+]?[0-9]+([.,][0-9]+)*';

/** A leading apostrophe makes a spreadsheet show a cell as text. Plain numbers can't run, and stay as they are. */
function inertCell(column: Column): string {
  const text = cell(column);
  const runs = `regexp_matches(${text}, '${FORMULA}') AND NOT regexp_full_match(${text}, '${NUMBER}')`;
  const value = column.type === 'text' ? `CASE WHEN ${runs} THEN '''' || ${text} ELSE ${text} END` : text;
  return `${value} AS ${quoteName(new RegExp(FORMULA).test(column.name) ? `'${column.name}` : column.name)}`;
}
