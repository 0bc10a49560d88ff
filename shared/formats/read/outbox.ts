import { createReadStream } from 'node:fs';
import { appendFile, rm } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { awaitedLater } from '../../base/awaited-later.ts';
import type { ReadOptions, RejectedRow } from '../file-reader.ts';
import type { Table } from '../table.ts';
import { scratchPath } from './content.ts';

/** Joins the rows of many files into few tables. */
export interface Joiner {
  /** Sends on all that it holds. */
  cut(): Promise<void>;
  /** The current file was good. Called only where bad files are skipped. */
  commit(): void;
  /** Forgets what it holds of the current file. */
  rollBack(): void;
}

const REJECTS_AT_ONCE = 1000;

/**
 * Hands on tables, one at a time, while the next is read. Where bad files are skipped, the tables and rejected rows
 * of the current file wait in the scratch folder until its last line has proved good.
 */
export class Outbox {
  readonly #holdsBack: boolean;
  readonly #options: ReadOptions;
  #taking: Promise<void> = Promise.resolve();
  #joiner: Joiner | undefined;
  /** The members of one zip may use several. */
  readonly #joinersOfFile = new Set<Joiner>();
  #held: Table[] = [];
  #rejects: RejectedRow[] = [];
  #heldRejects: string | undefined;

  constructor(options: ReadOptions) {
    this.#options = options;
    this.#holdsBack = options.onBadFile === 'skip';
  }

  /** Only one joiner holds rows at a time, which keeps tables in the order of the files. */
  async switchTo(joiner: Joiner | undefined): Promise<void> {
    if (this.#joiner !== joiner) await this.#joiner?.cut();
    this.#joiner = joiner;
    if (joiner !== undefined) this.#joinersOfFile.add(joiner);
  }

  /** For rows of files that were read to the end. */
  async send(table: Table): Promise<void> {
    await this.#taking;
    // A failure is thrown by whichever call next waits for it.
    this.#taking = awaitedLater(this.#options.take(table));
  }

  /** For rows of the current file. */
  async sendIfGood(table: Table): Promise<void> {
    if (this.#holdsBack) this.#held.push(table);
    else await this.send(table);
  }

  reject(row: RejectedRow): void {
    this.#rejects.push(row);
  }

  async flushRejects(): Promise<void> {
    if (this.#rejects.length === 0) return;
    const rows = this.#rejects.splice(0);
    if (!this.#holdsBack) return this.#options.reject(rows);
    this.#heldRejects ??= scratchPath(this.#options.scratch, 'jsonl');
    await appendFile(this.#heldRejects, rows.map((row) => `${JSON.stringify(row)}\n`).join(''));
  }

  async commit(): Promise<void> {
    if (this.#holdsBack) for (const joiner of this.#joinersOfFile) joiner.commit();
    this.#joinersOfFile.clear();
    for (const table of this.#held.splice(0)) await this.send(table);
    await this.flushRejects();
    if (this.#heldRejects === undefined) return;
    await this.#releaseRejects(this.#heldRejects);
    await this.#dropHeldRejects();
  }

  async rollBack(): Promise<void> {
    for (const joiner of this.#joinersOfFile) joiner.rollBack();
    this.#joinersOfFile.clear();
    this.#rejects = [];
    const files = this.#held.splice(0).flatMap((table) => (table.kind === 'csv' ? [table.path] : table.files));
    await Promise.all(files.map((file) => rm(file, { force: true })));
    await this.#dropHeldRejects();
  }

  /** Waits until the last table that was sent has been taken. */
  taken(): Promise<void> {
    return this.#taking;
  }

  async #releaseRejects(path: string): Promise<void> {
    const rows: RejectedRow[] = [];
    for await (const line of createInterface({ input: createReadStream(path) })) {
      if (rows.push(JSON.parse(line)) === REJECTS_AT_ONCE) await this.#options.reject(rows.splice(0));
    }
    if (rows.length > 0) await this.#options.reject(rows);
  }

  async #dropHeldRejects(): Promise<void> {
    if (this.#heldRejects !== undefined) await rm(this.#heldRejects, { force: true });
    this.#heldRejects = undefined;
  }
}
