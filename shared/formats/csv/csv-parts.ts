import { appendFileSync, readFileSync, rmSync, truncateSync } from 'node:fs';
import type { Column } from '../../base/columns.ts';
import { scratchPath } from '../read/content.ts';
import { MEGABYTE } from '../read/limits.ts';
import type { Joiner } from '../read/outbox.ts';
import { partTable, writePart } from '../read/part-table.ts';
import type { Reading } from '../read/reading.ts';
import { PART_BYTES } from '../table.ts';

/** `untyped`: it has no value to tell its type by. */
export type PartColumn = Column & { untyped?: boolean };

const kindOf = ({ type, untyped }: PartColumn): string => (untyped ? 'untyped' : type);

/** Collects rows, from as many files as have the same columns, into parts. */
export class CsvParts implements Joiner {
  /** How much of the buffer that `reserve` gives is filled. */
  length = 0;
  columns: Column[] = [];
  #untyped: string[] = [];
  #kinds = new Map<string, string>();
  readonly #reading: Reading;
  /** The part is what its file holds, and then what the buffer does. */
  #file: { path: string; size: number };
  #buffer: Buffer = Buffer.allocUnsafe(2 * MEGABYTE);
  /** How many of the part's bytes come from earlier files. */
  #committed = 0;
  /** Room is made for whole rows, so none is longer than this. */
  #mostReserved = 0;

  constructor(reading: Reading) {
    this.#reading = reading;
    this.#file = this.#newFile();
  }

  get isFull(): boolean {
    return this.#size >= PART_BYTES;
  }

  /** Afterwards `columns` holds all of these, perhaps in another order and among others. */
  async prepareFor(columns: PartColumn[]): Promise<void> {
    await this.#reading.outbox.switchTo(this);
    if (this.#size > 0 && columns.every((column) => this.#kinds.get(column.name) === kindOf(column))) return;
    await this.cut();
    this.columns = columns.map(({ name, type }) => ({ name, type }));
    this.#kinds = new Map(columns.map((column) => [column.name, kindOf(column)]));
    this.#untyped = columns.filter(({ untyped }) => untyped).map(({ name }) => name);
  }

  /** Gives a buffer with room for `more` bytes after `length`, which it may have changed. */
  reserve(more: number): Buffer {
    this.#mostReserved = Math.max(this.#mostReserved, more);
    if (this.length + more > this.#buffer.length) this.#store();
    if (more > this.#buffer.length) this.#buffer = Buffer.allocUnsafe(more + MEGABYTE);
    return this.#buffer;
  }

  append(source: Buffer, start: number, end: number): void {
    const buffer = this.reserve(end - start);
    this.length += source.copy(buffer, this.length, start, end);
  }

  /** For UTF-8 that was read as Latin-1. */
  appendLatin1(rows: string): void {
    const buffer = this.reserve(rows.length);
    this.length += buffer.write(rows, this.length, 'latin1');
  }

  async cut(): Promise<void> {
    this.#store();
    const { outbox, scratch, lineage } = this.#reading;
    const shape = { columns: this.columns, lineage, untyped: this.#untyped, longestRow: this.#mostReserved };
    const [{ path, size }, committed] = [this.#file, this.#committed];
    if (size === 0) return rmSync(path, { force: true });
    [this.#file, this.#committed] = [this.#newFile(), 0];
    if (committed === 0) return outbox.sendIfGood(partTable(path, size, shape));
    const current = size > committed ? writePart(scratch, readFileSync(path).subarray(committed), shape) : undefined;
    truncateSync(path, committed);
    await outbox.send(partTable(path, committed, shape));
    if (current !== undefined) await outbox.sendIfGood(current);
  }

  commit(): void {
    this.#committed = this.#size;
  }

  rollBack(): void {
    if (this.#file.size > this.#committed) {
      truncateSync(this.#file.path, this.#committed);
      this.#file.size = this.#committed;
    }
    this.length = this.#committed - this.#file.size;
  }

  get #size(): number {
    return this.#file.size + this.length;
  }

  #newFile(): { path: string; size: number } {
    return { path: scratchPath(this.#reading.scratch, 'csv'), size: 0 };
  }

  #store(): void {
    if (this.length > 0) appendFileSync(this.#file.path, this.#buffer.subarray(0, this.length));
    this.#file.size += this.length;
    this.length = 0;
  }
}
