import { copyBytes, GrowingBytes } from './bytes.ts';
import type { PackedColumn } from './columns.ts';

export const MOST_DIGITS_IN_64_BITS = 18;

/** Gathers a `PackedColumn`. Numbers come as whole 32-bit halves, so none is ever rounded. */
export class ColumnValues extends GrowingBytes {
  isText = false;
  readonly #present: Uint8Array;
  #hasNulls = false;
  #bits = 0;

  constructor(mostRows: number) {
    super(mostRows * 8);
    this.#present = new Uint8Array(Math.ceil(mostRows / 8)).fill(0xff);
  }

  /** Every other row must be given a value, in order. */
  setNull(row: number): void {
    (this.#present[row >> 3] as number) &= ~(1 << (row & 7));
    this.#hasNulls = true;
  }

  add32(value: number): void {
    this.view.setInt32(this.length, value, true);
    this.length += 4;
  }

  add64(high: number, low: number): void {
    this.view.setInt32(this.length, low, true);
    this.view.setInt32(this.length + 4, high, true);
    this.length += 8;
  }

  /** The halves are those of the number without its sign. */
  addSigned(isNegative: boolean, high: number, low: number): void {
    if (isNegative) this.add64(low === 0 ? -high : ~high, -low | 0);
    else this.add64(high, low | 0);
  }

  addBit(bit: number): void {
    const place = this.#bits++ & 7;
    if (place === 0) this.bytes[this.length++] = 0;
    (this.bytes[this.length - 1] as number) |= bit << place;
  }

  addBytes(source: DataView, start: number, end: number): void {
    this.reserve(4 + end - start);
    this.add32(end - start);
    this.length = copyBytes(source, start, end, this.view, this.length);
  }

  /** The cells so far. They hold until `clear`. */
  packed(rows: number): PackedColumn {
    const present = this.#hasNulls ? this.#present.subarray(0, Math.ceil(rows / 8)) : undefined;
    return { isText: this.isText, present, values: this.bytes.subarray(0, this.length) };
  }

  clear(): void {
    this.#present.fill(0xff);
    this.#hasNulls = false;
    this.#bits = 0;
    this.length = 0;
  }
}
