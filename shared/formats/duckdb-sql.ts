import type { ColumnType } from '../base/columns.ts';

export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** DuckDB's parser stops at a NUL, so that one character is spelled out. */
export function quoteText(text: string): string {
  const quoted = `'${text.replaceAll("'", "''")}'`;
  return text.includes('\0') ? `(${quoted.replaceAll('\0', "' || chr(0) || '")})` : quoted;
}

const DUCK_TYPES: Record<string, string> = {
  text: 'VARCHAR',
  integer: 'BIGINT',
  double: 'DOUBLE',
  boolean: 'BOOLEAN',
  date: 'DATE',
  time: 'TIME',
  timestamp: 'TIMESTAMP',
  timestamptz: 'TIMESTAMP WITH TIME ZONE',
  binary: 'BLOB',
  json: 'JSON',
};

const HELD_EXACTLY: Record<string, ColumnType> = {
  ...Object.fromEntries(Object.entries(DUCK_TYPES).map(([type, duck]) => [duck, type as ColumnType])),
  TINYINT: 'integer',
  SMALLINT: 'integer',
  INTEGER: 'integer',
  UTINYINT: 'integer',
  USMALLINT: 'integer',
  UINTEGER: 'integer',
  UBIGINT: 'decimal(20,0)',
  FLOAT: 'double',
  TIMESTAMP_S: 'timestamp',
  TIMESTAMP_MS: 'timestamp',
};

export function duckType(type: ColumnType): string {
  return DUCK_TYPES[type === 'numeric' ? 'text' : type] ?? type.toUpperCase();
}

/** The column type that holds every value of a DuckDB type exactly. None does for lists, intervals or nanoseconds. */
export function columnTypeOf(duckType: string): ColumnType | undefined {
  return /^DECIMAL\(\d+,\d+\)$/.test(duckType) ? (duckType.toLowerCase() as ColumnType) : HELD_EXACTLY[duckType];
}
