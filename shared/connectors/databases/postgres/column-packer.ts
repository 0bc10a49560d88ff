import { decimalSize, type PackedColumn } from '../../../base/columns.ts';
import type { SqlField } from '../sql-system.ts';
import { unfitCell } from './unfit.ts';

/** How a column's cells arrive in a binary COPY. */
export const WIRE = { bytes: 0, integer: 1, double: 2, decimal: 3, boolean: 4, date: 5, time: 6, timestamp: 7 };

const HALF = 2 ** 32;
/** The server counts from the year 2000, and Parquet from 1970. */
const EPOCH_DAYS = 10_957;
const EPOCH_MICROSECONDS = BigInt(EPOCH_DAYS) * 86_400_000_000n;
const [EPOCH_HIGH, EPOCH_LOW] = [Number(EPOCH_MICROSECONDS >> 32n), Number(EPOCH_MICROSECONDS % BigInt(HALF))];
const YEAR_1_DAYS = -719_162;
const YEAR_1_MICROSECONDS = BigInt(YEAR_1_DAYS) * 86_400_000_000n;
/** A timestamp whose upper half lies this close to the year 2000, some 1,900 years, needs no further check. */
const USUAL_HIGH = 14_000_000;
/** These stand for infinity on both sides. The server's minus infinity is one below their negative, and ours is it. */
const [MOST_32, MOST_64] = [2 ** 31 - 1, 2n ** 63n - 1n];
const NEGATIVE = 0x4000;
/** Copying a few words is quicker than calling out to do it. */
const SHORT_BYTES = 128;

/** Gathers one column's cells from a binary COPY. Numbers move as whole 32-bit halves, so none is ever rounded. */
export class ColumnPacker {
  readonly #field: SqlField;
  readonly #wire: number;
  readonly #isText: boolean;
  readonly #places: number;
  readonly #present: Uint8Array;
  #values: Buffer;
  #view: DataView;
  #length = 0;
  #count = 0;

  constructor(field: SqlField, wire: number | undefined, mostRows: number) {
    this.#field = field;
    this.#wire = wire ?? WIRE.bytes;
    this.#isText = wire === undefined;
    this.#places = decimalSize(field.type).places;
    this.#present = new Uint8Array(Math.ceil(mostRows / 8));
    this.#values = Buffer.allocUnsafeSlow(mostRows * 8);
    this.#view = new DataView(this.#values.buffer);
  }

  /** Adds a cell that isn't NULL. `view` covers the same bytes as `source`. */
  add(row: number, source: Buffer, view: DataView, at: number, size: number): void {
    (this.#present[row >> 3] as number) |= 1 << (row & 7);
    const wire = this.#wire;
    if (wire === WIRE.bytes) this.#addBytes(source, view, at, size);
    else if (wire === WIRE.timestamp) this.#addTimestamp(view, at);
    else if (wire === WIRE.decimal) this.#addDecimal(view, at);
    else if (size === 8) this.#add64(view.getInt32(at), view.getInt32(at + 4));
    else if (wire === WIRE.boolean) this.#addBit(view.getUint8(at));
    else if (wire === WIRE.date) this.#addDate(view.getInt32(at));
    else {
      const integer = size === 4 ? view.getInt32(at) : view.getInt16(at);
      this.#add64(integer >> 31, integer);
    }
    this.#count++;
  }

  /** The cells so far. They hold until `clear`. */
  packed(rows: number): PackedColumn {
    const present = this.#count === rows ? undefined : this.#present.subarray(0, Math.ceil(rows / 8));
    return { isText: this.#isText, present, values: this.#values.subarray(0, this.#length) };
  }

  clear(): void {
    this.#present.fill(0);
    this.#length = 0;
    this.#count = 0;
  }

  #add64(high: number, low: number): void {
    this.#view.setInt32(this.#length, low, true);
    this.#view.setInt32(this.#length + 4, high, true);
    this.#length += 8;
  }

  #addBit(bit: number): void {
    const place = this.#count & 7;
    if (place === 0) this.#values[this.#length++] = 0;
    (this.#values[this.#length - 1] as number) |= bit << place;
  }

  #addBytes(source: Buffer, view: DataView, at: number, size: number): void {
    const start = this.#length + 4;
    if (start + size > this.#values.length) this.#grow(start + size);
    const target = this.#view;
    target.setInt32(start - 4, size, true);
    let done = 0;
    if (size > SHORT_BYTES) done = source.copy(this.#values, start, at, at + size);
    for (; done + 4 <= size; done += 4) target.setInt32(start + done, view.getInt32(at + done, true), true);
    for (; done < size; done++) target.setUint8(start + done, view.getUint8(at + done));
    this.#length = start + size;
  }

  #grow(least: number): void {
    const larger = Buffer.allocUnsafeSlow(Math.max(least, this.#values.length * 2));
    this.#values.copy(larger, 0, 0, this.#length);
    this.#values = larger;
    this.#view = new DataView(larger.buffer);
  }

  #addDate(days: number): void {
    const infinite = Math.abs(days) >= MOST_32;
    const value = infinite ? Math.sign(days) * MOST_32 : days + EPOCH_DAYS;
    if (!infinite && value < YEAR_1_DAYS) throw unfitCell(this.#field.name, 'bc');
    this.#view.setInt32(this.#length, value, true);
    this.#length += 4;
  }

  #addTimestamp(view: DataView, at: number): void {
    const high = view.getInt32(at);
    if (high > -USUAL_HIGH && high < USUAL_HIGH) {
      const low = view.getUint32(at + 4) + EPOCH_LOW;
      this.#add64(high + EPOCH_HIGH + (low >= HALF ? 1 : 0), low | 0);
    } else {
      this.#view.setBigInt64(this.#length, this.#distantTimestamp(view.getBigInt64(at)), true);
      this.#length += 8;
    }
  }

  #distantTimestamp(microseconds: bigint): bigint {
    if (microseconds === MOST_64) return MOST_64;
    if (microseconds < -MOST_64) return -MOST_64;
    const value = microseconds + EPOCH_MICROSECONDS;
    if (value < YEAR_1_MICROSECONDS) throw unfitCell(this.#field.name, 'bc');
    if (value >= MOST_64) throw unfitCell(this.#field.name, 'far');
    return value;
  }

  /** A numeric is a count of groups of four digits, the place of the first, a sign, a scale, and the groups. */
  #addDecimal(view: DataView, at: number): void {
    const groups = view.getInt16(at);
    const sign = view.getUint16(at + 4);
    if (sign !== 0 && sign !== NEGATIVE) throw unfitCell(this.#field.name, 'nan');
    let high = 0;
    let low = 0;
    for (let group = 0, digits = (view.getInt16(at + 2) + 1) * 4 + this.#places; digits > 0; group++, digits -= 4) {
      const four = group < groups ? view.getInt16(at + 8 + group * 2) : 0;
      const times = digits > 3 ? 10_000 : digits === 3 ? 1000 : digits === 2 ? 100 : 10;
      const sum = low * times + (four * times) / 10_000;
      const carry = Math.floor(sum / HALF);
      high = high * times + carry;
      low = sum - carry * HALF;
    }
    if (sign === NEGATIVE) this.#add64(low === 0 ? -high : ~high, -low | 0);
    else this.#add64(high, low | 0);
  }
}
