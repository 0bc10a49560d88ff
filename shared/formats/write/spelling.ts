import type { ColumnType } from '../../base/columns.ts';

/** SQL for a value's exact text: ISO times with `Z` for a zone, hex for binary, and every digit of a number. */
export function asTextSql(value: string, type: ColumnType): string {
  if (type === 'text' || type === 'numeric') return value;
  if (type === 'binary') return `lower(hex(${value}))`;
  if (type === 'timestamp') return isoTime(value, value, '');
  // Going by microseconds avoids the calendar library, which is many times slower.
  if (type === 'timestamptz') return isoTime(value, `make_timestamp(epoch_us(${value}))`, 'Z');
  const text = `${value}::VARCHAR`;
  if (type === 'double') {
    return `CASE WHEN isnan(${value}) THEN 'NaN' WHEN isinf(${value}) THEN replace(${text}, 'inf', 'Infinity') ELSE ${text} END`;
  }
  // DuckDB writes ".5" for a decimal that has no room for whole digits.
  return /^decimal\((\d+),\1\)$/.test(type) ? `regexp_replace(${text}, '^(-?)\\.', '\\10.')` : text;
}

/** SQL for a value that DuckDB can cast to its type, given its text. Only hex needs help. */
export function fromSpelling(text: string, type: ColumnType): string {
  return type === 'binary' ? `unhex(replace(${text}, '\\x', ''))` : text;
}

/** Infinity and years before 1 have no ISO form that readers agree on, and keep DuckDB's. */
function isoTime(value: string, inUtc: string, zone: string): string {
  const ordinary = `isfinite(${value}) AND ${value} >= '0001-01-01'`;
  return `CASE WHEN ${ordinary} THEN replace(${inUtc}::VARCHAR, ' ', 'T') || '${zone}' ELSE ${value}::VARCHAR END`;
}

const JSON_NUMBER = '-?(0|[1-9][0-9]*)(\\.[0-9]+)?([eE][-+]?[0-9]+)?';

/** SQL for a value's JSON text. DuckDB's own JSON writer would round long numbers and write a bare NaN. */
export function asJsonSql(value: string, type: ColumnType): string {
  const text = asTextSql(value, type);
  const quoted = `'"' || ${text} || '"'`;
  if (type === 'text') return `to_json(${value})::VARCHAR`;
  if (type === 'numeric') {
    return `CASE WHEN regexp_full_match(${value}, '${JSON_NUMBER}') THEN ${value} ELSE ${asJsonSql(value, 'text')} END`;
  }
  if (type === 'json') return `replace(replace(${text}, chr(10), ' '), chr(13), ' ')`;
  if (type === 'double') return `CASE WHEN isfinite(${value}) THEN ${value}::VARCHAR ELSE ${quoted} END`;
  return /^(integer|decimal|boolean)/.test(type) ? text : quoted;
}
