import { awaitedLater } from '../../../base/awaited-later.ts';
import type { Channel } from './channel.ts';
import { type Listed, type Opened, parseCreate, parseDirectory, parseInfo, parseRead, parseWrite } from './replies.ts';
import * as requests from './requests.ts';
import { tolerating } from './status.ts';

/** How many reads or writes of one file are on their way at once, to hide the network's delay. */
const IN_FLIGHT = 4;

/** An open share. Paths start at its top, with `/` between folders. */
export class Share {
  readonly #channel: Channel;
  readonly #largestPayload: number;

  constructor(channel: Channel, largestPayload: number) {
    this.#channel = channel;
    this.#largestPayload = largestPayload;
  }

  get isOpen(): boolean {
    return this.#channel.isOpen;
  }

  get #payload(): number {
    return Math.min(this.#largestPayload, this.#channel.affordable);
  }

  disconnect(): void {
    this.#channel.close();
  }

  async open(path: string, opening: requests.Opening): Promise<Opened> {
    return parseCreate((await this.#channel.call(requests.create(path, opening))).message);
  }

  async close({ handle }: Opened): Promise<void> {
    await this.#channel.call(requests.close(handle));
  }

  /** Closes a file after other work, whose own outcome matters more. */
  async release(file: Opened): Promise<void> {
    await this.close(file).catch(() => undefined);
  }

  /** Opens a file for the length of `work`. */
  async withFile<T>(path: string, opening: requests.Opening, work: (file: Opened) => Promise<T>): Promise<T> {
    const file = await this.open(path, opening);
    const result = await work(file).catch(async (error) => {
      await this.release(file);
      throw error;
    });
    await this.close(file);
    return result;
  }

  async info({ handle }: Opened, infoClass: number): Promise<Buffer> {
    return parseInfo((await this.#channel.call(requests.queryInfo(handle, infoClass))).message);
  }

  async *entries({ handle }: Opened): AsyncIterable<Listed[]> {
    for (;;) {
      const reply = await this.#channel
        .call(requests.queryDirectory(handle, this.#payload))
        .catch(tolerating('NO_MORE_FILES', 'NO_SUCH_FILE'));
      if (reply === undefined) return;
      yield parseDirectory(reply.message);
    }
  }

  /** To the file's end, which may lie past the size that the server gave. If it has shrunk, the status is END_OF_FILE. */
  async *read({ handle, size }: Opened): AsyncIterable<Buffer> {
    const ahead: Promise<Buffer[]>[] = [];
    for (let offset = 0; offset < size || ahead.length > 0; ) {
      while (offset < size && ahead.length < IN_FLIGHT) {
        const length = Math.min(this.#payload, size - offset);
        ahead.push(awaitedLater(this.#readRange(handle, offset, length)));
        offset += length;
      }
      yield* (await ahead.shift()) ?? [];
    }
    for (let offset = size; ; ) {
      const length = this.#payload;
      const reply = await this.#channel.call(requests.read(handle, offset, length)).catch(tolerating('END_OF_FILE'));
      if (reply === undefined) return;
      const piece = parseRead(reply.message, length);
      offset += piece.length;
      yield piece;
    }
  }

  /** Returns once the bytes are on the server's disk. */
  async write({ handle }: Opened, bytes: AsyncIterable<Uint8Array>): Promise<void> {
    const behind: Promise<void>[] = [];
    let offset = 0;
    for await (const piece of bytes) {
      for (let rest = Buffer.from(piece.buffer, piece.byteOffset, piece.length); rest.length > 0; ) {
        const data = rest.subarray(0, this.#payload);
        behind.push(awaitedLater(this.#writeRange(handle, offset, data)));
        offset += data.length;
        rest = rest.subarray(data.length);
        if (behind.length >= IN_FLIGHT) await behind.shift();
      }
    }
    await Promise.all(behind);
    await this.#channel.call(requests.flush(handle));
  }

  async rename({ handle }: Opened, path: string, replace: boolean): Promise<void> {
    await this.#channel.call(requests.rename(handle, path, replace));
  }

  async deleteOnClose({ handle }: Opened): Promise<void> {
    await this.#channel.call(requests.deleteOnClose(handle));
  }

  async #readRange(handle: Buffer, offset: number, length: number): Promise<Buffer[]> {
    const pieces: Buffer[] = [];
    for (let done = 0; done < length; ) {
      const reply = await this.#channel.call(requests.read(handle, offset + done, length - done));
      const piece = parseRead(reply.message, length - done);
      pieces.push(piece);
      done += piece.length;
    }
    return pieces;
  }

  async #writeRange(handle: Buffer, offset: number, data: Buffer): Promise<void> {
    for (let done = 0; done < data.length; ) {
      const reply = await this.#channel.call(requests.write(handle, offset + done, data.subarray(done)));
      done += parseWrite(reply.message, data.length - done);
    }
  }
}
