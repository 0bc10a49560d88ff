// How the cells that the server sends as text are packed.

import { viewOf } from '../../../base/bytes.ts';
import type { ColumnValues } from '../../../base/column-values.ts';
import { decimalSize } from '../../../base/columns.ts';
import { Failed } from '../../../base/errors.ts';
import type { ColumnCells } from '../../../base/row-group.ts';
import { shortestFloat } from '../csv-stream.ts';
import type { SqlField } from '../sql-system.ts';
import { dayAt, requireText, twoDigitsAt, type ZeroDates } from './cells.ts';

const [MINUS, POINT, ZERO] = [45, 46, 48];
/** Of `2026-01-31` and `2026-01-31 12:00:00`. */
const [DATE_LENGTH, SECONDS_LENGTH] = [10, 19];
const HALF = 2 ** 32;
const DAY_SECONDS = 86_400;
/** This many seconds are a whole number of upper halves, 15,625, as microseconds. */
const SECONDS_STEP = 2 ** 26;

export function packTexts({ view, starts, ends, count, values }: ColumnCells, field: SqlField): void {
  for (let cell = 0; cell < count; cell++) {
    requireText(field, view, starts[cell] as number, ends[cell] as number);
    values.addBytes(view, starts[cell] as number, ends[cell] as number);
  }
}

/** They stay text. */
export function packFloats({ bytes, starts, ends, count, values }: ColumnCells): void {
  for (let cell = 0; cell < count; cell++) {
    const text = Buffer.from(shortestFloat(bytes.toString('latin1', starts[cell], ends[cell])));
    values.addBytes(viewOf(text), 0, text.length);
  }
}

export function packNumbers({ bytes, starts, ends, count, values }: ColumnCells, field: SqlField): void {
  const { places } = decimalSize(field.type);
  for (let cell = 0; cell < count; cell++) {
    const start = starts[cell] as number;
    const end = ends[cell] as number;
    const isNegative = bytes[start] === MINUS;
    let high = 0;
    let low = 0;
    let point = start;
    while (point < end && bytes[point] !== POINT) point++;
    // A number with too few places is filled up with zeros.
    const last = point + places;
    for (let at = isNegative ? start + 1 : start; at <= last; at++) {
      if (at === point) continue;
      const digit = at < end ? (bytes[at] as number) - ZERO : 0;
      if (digit >>> 0 > 9) throw changed(field);
      high *= 10;
      low = low * 10 + digit;
      if (low < HALF) continue;
      const carry = Math.floor(low / HALF);
      high += carry;
      low -= carry * HALF;
    }
    for (let at = last + 1; at < end; at++) if (bytes[at] !== ZERO) throw changed(field);
    if (high >= HALF / 2 && !(isNegative && high === HALF / 2 && low === 0)) throw changed(field);
    values.addSigned(isNegative, high, low);
  }
}

/** Dates and date-times. */
export function packTimes(cells: ColumnCells, field: SqlField, zeroDates: ZeroDates): void {
  const { bytes, starts, ends, rows, count, values } = cells;
  const isDate = field.type === 'date';
  for (let cell = 0; cell < count; cell++) {
    const start = starts[cell] as number;
    const end = ends[cell] as number;
    const hasClock = end - start >= SECONDS_LENGTH && !isDate;
    if (bytes[start + 4] !== MINUS || (end - start !== DATE_LENGTH && !hasClock)) throw changed(field);
    const day = dayAt(field, bytes, start, zeroDates);
    if (day === undefined) values.setNull(rows[cell] as number);
    else if (isDate) values.add32(day);
    else if (!hasClock) addMicroseconds(values, day * DAY_SECONDS, 0);
    else {
      const minutes = twoDigitsAt(bytes, start + 11) * 60 + twoDigitsAt(bytes, start + 14);
      let fraction = 0;
      for (let at = start + SECONDS_LENGTH + 1; at <= start + SECONDS_LENGTH + 6; at++)
        fraction = fraction * 10 + (at < end ? (bytes[at] as number) - ZERO : 0);
      addMicroseconds(values, day * DAY_SECONDS + minutes * 60 + twoDigitsAt(bytes, start + 17), fraction);
    }
  }
}

function addMicroseconds(values: ColumnValues, seconds: number, fraction: number): void {
  const steps = Math.floor(seconds / SECONDS_STEP);
  const rest = (seconds - steps * SECONDS_STEP) * 1e6 + fraction;
  values.add64(steps * 15_625 + Math.floor(rest / HALF), rest | 0);
}

function changed({ name, nativeType }: SqlField): Failed {
  return new Failed('COLUMN_TYPE_DIFFERS', `The column ${name} changed from ${nativeType} during the run`, {
    hint: 'Nothing was delivered. Run again, to read it with its new type.',
  });
}
