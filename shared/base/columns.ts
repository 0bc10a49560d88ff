/**
 * The types that values have between a source and an output. Each has one spelling as text:
 * - integer (64 bits), decimal: plain digits. double: also an exponent, NaN, Infinity, -Infinity
 * - numeric: a database's exact number that no decimal is sure to hold. It is kept as the text that it came as
 * - boolean: t, f, true, false, 1 or 0
 * - date, time, timestamp: ISO, with `T` or a space, to microseconds. timestamptz: the same with an offset or Z
 * - binary: hex digits, with or without a leading \x. json: JSON text
 * A source type that none of these holds exactly is text.
 */
export type ColumnType =
  | 'text'
  | 'integer'
  | 'double'
  | `decimal(${number},${number})`
  | 'numeric'
  | 'boolean'
  | 'date'
  | 'time'
  | 'timestamp'
  | 'timestamptz'
  | 'binary'
  | 'json';

export interface Column {
  name: string;
  type: ColumnType;
}

/** One column of `PackedRows`. */
export interface PackedColumn {
  /** The values are text in their type's spelling, and not in its packed form. */
  isText: boolean;
  /** A bit for each row, lowest first, that is set unless the cell is NULL. Left out if none is. */
  present?: Uint8Array;
  /**
   * The cells that aren't NULL, little-endian. Text and binary: a 32-bit length, then the bytes. boolean: a bit.
   * date: 32 bits of days since 1970. The rest take 64 bits: times as microseconds, and a decimal without its point.
   */
  values: Uint8Array;
}

/** Rows, column by column, as Parquet holds them with no encoding. */
export interface PackedRows {
  rows: number;
  columns: PackedColumn[];
}

/** How many digits a decimal has before and after its point. Any other type has none. */
export function decimalSize(type: ColumnType): { whole: number; places: number } {
  const [precision = 0, places = 0] = type.match(/\d+/g)?.map(Number) ?? [];
  return { whole: precision - places, places };
}
