import { copyBytes, GrowingBytes } from './bytes.ts';
import type { PackedColumn, PackedRows } from './columns.ts';

export const MOST_DIGITS_IN_64_BITS = 18;

const GROUP_BYTES = 4 << 20;
const GROUP_ROWS = 1 << 15;

/** Gathers a `PackedColumn`. Numbers come as whole 32-bit halves, so none is ever rounded. */
export class ColumnValues extends GrowingBytes {
  isText = false;
  readonly #present: Uint8Array;
  #count = 0;

  constructor(mostRows: number) {
    super(mostRows * 8);
    this.#present = new Uint8Array(Math.ceil(mostRows / 8));
  }

  /** Says that the value just added is this row's. A row that has none is NULL. */
  assign(row: number): void {
    (this.#present[row >> 3] as number) |= 1 << (row & 7);
    this.#count++;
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
    const place = this.#count & 7;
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
    const present = this.#count === rows ? undefined : this.#present.subarray(0, Math.ceil(rows / 8));
    return { isText: this.isText, present, values: this.bytes.subarray(0, this.length) };
  }

  clear(): void {
    this.#present.fill(0);
    this.length = 0;
    this.#count = 0;
  }
}

/** Packs the rows that a server sends, a group at a time. */
export class RowGroup {
  /** How many rows it has, which is also the number of the next. */
  count = 0;
  readonly mostRows: number;
  readonly columns: ColumnValues[];

  constructor(width: number) {
    this.mostRows = Math.min(GROUP_ROWS, Math.ceil(GROUP_BYTES / 8 / width));
    this.columns = Array.from({ length: width }, () => new ColumnValues(this.mostRows));
  }

  /** `add` takes rows from a place in a run until there are `mostRows`, and says where it stopped. */
  async *packAll(runs: AsyncIterable<Buffer>, add: (run: Buffer, start: number) => number): AsyncIterable<PackedRows> {
    let bytes = 0;
    for await (const run of runs) {
      for (let start = 0, end = 0; start < run.length; start = end) {
        end = add(run, start);
        bytes += end - start;
        if (this.count < this.mostRows && bytes < GROUP_BYTES) continue;
        yield this.#packed();
        for (const column of this.columns) column.clear();
        [this.count, bytes] = [0, 0];
      }
    }
    if (this.count > 0) yield this.#packed();
  }

  #packed(): PackedRows {
    return { rows: this.count, columns: this.columns.map((column) => column.packed(this.count)) };
  }
}
