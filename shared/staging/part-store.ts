import { statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { sumBy } from 'es-toolkit';
import type { BatchContext, Part } from './staged.ts';

const UPLOADS_AT_ONCE = 4;
/** Small files wait for others and go together. They share a disk's flushes, and overlap a bucket's delays. */
const BUNCH = { files: 32, bytes: 8 << 20 };

/** Moves finished files to the object store, while the next are being written. */
export class PartStore {
  readonly #context: BatchContext;
  readonly #prefix: string;
  readonly #waiting: { object: string; path: string; size: number }[] = [];
  readonly #uploads = new Set<Promise<void>>();
  #failure: { error: unknown } | undefined;
  #count = 0;

  constructor(context: BatchContext, prefix: string) {
    this.#context = context;
    this.#prefix = prefix;
  }

  /** `write` fills the file and gives its number of rows, or nothing if there is nothing to stage. */
  async stage(
    extension: string,
    write: (path: string) => Promise<number | undefined>,
    prefix = this.#prefix,
  ): Promise<Pick<Part, 'object' | 'size' | 'rows'> | undefined> {
    const path = join(this.#context.scratch, `part-${this.#context.randomId()}${extension}`);
    const rows = await write(path);
    if (rows === undefined) {
      await rm(path, { force: true });
      return undefined;
    }
    const { size } = statSync(path);
    const object = `${prefix}${String(++this.#count).padStart(6, '0')}${extension}`;
    this.#waiting.push({ object, path, size });
    if (this.#waiting.length >= BUNCH.files || sumBy(this.#waiting, (file) => file.size) >= BUNCH.bytes)
      await this.#uploadWaiting();
    return { object, size, rows };
  }

  /** Resolves once every part is stored. */
  async finish(): Promise<void> {
    await this.#uploadWaiting();
    await this.#waitUntilFewerThan(1);
  }

  /** Resolves once nothing is being stored, whether or not it worked. */
  async idle(): Promise<void> {
    await Promise.all(this.#uploads);
  }

  async #uploadWaiting(): Promise<void> {
    const bunch = this.#waiting.splice(0);
    await this.#waitUntilFewerThan(UPLOADS_AT_ONCE);
    for (const { object, path } of bunch) {
      const upload: Promise<void> = this.#context.objects
        .putFile(object, path)
        .catch((error: unknown) => {
          this.#failure ??= { error };
        })
        .finally(() => this.#uploads.delete(upload));
      this.#uploads.add(upload);
    }
  }

  async #waitUntilFewerThan(count: number): Promise<void> {
    while (this.#uploads.size >= count) await Promise.race(this.#uploads);
    if (this.#failure) throw this.#failure.error;
  }
}
