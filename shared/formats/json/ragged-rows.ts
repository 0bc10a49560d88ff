import { appendFileSync, writeFileSync } from 'node:fs';
import { GrowingBytes } from '../../base/bytes.ts';
import { LF } from '../read/ascii.ts';
import { MEGABYTE } from '../read/limits.ts';

const FIRST_ROOM = 1 << 16;

/** A number of rows from the first, and the bytes that they take. */
export interface RowsMark {
  count: number;
  size: number;
}

/** CSV rows in memory, none narrower than the one before. They are padded to one width as they are written. */
export class RaggedRows {
  readonly text = new GrowingBytes(FIRST_ROOM);
  /** For each row, where its cells end and how many it has. A column that comes later needs a cell put there. */
  #ends: number[] = [];
  #widths: number[] = [];

  get count(): number {
    return this.#ends.length;
  }

  get mark(): RowsMark {
    return { count: this.count, size: this.text.length };
  }

  /** Ends the row of `width` cells that has been written to `text`. `suffix` follows them and any padding. */
  endRow(width: number, suffix?: string): void {
    const { text } = this;
    this.#ends.push(text.length);
    this.#widths.push(width || 1);
    if (suffix !== undefined) text.append(suffix);
    text.reserve(1);
    text.bytes[text.length++] = LF;
  }

  keepOnly({ count, size }: RowsMark): void {
    [this.#ends.length, this.#widths.length, this.text.length] = [count, count, size];
  }

  /** Moves the first rows to a file, with `width` cells in each. */
  moveTo(path: string, { count, size }: RowsMark, width: number): { size: number; longestRow: number } {
    const { bytes } = this.text;
    const padded = new GrowingBytes(FIRST_ROOM);
    let [start, added, longest] = [0, 0, 0];
    writeFileSync(path, '');
    for (let row = 0; row < count && (this.#widths[row] as number) < width; row++) {
      const [end, commas] = [this.#ends[row] as number, width - (this.#widths[row] as number)];
      padded.reserve(end - start + commas);
      padded.length += bytes.copy(padded.bytes, padded.length, start, end);
      padded.append(','.repeat(commas));
      [start, added] = [end, added + commas];
      if (padded.length < MEGABYTE) continue;
      appendFileSync(path, padded.bytes.subarray(0, padded.length));
      padded.length = 0;
    }
    appendFileSync(path, padded.bytes.subarray(0, padded.length));
    appendFileSync(path, bytes.subarray(start, size));
    // A row lies between the cells of its neighbours.
    for (let row = 0; row < count; row++)
      longest = Math.max(longest, (this.#ends[row + 1] ?? size) - (row === 0 ? 0 : (this.#ends[row - 1] as number)));
    this.#dropFirst(count, size);
    return { size: size + added, longestRow: longest + width };
  }

  #dropFirst(count: number, size: number): void {
    this.text.bytes.copyWithin(0, size, this.text.length);
    this.text.length -= size;
    this.#ends = this.#ends.slice(count).map((end) => end - size);
    this.#widths = this.#widths.slice(count);
  }
}
