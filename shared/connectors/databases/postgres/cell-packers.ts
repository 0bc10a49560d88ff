// How the cells of a binary COPY are packed.

import { decimalSize } from '../../../base/columns.ts';
import type { ColumnCells } from '../../../base/row-group.ts';
import type { SqlField } from '../sql-system.ts';
import { unfitCell } from './unfit.ts';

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

/** Whole numbers of any width, and doubles and times, whose eight bytes need only be turned round. */
export function packNumbers({ view, starts, ends, count, values }: ColumnCells): void {
  for (let cell = 0; cell < count; cell++) {
    const at = starts[cell] as number;
    const size = (ends[cell] as number) - at;
    if (size === 8) values.add64(view.getInt32(at), view.getInt32(at + 4));
    else {
      const integer = size === 4 ? view.getInt32(at) : view.getInt16(at);
      values.add64(integer >> 31, integer);
    }
  }
}

export function packBooleans({ view, starts, count, values }: ColumnCells): void {
  for (let cell = 0; cell < count; cell++) values.addBit(view.getUint8(starts[cell] as number));
}

export function packDates({ view, starts, count, values }: ColumnCells, field: SqlField): void {
  for (let cell = 0; cell < count; cell++) {
    const days = view.getInt32(starts[cell] as number);
    const infinite = Math.abs(days) >= MOST_32;
    const value = infinite ? Math.sign(days) * MOST_32 : days + EPOCH_DAYS;
    if (!infinite && value < YEAR_1_DAYS) throw unfitCell(field.name, 'bc');
    values.add32(value);
  }
}

export function packTimestamps({ view, starts, count, values }: ColumnCells, field: SqlField): void {
  for (let cell = 0; cell < count; cell++) {
    const at = starts[cell] as number;
    const high = view.getInt32(at);
    if (high > -USUAL_HIGH && high < USUAL_HIGH) {
      const low = view.getUint32(at + 4) + EPOCH_LOW;
      values.add64(high + EPOCH_HIGH + (low >= HALF ? 1 : 0), low | 0);
    } else {
      const value = distantTimestamp(view.getBigInt64(at), field);
      values.add64(Number(value >> 32n), Number(BigInt.asIntN(32, value)));
    }
  }
}

function distantTimestamp(microseconds: bigint, { name }: SqlField): bigint {
  if (microseconds === MOST_64) return MOST_64;
  if (microseconds < -MOST_64) return -MOST_64;
  const value = microseconds + EPOCH_MICROSECONDS;
  if (value < YEAR_1_MICROSECONDS) throw unfitCell(name, 'bc');
  if (value >= MOST_64) throw unfitCell(name, 'far');
  return value;
}

/** A numeric is a count of groups of four digits, the place of the first, a sign, a scale, and the groups. */
export function packDecimals({ view, starts, count, values }: ColumnCells, field: SqlField): void {
  const { places } = decimalSize(field.type);
  for (let cell = 0; cell < count; cell++) {
    const at = starts[cell] as number;
    const groups = view.getInt16(at);
    const sign = view.getUint16(at + 4);
    if (sign !== 0 && sign !== NEGATIVE) throw unfitCell(field.name, 'nan');
    let high = 0;
    let low = 0;
    for (let group = 0, digits = (view.getInt16(at + 2) + 1) * 4 + places; digits > 0; group++, digits -= 4) {
      const four = group < groups ? view.getInt16(at + 8 + group * 2) : 0;
      const times = digits > 3 ? 10_000 : digits === 3 ? 1000 : digits === 2 ? 100 : 10;
      high *= times;
      low = low * times + (times === 10_000 ? four : ((four * times) / 10_000) | 0);
      if (low < HALF) continue;
      const carry = Math.floor(low / HALF);
      high += carry;
      low -= carry * HALF;
    }
    values.addSigned(sign === NEGATIVE, high, low);
  }
}
