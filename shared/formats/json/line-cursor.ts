import { CR, LF } from '../read/ascii.ts';
import type { Chunks } from '../read/content.ts';
import { MOST_ROW_BYTES, rowTooLong } from '../read/limits.ts';

const LINE_FEED = Buffer.of(LF);

/** Walks a text line by line. LF, CRLF and CR each end one. */
export class LineCursor {
  /** Whole lines, each with its end. */
  bytes: Buffer = Buffer.alloc(0);
  /** Where the next line starts, and its number. */
  at = 0;
  line = 1;
  /** A search that finds none would otherwise be repeated for every line. */
  #nextReturn = -1;
  #nextFeed = -1;

  /** Pauses each time that it holds new lines. They must all be taken before it goes on. */
  async *over(chunks: Chunks): AsyncGenerator<void> {
    let rest: Buffer[] = [];
    let restSize = 0;
    for await (const chunk of chunks()) {
      // A carriage return at the very end may be the first half of a line end.
      const end = Math.max(chunk.lastIndexOf(LF), chunk.subarray(0, -1).lastIndexOf(CR)) + 1;
      const firstEnd = end === 0 ? chunk.length : chunk.findIndex((byte) => byte === LF || byte === CR);
      if (restSize + firstEnd > MOST_ROW_BYTES) throw rowTooLong(this.line);
      if (end > 0) {
        yield this.#hold(Buffer.concat([...rest, chunk.subarray(0, end)]));
        [rest, restSize] = [[], 0];
      }
      rest.push(chunk.subarray(end));
      restSize += chunk.length - end;
    }
    if (restSize > 0) yield this.#hold(Buffer.concat([...rest, LINE_FEED]));
  }

  get hasMore(): boolean {
    return this.at < this.bytes.length;
  }

  /** The next line, trimmed. */
  take(): { text: string; line: number } {
    const { bytes, at } = this;
    if (this.#nextReturn < at) this.#nextReturn = this.#next(CR);
    if (this.#nextFeed < at) this.#nextFeed = this.#next(LF);
    const end = Math.min(this.#nextReturn, this.#nextFeed);
    this.at = end + (bytes[end] === CR && bytes[end + 1] === LF ? 2 : 1);
    return { text: bytes.toString('utf8', at, end).trim(), line: this.line++ };
  }

  #next(byte: number): number {
    const found = this.bytes.indexOf(byte, this.at);
    return found < 0 ? this.bytes.length : found;
  }

  #hold(bytes: Buffer): void {
    [this.bytes, this.at, this.#nextReturn, this.#nextFeed] = [bytes, 0, -1, -1];
  }
}
