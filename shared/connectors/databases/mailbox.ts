import { Readable } from 'node:stream';

/**
 * Carries what a driver pushes to a reader that pulls, and pauses the driver while the reader is `capacity` bytes
 * behind. The stream carries lists that grow until they are taken, since an event for each row is several times slower.
 */
export class Mailbox<Item> implements AsyncIterable<Item[]> {
  /** Whether the driver has finished, well or badly. */
  ended = false;
  // A failure may come before the reader does, and is thrown to it then.
  readonly #lists = new Readable({ objectMode: true, read() {} }).on('error', () => undefined);
  #items: Item[] = [];
  #bytes = 0;

  constructor(
    private readonly driver: { pause(): void; resume(): void },
    private readonly capacity: number,
  ) {}

  put(item: Item, bytes: number): void {
    if (this.#items.push(item) === 1) this.#lists.push(this.#items);
    this.#bytes += bytes;
    if (this.#bytes >= this.capacity) this.driver.pause();
  }

  end(error?: unknown): void {
    if (!this.ended && error != null) this.#lists.destroy(error as Error);
    else if (!this.ended) this.#lists.push(null);
    this.ended = true;
    this.driver.resume();
  }

  async *[Symbol.asyncIterator](): AsyncIterator<Item[]> {
    for await (const items of this.#lists) {
      this.#items = [];
      this.#bytes = 0;
      if (!this.ended) this.driver.resume();
      yield items;
    }
  }
}

/** Roughly the bytes that a row holds. */
export function sizeOf(row: unknown[]): number {
  let size = 0;
  for (const value of row) size += 16 + (typeof value === 'string' || value instanceof Buffer ? value.length : 0);
  return size;
}
