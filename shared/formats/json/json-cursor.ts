import { depthChange } from '../../base/split-json.ts';
import { BACKSLASH, COLON, COMMA, CR, LF, QUOTE, SPACE } from '../read/ascii.ts';
import type { Chunks } from '../read/content.ts';
import { Fault } from '../read/fault.ts';
import { MOST_ROW_BYTES, rowTooLong } from '../read/limits.ts';

/** Walks a JSON document of any size, holding one value at a time. */
export class JsonCursor {
  line = 1;
  readonly #chunks: AsyncIterator<Buffer>;
  #bytes: Buffer = Buffer.alloc(0);
  #at = 0;
  #previous = 0;
  #depth = 0;
  #inString = false;

  constructor(chunks: Chunks) {
    this.#chunks = chunks()[Symbol.asyncIterator]();
  }

  /** The next character that is not white space; empty at the end. */
  async peek(): Promise<string> {
    do {
      for (; this.#at < this.#bytes.length; this.#at++) {
        const byte = this.#bytes[this.#at] as number;
        if (byte > SPACE) return String.fromCharCode(byte);
        this.#countLine(byte);
      }
    } while (await this.#fill());
    return '';
  }

  async skip(character: string): Promise<boolean> {
    if ((await this.peek()) !== character) return false;
    this.#previous = this.#bytes[this.#at++] as number;
    return true;
  }

  /** After an item: true at a comma, false at the closing bracket. */
  async continues(closing: string): Promise<boolean> {
    if (await this.skip(',')) return true;
    if (await this.skip(closing)) return false;
    throw this.malformed();
  }

  /** The next value's text, found by its quotes and brackets alone. */
  async value(): Promise<{ text: string; line: number }> {
    await this.peek();
    const { line } = this;
    let [text, size] = ['', 0];
    for (let ended = false; !ended; ) {
      const start = this.#at;
      ended = this.#scan();
      text += this.#bytes.toString('utf8', start, this.#at);
      size += this.#at - start;
      if (size > MOST_ROW_BYTES) throw rowTooLong(line);
      if (!ended && !(await this.#fill())) break;
    }
    if (text === '' || this.#depth > 0 || this.#inString) throw this.malformed(line);
    return { text, line };
  }

  malformed(line = this.line): Fault {
    const hint = 'Look for a missing or extra comma, quote or bracket, or have the file written again.';
    return new Fault({ reason: 'the JSON is malformed or cut short', hint }, { line });
  }

  async close(): Promise<void> {
    await this.#chunks.return?.();
  }

  /** True if the value ends within this chunk. */
  #scan(): boolean {
    const bytes = this.#bytes;
    for (; this.#at < bytes.length; this.#at++) {
      const byte = bytes[this.#at] as number;
      const escaped = this.#previous === BACKSLASH;
      const change = this.#inString ? 0 : depthChange(byte);
      const atTop = this.#depth === 0 && !this.#inString;
      if (atTop && (change < 0 || byte <= SPACE || byte === COMMA || byte === COLON)) return true;
      this.#countLine(escaped ? 0 : byte);
      this.#depth += change;
      if (byte === QUOTE && !escaped) this.#inString = !this.#inString;
      if (this.#depth > 0 || this.#inString || (change === 0 && byte !== QUOTE)) continue;
      this.#at++;
      return true;
    }
    return false;
  }

  #countLine(byte: number): void {
    if (byte === CR || (byte === LF && this.#previous !== CR)) this.line++;
    this.#previous = byte;
  }

  async #fill(): Promise<boolean> {
    const next = await this.#chunks.next();
    [this.#bytes, this.#at] = [next.done ? Buffer.alloc(0) : next.value, 0];
    return next.done !== true;
  }
}
