import { decimalSize } from '../../../base/columns.ts';
import type { ColumnValues } from '../../../base/row-group.ts';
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

/** Packs one column's cells from a binary COPY. */
export class ColumnPacker {
  readonly #field: SqlField;
  readonly #wire: number;
  readonly #places: number;
  readonly #values: ColumnValues;

  constructor(field: SqlField, wire: number | undefined, values: ColumnValues) {
    this.#field = field;
    this.#wire = wire ?? WIRE.bytes;
    this.#places = decimalSize(field.type).places;
    this.#values = values;
    values.isText = wire === undefined;
  }

  /** Adds a cell that isn't NULL. */
  add(row: number, view: DataView, at: number, size: number): void {
    const wire = this.#wire;
    const values = this.#values;
    if (wire === WIRE.bytes) values.addBytes(view, at, at + size);
    else if (wire === WIRE.timestamp) this.#addTimestamp(view, at);
    else if (wire === WIRE.decimal) this.#addDecimal(view, at);
    else if (size === 8) values.add64(view.getInt32(at), view.getInt32(at + 4));
    else if (wire === WIRE.boolean) values.addBit(view.getUint8(at));
    else if (wire === WIRE.date) this.#addDate(view.getInt32(at));
    else {
      const integer = size === 4 ? view.getInt32(at) : view.getInt16(at);
      values.add64(integer >> 31, integer);
    }
    values.assign(row);
  }

  #addDate(days: number): void {
    const infinite = Math.abs(days) >= MOST_32;
    const value = infinite ? Math.sign(days) * MOST_32 : days + EPOCH_DAYS;
    if (!infinite && value < YEAR_1_DAYS) throw unfitCell(this.#field.name, 'bc');
    this.#values.add32(value);
  }

  #addTimestamp(view: DataView, at: number): void {
    const high = view.getInt32(at);
    if (high > -USUAL_HIGH && high < USUAL_HIGH) {
      const low = view.getUint32(at + 4) + EPOCH_LOW;
      this.#values.add64(high + EPOCH_HIGH + (low >= HALF ? 1 : 0), low | 0);
    } else {
      const value = this.#distantTimestamp(view.getBigInt64(at));
      this.#values.add64(Number(value >> 32n), Number(BigInt.asIntN(32, value)));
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
      high *= times;
      low = low * times + (times === 10_000 ? four : ((four * times) / 10_000) | 0);
      if (low < HALF) continue;
      const carry = Math.floor(low / HALF);
      high += carry;
      low -= carry * HALF;
    }
    this.#values.addSigned(sign === NEGATIVE, high, low);
  }
}
