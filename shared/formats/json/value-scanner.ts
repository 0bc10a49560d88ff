import { depthChange } from '../../base/split-json.ts';
import { BACKSLASH, MINUS, POINT, QUOTE, SPACE, ZERO } from '../read/ascii.ts';
import { SHORT_NUMBER } from './json-shape.ts';

/** A value of these kinds is valid JSON, and can stand in a CSV cell as it is written. A null's cell is empty. */
export const [NULL, TEXT, NUMBER, BOOLEAN] = [0, 1, 2, 3];
/** Only the end of such a value was found: it has an escape, brackets, an exponent or many digits, or is invalid. */
export const OTHER = 4;

const wordOf = (text: string): number => Buffer.from(text).readInt32LE();
const [NULL_WORD, TRUE_WORD, FALS_WORD] = [wordOf('null'), wordOf('true'), wordOf('fals')];
const E = 101;

/** Finds the end and the kind of a JSON value from its bytes, without making a string. It never leaves a line. */
export class ValueScanner {
  kind = NULL;
  /** How many digits follow a number's point. */
  places = 0;
  readonly #bytes: Buffer;
  readonly #view: DataView;

  /** `bytes` must end with a line end. `view` covers the same. */
  constructor(bytes: Buffer, view: DataView) {
    this.#bytes = bytes;
    this.#view = view;
  }

  /** Where the value ends, or -1 if none starts here or it doesn't end on this line. */
  after(start: number): number {
    const first = this.#bytes[start] as number;
    if (first === QUOTE) return this.#afterString(start);
    if (first === MINUS || isDigit(first)) return this.#afterNumber(start);
    if (depthChange(first) > 0) return this.#afterBrackets(start);
    const word = start + 4 < this.#bytes.length ? this.#view.getInt32(start, true) : 0;
    this.kind = word === NULL_WORD ? NULL : BOOLEAN;
    if (word === NULL_WORD || word === TRUE_WORD) return start + 4;
    return word === FALS_WORD && this.#bytes[start + 4] === E ? start + 5 : -1;
  }

  #afterString(start: number): number {
    const [bytes, view] = [this.#bytes, this.#view];
    const lastWord = bytes.length - 4;
    this.kind = TEXT;
    for (let at = start + 1; ; ) {
      while (at <= lastWord && !endsPlainText(view.getInt32(at, true))) at += 4;
      let byte = bytes[at++] as number;
      while (byte !== QUOTE && byte !== BACKSLASH && byte >= SPACE) byte = bytes[at++] as number;
      if (byte === QUOTE) return at;
      if (byte !== BACKSLASH || (bytes[at++] as number) < SPACE) return -1;
      this.kind = OTHER;
    }
  }

  #afterNumber(start: number): number {
    const bytes = this.#bytes;
    const first = bytes[start] === MINUS ? start + 1 : start;
    const point = this.#afterDigits(first);
    let end = bytes[point] === POINT ? this.#afterDigits(point + 1) : point;
    if (point === first || end === point + 1 || (bytes[first] === ZERO && point > first + 1)) return -1;
    this.places = end === point ? 0 : end - point - 1;
    const hasExponent = ((bytes[end] as number) | SPACE) === E;
    if (hasExponent && (bytes[end + 1] as number) <= SPACE) return -1;
    if (hasExponent) end = this.#afterDigits(end + 2);
    this.kind = hasExponent || end - start > SHORT_NUMBER ? OTHER : NUMBER;
    return end;
  }

  #afterDigits(start: number): number {
    const bytes = this.#bytes;
    let at = start;
    while (isDigit(bytes[at] as number)) at++;
    return at;
  }

  #afterBrackets(start: number): number {
    let at = start;
    for (let depth = 0; at === start || (depth > 0 && at >= 0); ) {
      const byte = this.#bytes[at] as number;
      depth += depthChange(byte);
      at = byte === QUOTE ? this.#afterString(at) : byte < SPACE ? -1 : at + 1;
    }
    this.kind = OTHER;
    return at;
  }
}

function isDigit(byte: number): boolean {
  return (byte - ZERO) >>> 0 < 10;
}

/** Whether any of four bytes is a quote, a backslash or a control character. Subtracting borrows only from those. */
function endsPlainText(word: number): boolean {
  const borrows = ((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101) | (word - 0x20202020);
  return (borrows & ~word & 0x80808080) !== 0;
}
