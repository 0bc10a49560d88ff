import { randomUUID } from 'node:crypto';
import { closeSync, mkdirSync, openSync, readSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { MARK } from '../../../state/edge/edge.ts';
import type { MarkedRow, MarkedRows } from './marked-rows.ts';

const MOST_IN_MEMORY = 4 << 20;
const FRONT = 2 * MARK + 4;

/** Rows that wait, in order, to be gone through again. Past a few megabytes they wait on disk. */
export class RowSpool {
  readonly #folder: string;
  #file?: { path: string; descriptor: number };
  /** The sizes of the blocks in the file. */
  readonly #blocks: number[] = [];
  #waiting: Buffer[] = [];
  #waitingBytes = 0;
  rows = 0;

  constructor(folder: string) {
    this.#folder = folder;
  }

  add({ mark, oldMark, record }: MarkedRow): void {
    const framed = Buffer.allocUnsafe(FRONT + record.length);
    framed.set(mark);
    framed.set(oldMark, MARK);
    framed.writeUInt32BE(record.length, 2 * MARK);
    framed.set(record, FRONT);
    this.#waiting.push(framed);
    this.#waitingBytes += framed.length;
    this.rows++;
    if (this.#waitingBytes >= MOST_IN_MEMORY) this.#spill();
  }

  async *read(): MarkedRows {
    let position = 0;
    for (const size of this.#blocks) {
      const block = Buffer.allocUnsafe(size);
      position += readSync(this.#file?.descriptor as number, block, 0, size, position);
      yield rowsIn(block);
      // Timers keep the run's claim alive.
      await setImmediate();
    }
    yield rowsIn(Buffer.concat(this.#waiting));
  }

  close(): void {
    if (this.#file === undefined) return;
    closeSync(this.#file.descriptor);
    rmSync(this.#file.path);
    this.#file = undefined;
  }

  #spill(): void {
    if (this.#file === undefined) {
      mkdirSync(this.#folder, { recursive: true });
      const path = join(this.#folder, `spool-${randomUUID()}`);
      this.#file = { path, descriptor: openSync(path, 'w+', 0o600) };
    }
    writeFileSync(this.#file.descriptor, Buffer.concat(this.#waiting));
    this.#blocks.push(this.#waitingBytes);
    [this.#waiting, this.#waitingBytes] = [[], 0];
  }
}

function rowsIn(block: Buffer): MarkedRow[] {
  const rows: MarkedRow[] = [];
  for (let at = 0; at < block.length; ) {
    const end = at + FRONT + block.readUInt32BE(at + 2 * MARK);
    const [mark, oldMark] = [block.subarray(at, at + MARK), block.subarray(at + MARK, at + 2 * MARK)];
    rows.push({ mark, oldMark, record: block.subarray(at + FRONT, end) });
    at = end;
  }
  return rows;
}
