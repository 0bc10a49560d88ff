import { type ColumnType, decimalSize } from '../../base/columns.ts';
import { duckType } from '../duckdb-sql.ts';
import { TableFault } from './faults.ts';
import type { Field } from './metadata.ts';

const ICEBERG_TYPES: Record<string, string> = { integer: 'long', text: 'string', numeric: 'string', json: 'string' };
const COLUMN_TYPES: Record<string, ColumnType> = { long: 'integer', int: 'integer', float: 'double', string: 'text' };
const SAME_NAME = /^(double|boolean|date|time|timestamp|timestamptz|binary|decimal\(\d+,\d+\))$/;

/** The Iceberg type that holds every value of a column type. */
export function icebergType(type: ColumnType): string {
  return ICEBERG_TYPES[type] ?? type.replace(',', ', ');
}

/** The column type that holds every value of an Iceberg type. */
export function columnType(type: string): ColumnType {
  const tight = type.replaceAll(' ', '');
  const found = SAME_NAME.test(tight) ? (tight as ColumnType) : COLUMN_TYPES[type];
  if (typeof found !== 'string') throw new TableFault('unsupported', `has a column of the type ${type}`);
  return found;
}

/** The DuckDB type that is written to Parquet as Iceberg asks. */
export function storedType(type: string): string {
  return type === 'int' ? 'INTEGER' : type === 'float' ? 'FLOAT' : duckType(columnType(type));
}

export function isDecimal(type: string): boolean {
  return type.startsWith('decimal');
}

/** Whether a file's column of type `from` may stand for a table's column of type `to`. */
export function promotes(from: string, to: string): boolean {
  if (!isDecimal(from) || !isDecimal(to)) return from === to || ['int long', 'float double'].includes(`${from} ${to}`);
  const [narrow, wide] = [decimalSize(columnType(from)), decimalSize(columnType(to))];
  return narrow.places === wide.places && narrow.whole <= wide.whole;
}

/** What a field is called in queries, where no name of a user's can clash with another. */
export function sqlName({ id }: Pick<Field, 'id'>): string {
  return `c${id}`;
}
