import type { ColumnType } from '../../base/columns.ts';
import { stringOf } from '../../base/split-json.ts';
import { digitsOf, fitsDouble, fitsInteger, INTEGER_DIGITS, MOST_DECIMAL_DIGITS, plainText } from '../cells/digits.ts';
import { quoteCell } from '../read/part-table.ts';
import { compact, holdsNotFinite } from './json-text.ts';

/** What the values of one JSON column have been so far. It only ever widens. */
export interface JsonShape {
  kind: 'none' | 'boolean' | 'number' | 'json' | 'text';
  whole: number;
  places: number;
  fitsInteger: boolean;
  fitsDouble: boolean;
}

/** A number of up to this many characters, with no exponent, fits an integer if it is whole, and a double. */
export const SHORT_NUMBER = 15;

export const NO_VALUES: JsonShape = { kind: 'none', whole: 0, places: 0, fitsInteger: true, fitsDouble: true };

/** Widens `shape` to hold a value that is not null, and spells it so that any wider type can read it too. */
export function admit(shape: JsonShape, value: string): string {
  const first = value[0];
  const kind =
    first === '"'
      ? 'text'
      : first === '{' || first === '['
        ? 'json'
        : first === 't' || first === 'f'
          ? 'boolean'
          : 'number';
  admitKind(shape, kind);
  if (kind === 'text') return value.includes('\\') ? quoteCell(stringOf(value)) : value;
  if (kind === 'json' && holdsNotFinite(value)) shape.kind = 'text';
  if (kind === 'json') return quoteCell(compact(value));
  return kind === 'boolean' ? value : admitNumber(shape, value);
}

export function admitKind(shape: JsonShape, kind: JsonShape['kind']): void {
  if (shape.kind !== kind) shape.kind = shape.kind === 'none' ? kind : 'text';
}

function admitNumber(shape: JsonShape, value: string): string {
  if (value === 'NaN' || value.endsWith('Infinity')) {
    // No decimal is wide enough.
    [shape.whole, shape.fitsInteger] = [Number.POSITIVE_INFINITY, false];
    return value;
  }
  const digits = value.length <= SHORT_NUMBER && !/e/i.test(value) ? undefined : digitsOf(value);
  if (digits === undefined) {
    admitShortNumber(shape, value.length, value.includes('.') ? value.length - value.indexOf('.') - 1 : 0);
    return value;
  }
  shape.whole = Math.max(shape.whole, digits.point);
  shape.places = Math.max(shape.places, digits.scale);
  shape.fitsInteger &&= digits.scale === 0 && fitsInteger(digits);
  shape.fitsDouble &&= fitsDouble(digits);
  const expands = /e/i.test(value) && Math.max(0, digits.point) + digits.scale <= MOST_DECIMAL_DIGITS;
  return expands ? plainText(digits, digits.scale) : value;
}

export function admitShortNumber(shape: JsonShape, length: number, places: number): void {
  const whole = places === 0 ? length : length - places - 1;
  if (whole > shape.whole) shape.whole = whole;
  if (places > shape.places) shape.places = places;
  if (places > 0) shape.fitsInteger = false;
}

export function typeOfShape(shape: JsonShape): ColumnType {
  const { kind, whole, places } = shape;
  if (kind !== 'number') return kind === 'none' ? 'text' : kind;
  if (shape.fitsInteger) return 'integer';
  if (whole + places > MOST_DECIMAL_DIGITS) return shape.fitsDouble ? 'double' : 'text';
  // A decimal leaves room for any integer, so that a column's type doesn't follow the size of its values.
  const precision = whole > INTEGER_DIGITS ? MOST_DECIMAL_DIGITS : INTEGER_DIGITS + places;
  return `decimal(${Math.min(precision, MOST_DECIMAL_DIGITS)},${places})`;
}
