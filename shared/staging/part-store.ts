import { statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { BatchContext, Part } from './staged.ts';

const UPLOADS_AT_ONCE = 4;

/** Moves finished files to the object store, while the next are being written. */
export class PartStore {
  readonly #context: BatchContext;
  readonly #prefix: string;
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
    await this.#waitUntilFewerThan(UPLOADS_AT_ONCE);
    const upload: Promise<void> = this.#context.objects
      .putFile(object, path)
      .catch((error: unknown) => {
        this.#failure ??= { error };
      })
      .finally(() => this.#uploads.delete(upload));
    this.#uploads.add(upload);
    return { object, size, rows };
  }

  /** Resolves once every part is stored. */
  finish(): Promise<void> {
    return this.#waitUntilFewerThan(1);
  }

  async #waitUntilFewerThan(count: number): Promise<void> {
    while (this.#uploads.size >= count) await Promise.race(this.#uploads);
    if (this.#failure) throw this.#failure.error;
  }
}
