import { decimalSize } from '../../base/columns.ts';
import { Refused } from '../../base/errors.ts';
import { decimalText } from '../../base/number-text.ts';
import type { SqlDialect, SqlField, Time } from './sql-system.ts';

/**
 * Where a bound's value lies among those that a column can hold: `at` one, `after` one and before the next,
 * or `before` the lowest. So no database is left to round it.
 */
export interface Placed {
  lies: 'at' | 'after' | 'before';
  value: string;
}

const NUMBER = /^([+-]?)(?=\.?\d)(\d*)\.?(\d*)(?:e([+-]?\d{1,3}))?$/i;
const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?:(:\d\d)(?:\.(\d+))?)?)? ?(?:Z|([+-])(\d\d):?(\d\d)?)?$/i;

export function isNumber(text: string): boolean {
  return NUMBER.test(text);
}

export function place(field: SqlField, value: string, dialect: SqlDialect): Placed {
  if (field.kind === 'number') return placeNumber(field, value, dialect);
  if (field.kind === 'date-time') return placeTime(field, value, dialect);
  if (field.kind === 'binary' && !/^0x([\da-f]{2})*$/i.test(value)) throw badValue(field, value, '0x and hex digits');
  return { lies: 'at', value };
}

function badValue(field: SqlField, value: string, wanted: string): Refused {
  return new Refused('BAD_POSITION', `${JSON.stringify(value)} can't be compared with the column ${field.name}`, {
    hint: `Give ${wanted}.`,
  });
}

/** Moves a time with an offset to UTC. The fraction never passes through a `Date`. */
export function parseTime(text: string): Time | undefined {
  const [, day, minute = '00:00', second = ':00', fraction = '', sign, hours, minutes = '0'] = TIME.exec(text) ?? [];
  if (day === undefined) return undefined;
  const seconds = `${day}T${minute}${second}`;
  if (sign === undefined) return { seconds, fraction };
  const utc = new Date(
    Date.parse(`${seconds}Z`) - Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) * 60_000,
  );
  return Number.isNaN(utc.getTime()) ? undefined : { seconds: utc.toISOString().slice(0, 19), fraction };
}

/** An exponent makes a literal a double, where plain digits would be an exact number. */
export function numberLiteral({ type }: SqlField, value: string): string {
  return type === 'double' && !/e/i.test(value) ? `${value}e0` : value;
}

/** The number in a type's name, as in datetime(3). */
export function digitsOf({ nativeType }: SqlField): number {
  return Number(/\((\d)\)/.exec(nativeType)?.[1] ?? 0);
}

export function cutFraction({ seconds, fraction }: Time, digits: number): Time {
  return { seconds, fraction: fraction.slice(0, digits) };
}

function timeText({ seconds, fraction }: Time): string {
  return `${seconds}.${fraction}`.replace(/\.?0*$/, '');
}

function placeTime(field: SqlField, value: string, dialect: SqlDialect): Placed {
  const time = parseTime(value);
  if (time === undefined) {
    if (dialect.otherTimes?.test(value) === true) return { lies: 'at', value };
    throw badValue(field, value, 'a date-time such as 2026-03-01T09:00:00Z');
  }
  const day = time.seconds.slice(0, 10);
  const floor = field.type === 'date' ? { seconds: `${day}T00:00:00`, fraction: '' } : dialect.floorTime(field, time);
  const [held, given] = [timeText(floor), timeText(time)];
  return { lies: held === given ? 'at' : given > held ? 'after' : 'before', value: field.type === 'date' ? day : held };
}

function placeNumber(field: SqlField, value: string, dialect: SqlDialect): Placed {
  const [, sign, whole = '', fraction = '', exponent = '0'] = NUMBER.exec(value) ?? [];
  const grid = dialect.looseNumbers === true ? undefined : gridOf(field);
  if (sign === undefined) {
    if (field.type !== 'integer' && dialect.otherNumbers?.test(value) === true) return { lies: 'at', value };
    throw badValue(field, value, 'a number');
  }
  if (grid === undefined) return { lies: 'at', value };

  const shift = grid.scale + Number(exponent) - fraction.length;
  const scaled = BigInt(`${sign}${whole}${fraction}`) * 10n ** BigInt(Math.max(shift, 0));
  const divisor = 10n ** BigInt(Math.max(-shift, 0));
  const rest = scaled % divisor;
  const units = scaled / divisor - (rest < 0n ? 1n : 0n);
  if (units < grid.lowest) return { lies: 'before', value: decimalText(grid.lowest, grid.scale) };
  if (units > grid.highest) return { lies: 'after', value: decimalText(grid.highest, grid.scale) };
  return { lies: rest === 0n ? 'at' : 'after', value: decimalText(units, grid.scale) };
}

/** The values of an exact type, counted in its smallest step. */
function gridOf({ type }: SqlField): { scale: number; lowest: bigint; highest: bigint } | undefined {
  if (type === 'integer') return { scale: 0, lowest: -(2n ** 63n), highest: 2n ** 63n - 1n };
  if (!type.startsWith('decimal')) return undefined;
  const { whole, places } = decimalSize(type);
  const highest = 10n ** BigInt(whole + places) - 1n;
  return { scale: places, lowest: -highest, highest };
}
