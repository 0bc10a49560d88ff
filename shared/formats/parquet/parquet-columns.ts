import type { Column, ColumnType } from '../../base/columns.ts';
import type { DuckColumn } from '../duckdb.ts';
import { columnTypeOf, duckType, quoteName } from '../duckdb-sql.ts';

export interface ParquetColumn extends Column {
  /** Gives its value as `type`. */
  sql: string;
  /** Set if some values of its kind don't fit `type`. Where a row makes `when` true, the column is text. */
  misfit?: { when: string; what: string; asText: string };
}

const NANOSECOND_TYPES: Record<string, ColumnType> = {
  TIMESTAMP_NS: 'timestamp',
  TIMESTAMPTZ_NS: 'timestamptz',
  TIME_NS: 'time',
};

export function isNested(duck: string): boolean {
  return /^(STRUCT|MAP|UNION|VARIANT)|\]$/.test(duck);
}

export function parquetColumn({ name, type: duck }: DuckColumn): ParquetColumn {
  const value = quoteName(name);
  if (isNested(duck)) return nestedColumn(name, duck);
  // By way of its shortest spelling, so that 0.1 doesn't become 0.10000000149011612.
  if (duck === 'FLOAT') return { name, type: 'double', sql: `${value}::VARCHAR::DOUBLE` };
  const coarser = NANOSECOND_TYPES[duck];
  const type = coarser ?? columnTypeOf(duck) ?? 'text';
  const sql = `${value}::${duckType(type)}`;
  if (coarser === undefined) return { name, type, sql };
  // Many writers store every time in nanoseconds, though few times have any.
  const misfit = {
    when: `${sql}::${duck} <> ${value}`,
    what: 'times finer than a microsecond',
    asText: `${value}::VARCHAR`,
  };
  return { name, type, sql, misfit };
}

function nestedColumn(name: string, duck: string): ParquetColumn {
  const sql = `to_json(${quoteName(name)})`;
  if (!/DOUBLE|FLOAT|VARIANT/.test(duck)) return { name, type: 'json', sql };
  const outsideStrings = String.raw`regexp_replace(${sql}, '"([^"\\]|\\.)*"', '', 'g')`;
  const when = `regexp_matches(${outsideStrings}, 'NaN|Infinity')`;
  return {
    name,
    type: 'json',
    sql,
    misfit: { when, what: 'NaN or infinity, which JSON lacks', asText: `${sql}::VARCHAR` },
  };
}
