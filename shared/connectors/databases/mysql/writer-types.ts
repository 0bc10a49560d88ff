import { type ColumnType, decimalSize } from '../../../base/columns.ts';
import type { Capacity } from '../table-writer.ts';

const LARGEST_SCALE = 30;
const LARGEST_PRECISION = 65;
const LONGEST_KEY = 700;

// JSON goes into text, because MySQL's own JSON type turns decimals into doubles.
const CREATED_AS: Partial<Record<ColumnType, string>> = {
  text: 'LONGTEXT CHARACTER SET utf8mb4',
  json: 'LONGTEXT CHARACTER SET utf8mb4',
  numeric: 'LONGTEXT CHARACTER SET utf8mb4',
  integer: 'BIGINT',
  time: 'TIME(6)',
  timestamp: 'DATETIME(6)',
  timestamptz: 'DATETIME(6)',
  binary: 'LONGBLOB',
};

export function createdType(type: ColumnType): string {
  return CREATED_AS[heldAs(type)] ?? type;
}

function heldAs(type: ColumnType): ColumnType {
  const { whole, places } = decimalSize(type);
  return places > LARGEST_SCALE || whole + places > LARGEST_PRECISION ? 'numeric' : type;
}

/** The type that Dogear makes such a column for, if a wider one can replace it. `type` is what SHOW COLUMNS gives. */
export function madeFor(type: string): ColumnType | undefined {
  if (/^bigint(\(20\))?$/.test(type)) return 'integer';
  return /^(decimal\(\d+,\d+\)|double|date)$/.test(type) ? (type as ColumnType) : undefined;
}

/** An index has room for only so much, and `collation` must tell `a` from `A` and from `a `. */
export function keyType(type: ColumnType, keyColumns: number, collation: string): string {
  const length = Math.floor(LONGEST_KEY / keyColumns);
  if (type === 'binary') return `VARBINARY(${length})`;
  return createdType(type) === CREATED_AS.text ? `VARCHAR(${length}) COLLATE ${collation}` : createdType(type);
}

/** `type` is what SHOW COLUMNS gives. */
export function capacityOf(type: string): Capacity {
  const [size, scale] = (type.match(/\d+/g) ?? []).map(Number);
  const name = /^\w+/.exec(type)?.[0] ?? '';
  if (/^(tiny|small|medium|big)?int$|^bit$/.test(name)) return { kind: 'number', scale: 0 };
  if (name === 'decimal' || (/^(float|double)$/.test(name) && scale !== undefined)) return { kind: 'number', scale };
  if (name === 'float' || name === 'double') return { kind: 'float', single: name === 'float' };
  if (name === 'date') return { kind: 'date' };
  if (/^(datetime|timestamp)$/.test(name)) return { kind: 'date-time', digits: size ?? 0, zoned: name === 'timestamp' };
  if (name === 'time') return { kind: 'time', digits: size ?? 0 };
  if (name === 'year') return { kind: 'year' };
  if (name.endsWith('char')) return { kind: 'text', length: size, padded: name === 'char' };
  if (name === 'enum' || name === 'set') return { kind: 'choice', members: membersOf(type), several: name === 'set' };
  if (name === 'binary') return { kind: 'binary', length: size };
  if (name === 'json') return { kind: 'rounding-json' };
  return { kind: /(blob|binary|geometry|point|linestring|polygon|collection|vector)$/.test(name) ? 'binary' : 'other' };
}

const ESCAPED: Record<string, string> = { "''": "'", '\\n': '\n', '\\r': '\r', '\\0': '\0', '\\\\': '\\' };

function membersOf(type: string): string[] {
  return [...type.matchAll(/'((?:[^']|'')*)'/g)].map(([, member = '']) =>
    member.replace(/''|\\./g, (sign) => ESCAPED[sign] ?? sign),
  );
}
