import { decimalSize } from '../../../base/columns.ts';
import type { Failed } from '../../../base/errors.ts';
import { sqlSyntax } from '../../../project/sql/syntax.ts';
import { unfitValue } from '../csv-stream.ts';
import type { SqlField } from '../sql-system.ts';
import type { SqliteValue } from './session.ts';

/** Marks a blob's hex digits. Plain text never holds it. */
const BLOB = '\x01';

/** Plain ASCII text comes as it is, which is quickest. Other text comes as bytes, to be checked. */
export function valueSql({ sql }: SqlField): string {
  const plain = `length(${sql}) = octet_length(${sql}) AND ${sql} NOT GLOB '*[^ -~]*'`;
  const text = `CASE WHEN ${plain} THEN ${sql} ELSE CAST(${sql} AS BLOB) END`;
  return `CASE typeof(${sql}) WHEN 'text' THEN ${text} WHEN 'blob' THEN char(1) || hex(${sql}) ELSE ${sql} END`;
}

export function misfit({ name, type }: SqlField, found: string, wanted: string = type): Failed {
  const column = sqlSyntax.sqlite.quoteName(name);
  const cast = found === 'a blob' || wanted === 'UTF-8' ? 'BLOB' : 'TEXT';
  return unfitValue(
    name,
    `${found} that doesn't fit its type, ${wanted}`,
    `Correct the row, or use a query that selects CAST(${column} AS ${cast}) AS ${column}.`,
  );
}

/** Spells a value as its column's type says. SQLite lets any column hold any value, so each is checked. */
export function speller(field: SqlField, decode: (bytes: Uint8Array) => string): (value: SqliteValue) => string | null {
  const { type } = field;
  const number = numberSpeller(field);
  return (value) => {
    if (value === null) return null;
    if (typeof value === 'string' && value.startsWith(BLOB)) {
      if (type === 'binary') return `\\x${value.slice(1).toLowerCase()}`;
      throw misfit(field, 'a blob');
    }
    if (typeof value === 'number' || typeof value === 'bigint') {
      const text = number(value);
      if (text !== undefined) return text;
      throw misfit(field, 'a number');
    }
    if (type !== 'text' && type !== 'numeric') throw misfit(field, 'text');
    try {
      return typeof value === 'string' ? value : decode(value);
    } catch {
      throw misfit(field, 'text', 'UTF-8');
    }
  };
}

function numberSpeller({ type }: SqlField): (value: bigint | number) => string | undefined {
  if (type === 'text' || type === 'numeric') return String;
  if (type === 'integer') return (value) => (typeof value === 'bigint' ? String(value) : undefined);
  if (type === 'boolean') return (value) => (value === 0n || value === 1n ? String(value) : undefined);
  if (type === 'double') {
    return (value) => (typeof value === 'number' || BigInt(Number(value)) === value ? String(value) : undefined);
  }
  if (!type.startsWith('decimal')) return () => undefined;
  const { whole: mostWhole, places: scale } = decimalSize(type);
  return (value) => {
    const shortest = /e-/.test(String(value)) ? Number(value).toFixed(scale) : String(value);
    const [, sign, whole = '', fraction = ''] = /^(-?)0*(\d*)\.?(\d*)$/.exec(shortest) ?? [];
    const exact = sign !== undefined && (typeof value === 'bigint' || Number(shortest) === value);
    if (!exact || whole.length > mostWhole || fraction.length > scale) return undefined;
    return `${sign}${whole || '0'}${scale > 0 ? '.' : ''}${fraction.padEnd(scale, '0')}`;
  };
}
