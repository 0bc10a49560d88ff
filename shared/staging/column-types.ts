import { type Column, type ColumnType, decimalSize } from '../base/columns.ts';
import { INTEGER_DIGITS, MOST_DECIMAL_DIGITS } from '../formats/cells/digits.ts';
import { duckType, quoteName } from '../formats/duckdb-sql.ts';
import { asTextSql } from '../formats/write/spelling.ts';
import type { OutputColumn } from './staged.ts';

/** DuckDB, MySQL and Athena all match names without regard to case, so outputs do too. */
export function named<C extends { name: string }>(columns: readonly C[], name: string): C | undefined {
  const lower = name.toLowerCase();
  return columns.find((c) => c.name === name) ?? columns.find((c) => c.name.toLowerCase() === lower);
}

export function isAmong(names: readonly string[], name: string): boolean {
  return names.some((other) => other.toLowerCase() === name.toLowerCase());
}

export function plainColumn({ name, type }: Column): Column {
  return { name, type };
}

/** Whether a column may hold any character. */
export function isText({ type, untyped }: OutputColumn): boolean {
  return !untyped && (type === 'text' || type === 'json');
}

/** How many digits an integer or a decimal has before and after its point. */
function exactSize(type: ColumnType): { whole: number; places: number } | undefined {
  const size = type === 'integer' ? { whole: INTEGER_DIGITS, places: 0 } : decimalSize(type);
  return size.whole + size.places === 0 ? undefined : size;
}

const isNumber = (type: ColumnType): boolean => type === 'double' || exactSize(type) !== undefined;
const isLocalTime = (type: ColumnType): boolean => type === 'date' || type === 'timestamp';

/** The type of the same family that reads as either. Only `double` may fail to hold a value of the other exactly. */
export function widerType(a: ColumnType, b: ColumnType): ColumnType | undefined {
  if (a === b) return a;
  if (isLocalTime(a) && isLocalTime(b)) return 'timestamp';
  if (!isNumber(a) || !isNumber(b)) return undefined;
  const [first, second] = [exactSize(a), exactSize(b)];
  if (first === undefined || second === undefined) return 'double';
  const scale = Math.max(first.places, second.places);
  const precision = Math.max(first.whole, second.whole) + scale;
  return precision > MOST_DECIMAL_DIGITS ? undefined : `decimal(${precision},${scale})`;
}

/** As `widerType`, where a number may have any size: in text files. */
export function widerInText(a: ColumnType, b: ColumnType): ColumnType | undefined {
  return widerType(a, b) ?? ([a, b].every((type) => type === 'numeric' || isNumber(type)) ? 'numeric' : undefined);
}

/** SQL for a value in another type. It may round, so `lossIn` comes first. */
export function converted(value: string, from: ColumnType, to: ColumnType): string {
  if (from === to) return value;
  if (to === 'text' || to === 'numeric') return asTextSql(value, from);
  if (to === 'json') return isNumber(from) ? `(${asTextSql(value, from)})::JSON` : `to_json(${value})`;
  return `${value}::${duckType(to)}`;
}

/** SQL for a column's value in `type`. It is NULL if the rows lack the column. */
export function valueAs(column: OutputColumn | undefined, type: ColumnType): string {
  const absent = column === undefined || column.untyped;
  return absent ? `NULL::${duckType(type)}` : converted(quoteName(column.name), column.type, type);
}

/** SQL that is true where converting would change the value. */
export function lossIn(value: string, from: ColumnType, to: ColumnType): string {
  const any = `${value} IS NOT NULL`;
  if (from === 'binary' || to === 'binary') return any;
  if (to === 'text' || to === 'json' || to === 'numeric') return 'false';
  const there = `TRY_CAST(${value} AS ${duckType(to)})`;
  if (from === 'numeric' && isNumber(to)) return `${any} AND (${sameNumber(value, asTextSql(there, to))}) IS NOT TRUE`;
  if (from === 'text' || from === 'numeric') return `(${asTextSql(there, to)}) IS DISTINCT FROM ${value}`;
  const related = (isNumber(from) && isNumber(to)) || (isLocalTime(from) && isLocalTime(to));
  // By way of text, because a direct cast between a double and a decimal can hide the last digit.
  return related ? `TRY_CAST(${there}::VARCHAR AS ${duckType(from)}) IS DISTINCT FROM ${value}` : any;
}

/**
 * SQL that is true if a number's text and the text of its cast have the same value. A cast changes the size of a
 * number only by changing its digits, so those are compared, without the point, the exponent and zeros at either end.
 */
export function sameNumber(text: string, cast: string): string {
  const digits = (of: string): string => `trim(regexp_replace(${of}, '[eE][-+]?[0-9]+$|[-+.]', '', 'g'), '0')`;
  return `${digits(text)} = ${digits(cast)}`;
}
