import type { ColumnType } from '../../base/columns.ts';
import { COMMA, CR, LF, QUOTE, SPACE, TAB } from '../read/ascii.ts';
import type { Chunks } from '../read/content.ts';
import { Fault } from '../read/fault.ts';
import { MOST_COLUMNS, MOST_ROW_BYTES, rowTooLong } from '../read/limits.ts';

export interface CsvDialect {
  delimiter: string;
  /** One space after each delimiter is not part of the cell. */
  spaced?: boolean;
  /** Text that Dogear made from typed cells: a bare cell is a number or date as stored, and text is quoted. */
  fromCells?: boolean;
  /** Lines are rows of a sheet, so a line break in a cell doesn't count and a row may stop short. */
  fromSheet?: boolean;
  /** In place of the usual limit. */
  mostRowBytes?: number;
  /** What a cell stands for under a declared type, as a sheet's number may stand for a date. */
  asDeclared?: (text: string, type: ColumnType, isExact: boolean) => string;
}

/** A quoted cell's bounds leave out its quotes. An awkward cell is bare, but holds a comma or a quote. */
export const BARE = 0;
export const QUOTED = 1;
export const AWKWARD = 2;

const INCOMPLETE = -1;
const NOTHING = Buffer.alloc(0);
const EACH_BYTE = 0x01010101;
const WINDOW_BYTES = 2 ** 16;

/** Finds the cells of one record after another in UTF-8, without copying them. Empty records are passed over. */
export class RecordScanner {
  readonly dialect: CsvDialect;
  /** The text fed so far that is still needed, then a line feed that spares the inner loops a bounds check. */
  bytes: Buffer = Buffer.of(LF);
  starts = new Int32Array(16);
  ends = new Int32Array(16);
  kinds = new Uint8Array(16);
  count = 0;
  line = 0;
  /** The record's bounds, line end included. */
  start = 0;
  end = 0;
  lineEnd = 0;
  /** Whether its bytes could stand in a `CsvTable`, given commas and a line feed. */
  isCanonical = false;
  /** The cell, from 1, that has text after its closing quote; or 0. */
  malformedCell = 0;
  /** Line breaks inside its cells. */
  breaks = 0;
  #store: Buffer;
  #nextLine = 1;
  #isLast = false;
  readonly #delimiter: Buffer;
  readonly #mostRowBytes: number;
  /** The same bytes, to be read four at a time. */
  #words: DataView;
  /** Some of the same bytes, as text for `passOver`. */
  #window = { start: 0, text: '' };

  /** `store` is memory that it may work in, which spares each of many small files an allocation. */
  constructor(dialect: CsvDialect, store: Buffer = NOTHING) {
    this.#store = store;
    this.#words = new DataView(store.buffer, store.byteOffset);
    this.dialect = dialect;
    this.#mostRowBytes = dialect.mostRowBytes ?? MOST_ROW_BYTES;
    this.#delimiter = Buffer.from(dialect.delimiter);
  }

  /** Pauses whenever there are records for `next`. */
  async *over(chunks: Chunks): AsyncGenerator<void> {
    let waiting: Buffer = NOTHING;
    for await (const chunk of chunks()) {
      waiting = waiting.length === 0 ? chunk : Buffer.concat([waiting, chunk]);
      // An unfinished record is scanned again from its start, so a long one first waits to double.
      const unfinished = this.bytes.length - 1 - this.end;
      if (waiting.length < Math.min(unfinished, this.#mostRowBytes - unfinished)) continue;
      yield this.feed(waiting, false);
      waiting = NOTHING;
    }
    if (waiting.length > 0 || this.end < this.bytes.length - 1) yield this.feed(waiting, true);
  }

  feed(chunk: Buffer, isLast: boolean): void {
    const rest = this.bytes.subarray(this.end, -1);
    if (rest.length > this.#mostRowBytes) throw rowTooLong(this.#nextLine);
    const size = rest.length + chunk.length + 1;
    if (size + 3 > this.#store.length) {
      this.#store = Buffer.allocUnsafe(size + 3 + (size >> 3));
      this.#words = new DataView(this.#store.buffer, this.#store.byteOffset);
    }
    this.#store.set(rest);
    this.#store.set(chunk, rest.length);
    this.#store[size - 1] = LF;
    this.bytes = this.#store.subarray(0, size);
    this.#window = { start: 0, text: '' };
    this.end = 0;
    this.#isLast = isLast;
  }

  next(): boolean {
    while (this.end < this.bytes.length - 1 && this.#scan()) if (!this.#isEmpty()) return true;
    return false;
  }

  /** Moves `end` past the next records, for as long as they match a sticky pattern of whole lines. Gives them as Latin-1. */
  passOver(lines: RegExp): string {
    if (this.end >= this.#window.start + this.#window.text.length) {
      const end = Math.min(this.end + WINDOW_BYTES, this.bytes.length - 1);
      this.#window = { start: this.end, text: this.bytes.toString('latin1', this.end, end) };
    }
    const { start, text } = this.#window;
    const first = this.end - start;
    let at = first;
    for (lines.lastIndex = at; lines.test(text); )
      for (const end = lines.lastIndex; at < end; this.#nextLine++) at = text.indexOf('\n', at) + 1;
    this.end = start + at;
    return text.slice(first, at);
  }

  text(cell: number): string {
    if (cell >= this.count) return '';
    const text = this.bytes.toString('utf8', this.starts[cell], this.ends[cell]);
    return this.kinds[cell] === QUOTED && text.includes('"') ? text.replaceAll('""', '"') : text;
  }

  isExact(cell: number): boolean {
    return this.dialect.fromCells === true && this.kinds[cell] !== QUOTED;
  }

  #scan(): boolean {
    const { bytes } = this;
    const words = this.#words;
    const size = bytes.length - 1;
    const first = this.#delimiter[0] as number;
    const delimiters = Math.imul(first, EACH_BYTE);
    const width = this.#delimiter.length;
    const spaced = this.dialect.spaced === true;
    let at = this.end;
    let count = 0;
    let canonical = width === 1 && !spaced;
    this.breaks = 0;
    this.malformedCell = 0;
    for (;;) {
      if (count === this.kinds.length) this.#grow();
      let start = at;
      let kind = BARE;
      let end = at;
      if (bytes[at] === QUOTE) {
        end = this.#closingQuote(at + 1);
        if (end === INCOMPLETE) return false;
        for (at = end + 1; bytes[at] === SPACE && first !== SPACE; at++) canonical = false;
        kind = QUOTED;
      }
      const afterQuotes = at;
      for (;;) {
        at = nextSpecial(words, at, delimiters);
        const byte = bytes[at];
        if (byte === LF || byte === CR || (byte === first && (width === 1 || this.#isDelimiterAt(at)))) break;
        if (byte === QUOTE || byte === COMMA) kind = AWKWARD;
        at++;
      }
      if (kind === QUOTED && at === afterQuotes) start++;
      else {
        // Text after a closing quote is an error, except between tabs, where quotes are often mere characters.
        if (afterQuotes > start && (first !== TAB || this.breaks > 0)) this.malformedCell ||= count + 1;
        if (kind !== BARE) [kind, canonical] = [AWKWARD, false];
        end = at;
      }
      if (count <= MOST_COLUMNS) {
        this.starts[count] = start;
        this.ends[count] = end;
        this.kinds[count] = kind;
      }
      count++;
      if (bytes[at] !== first) break;
      at += spaced && bytes[at + width] === SPACE ? width + 1 : width;
    }
    if (!this.#isLast && at >= (bytes[at] === CR ? size - 1 : size)) return false;
    this.isCanonical = canonical;
    this.lineEnd = at;
    this.count = count;
    this.start = this.end;
    this.end = bytes[at] === CR && bytes[at + 1] === LF ? at + 2 : at + 1;
    this.line = this.#nextLine;
    this.#nextLine += this.dialect.fromCells ? 1 : 1 + this.breaks;
    return true;
  }

  #closingQuote(from: number): number {
    const { bytes } = this;
    const size = bytes.length - 1;
    for (let at = from; at < size; at++) {
      const byte = bytes[at] as number;
      if (byte > QUOTE) continue;
      if (byte === QUOTE && bytes[++at] !== QUOTE) return at - 1;
      if (byte === LF || (byte === CR && bytes[at + 1] !== LF)) this.breaks++;
    }
    if (!this.#isLast) return INCOMPLETE;
    const hint = 'Close the quote, and double any quote inside a cell. If the file was cut short, have it sent again.';
    throw new Fault({ reason: 'a quote is opened and never closed', hint }, { line: this.#nextLine });
  }

  #isDelimiterAt(at: number): boolean {
    return this.#delimiter.every((byte, offset) => this.bytes[at + offset] === byte);
  }

  /** Nothing but delimiters and spaces. A row of NULLs in a typed file is still a row. */
  #isEmpty(): boolean {
    if (this.dialect.fromCells && !this.dialect.fromSheet) return false;
    for (let cell = 0; cell < this.count && cell <= MOST_COLUMNS; cell++) {
      if (this.kinds[cell] !== BARE) return false;
      const end = this.ends[cell] as number;
      for (let at = this.starts[cell] as number; at < end; at++) if ((this.bytes[at] as number) > SPACE) return false;
    }
    return true;
  }

  #grow(): void {
    const size = this.kinds.length * 2;
    if (size > MOST_COLUMNS * 2) return;
    const { starts, ends, kinds } = this;
    [this.starts, this.ends, this.kinds] = [new Int32Array(size), new Int32Array(size), new Uint8Array(size)];
    this.starts.set(starts);
    this.ends.set(ends);
    this.kinds.set(kinds);
  }
}

/**
 * The place of the next byte that is the delimiter or no greater than a comma, as quotes and line ends are.
 * Subtracting from four bytes at once sets the top bit of the first one that was smaller.
 */
function nextSpecial(words: DataView, from: number, delimiters: number): number {
  for (let at = from; ; at += 4) {
    const word = words.getInt32(at, true);
    const differences = word ^ delimiters;
    const found = (((word - 0x2d2d2d2d) & ~word) | ((differences - 0x01010101) & ~differences)) & 0x80808080;
    if (found !== 0) return at + ((31 - Math.clz32(found & -found)) >> 3);
  }
}
