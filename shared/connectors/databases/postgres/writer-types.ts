import type { ColumnType } from '../../../base/columns.ts';
import type { Capacity } from '../table-writer.ts';

const CREATED_AS: Partial<Record<ColumnType, string>> = {
  integer: 'bigint',
  double: 'double precision',
  binary: 'bytea',
  json: 'jsonb',
};

/** A numeric with no declared size keeps each value as it is written, even after the source's column grows. */
export function createdType(type: ColumnType): string {
  return type.startsWith('decimal') ? 'numeric' : (CREATED_AS[type] ?? type);
}

/** The types that Dogear makes and that a wider one can replace, by what format_type gives. */
export const MADE_FOR: Partial<Record<string, ColumnType>> = {
  bigint: 'integer',
  numeric: 'numeric',
  'double precision': 'double',
  date: 'date',
};

/** `type` is what format_type gives. */
export function capacityOf(type: string): Capacity {
  const [size, scale] = (type.match(/-?\d+/g) ?? []).map(Number);
  if (type.endsWith('[]'))
    return { kind: 'array', element: capacityOf(type.slice(0, -2)), json: /^jsonb?\[/.test(type) };
  if (/^(smallint|integer|bigint)$/.test(type)) return { kind: 'number', scale: 0 };
  if (/^numeric\b/.test(type)) return { kind: 'number', scale };
  if (type === 'money') return { kind: 'number', scale: 2 };
  if (type === 'real' || type === 'double precision') return { kind: 'float', single: type === 'real' };
  if (type === 'date') return { kind: 'date' };
  if (/^timestamp\b/.test(type)) return { kind: 'date-time', digits: size ?? 6, zoned: type.includes(' with ') };
  if (/^time\b.* without /.test(type)) return { kind: 'time', digits: size ?? 6 };
  if (/^character\b|^bpchar$/.test(type)) return { kind: 'text', length: size, padded: !type.includes('varying') };
  if (type === '"char"' || type === 'name') return { kind: 'text', length: type === 'name' ? 63 : 1 };
  if (type === 'jsonb') return { kind: 'parsed-json' };
  return { kind: type === 'bytea' ? 'binary' : 'other' };
}
