import { viewOf } from '../../../base/bytes.ts';
import { decimalSize, type PackedRows } from '../../../base/columns.ts';
import { Failed } from '../../../base/errors.ts';
import { type ColumnValues, MOST_DIGITS_IN_64_BITS, RowGroup } from '../../../base/row-group.ts';
import { shortestFloat } from '../csv-stream.ts';
import type { SqlField } from '../sql-system.ts';
import { digitsAt, holdsDate, requireText, type ZeroDates } from './cells.ts';
import { cellSql } from './dialect.ts';
import { CellCursor } from './row-packets.ts';
import type { MysqlSession } from './session.ts';

/** What becomes of a cell's text. `TEXT` and `FLOAT` stay text. */
const [TEXT, FLOAT, BINARY, NUMBER, DATE, TIMESTAMP] = [0, 1, 2, 3, 4, 5];
const [MINUS, POINT, ZERO] = [45, 46, 48];
/** Of `2026-01-31` and `2026-01-31 12:00:00`. */
const [DATE_LENGTH, SECONDS_LENGTH] = [10, 19];
const HALF = 2 ** 32;
const DAY_SECONDS = 86_400;
/** From the first of March of the year 0. */
const DAYS_TO_1970 = 719_468;
/** This many seconds are a whole number of upper halves, 15,625, as microseconds. */
const SECONDS_STEP = 2 ** 26;

/** Reads rows without making a string of any cell. Numbers and times are packed, so DuckDB needn't parse them. */
export function packedRows(
  session: MysqlSession,
  fields: SqlField[],
  from: string,
  zeroDates: ZeroDates,
): AsyncIterable<PackedRows> {
  const group = new RowGroup(fields.length);
  const packers = group.columns.map((values, place) => new CellPacker(fields[place] as SqlField, values, zeroDates));
  // Adding zero turns bits into a number. The server spells a number sooner than it casts one.
  const cells = fields.map((field) => (formOf(field) === NUMBER ? `${field.sql} + 0` : cellSql(field)));
  return group.packAll(session.stream(`SELECT ${cells.join(', ')} ${from}`), (run, start) => {
    const cell = new CellCursor(run, start);
    for (; group.count < group.mostRows && cell.nextRow(); group.count++) {
      for (let place = 0; place < packers.length; place++) {
        if (cell.nextCell()) (packers[place] as CellPacker).add(group.count, cell);
      }
    }
    return cell.end;
  });
}

function formOf({ type, kind, nativeType }: SqlField): number {
  const { whole, places } = decimalSize(type);
  if (type === 'binary') return BINARY;
  if (nativeType === 'float') return FLOAT;
  if (kind === 'date-time') return type === 'date' ? DATE : TIMESTAMP;
  return type === 'integer' || (type.startsWith('decimal') && whole + places <= MOST_DIGITS_IN_64_BITS) ? NUMBER : TEXT;
}

class CellPacker {
  readonly #field: SqlField;
  readonly #values: ColumnValues;
  readonly #zeroDates: ZeroDates;
  readonly #form: number;
  readonly #places: number;

  constructor(field: SqlField, values: ColumnValues, zeroDates: ZeroDates) {
    this.#field = field;
    this.#values = values;
    this.#zeroDates = zeroDates;
    this.#form = formOf(field);
    this.#places = decimalSize(field.type).places;
    values.isText = this.#form === TEXT || this.#form === FLOAT;
  }

  add(row: number, cell: CellCursor): void {
    const form = this.#form;
    if (form === NUMBER) this.#addNumber(cell);
    else if (form === DATE || form === TIMESTAMP) {
      if (!holdsDate(this.#field, cell, this.#zeroDates)) return;
      this.#addTime(cell);
    } else if (form === FLOAT) {
      const text = Buffer.from(shortestFloat(cell.bytes.toString('latin1', cell.start, cell.end)));
      this.#values.addBytes(viewOf(text), 0, text.length);
    } else {
      if (form === TEXT) requireText(this.#field, cell);
      this.#values.addBytes(cell.view, cell.start, cell.end);
    }
    this.#values.assign(row);
  }

  #addNumber({ bytes, start, end }: CellCursor): void {
    const isNegative = bytes[start] === MINUS;
    let high = 0;
    let low = 0;
    let point = start;
    while (point < end && bytes[point] !== POINT) point++;
    // A number with too few places is filled up with zeros.
    const last = point + this.#places;
    for (let at = isNegative ? start + 1 : start; at <= last; at++) {
      if (at === point) continue;
      const digit = at < end ? (bytes[at] as number) - ZERO : 0;
      if (digit >>> 0 > 9) throw this.#changed();
      high *= 10;
      low = low * 10 + digit;
      if (low < HALF) continue;
      const carry = Math.floor(low / HALF);
      high += carry;
      low -= carry * HALF;
    }
    for (let at = last + 1; at < end; at++) if (bytes[at] !== ZERO) throw this.#changed();
    if (high >= HALF / 2 && !(isNegative && high === HALF / 2 && low === 0)) throw this.#changed();
    this.#values.addSigned(isNegative, high, low);
  }

  #addTime({ bytes, start, end }: CellCursor): void {
    const length = end - start;
    const hasClock = length >= SECONDS_LENGTH && this.#form === TIMESTAMP;
    if (bytes[start + 4] !== MINUS || (length !== DATE_LENGTH && !hasClock)) throw this.#changed();
    const days = daysSince1970(digitsAt(bytes, start, 4), digitsAt(bytes, start + 5, 2), digitsAt(bytes, start + 8, 2));
    if (this.#form === DATE) this.#values.add32(days);
    else if (!hasClock) this.#addMicroseconds(days * DAY_SECONDS, 0);
    else {
      const minutes = digitsAt(bytes, start + 11, 2) * 60 + digitsAt(bytes, start + 14, 2);
      const places = Math.max(0, length - SECONDS_LENGTH - 1);
      let fraction = digitsAt(bytes, start + SECONDS_LENGTH + 1, places);
      for (let place = places; place < 6; place++) fraction *= 10;
      this.#addMicroseconds(days * DAY_SECONDS + minutes * 60 + digitsAt(bytes, start + 17, 2), fraction);
    }
  }

  #addMicroseconds(seconds: number, fraction: number): void {
    const steps = Math.floor(seconds / SECONDS_STEP);
    const rest = (seconds - steps * SECONDS_STEP) * 1e6 + fraction;
    this.#values.add64(steps * 15_625 + Math.floor(rest / HALF), rest | 0);
  }

  #changed(): Failed {
    const { name, nativeType } = this.#field;
    return new Failed('COLUMN_TYPE_DIFFERS', `The column ${name} changed from ${nativeType} during the run`, {
      hint: 'Nothing was delivered. Run again, to read it with its new type.',
    });
  }
}

/** Years are counted from March, which puts a leap day last. */
function daysSince1970(year: number, month: number, day: number): number {
  const years = month > 2 ? year : year - 1;
  const months = month > 2 ? month - 3 : month + 9;
  const leapDays = (years >> 2) - ((years / 100) | 0) + ((years / 400) | 0);
  return years * 365 + leapDays + (((months * 153 + 2) / 5) | 0) + day - 1 - DAYS_TO_1970;
}
