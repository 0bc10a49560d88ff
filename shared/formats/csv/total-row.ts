import { QUOTE, SPACE } from '../read/ascii.ts';
import { Fault } from '../read/fault.ts';
import type { RecordScanner } from './record-scanner.ts';

const LABEL = /^((grand|sub)[- ]?)?(totals?|totale|totaal|sum|summe|gesamt)\s*(\(.*\)|for .*)?\s*:?$/i;
const AMOUNT = /^[-+(\p{Sc}\s]*\d[\d.,'\s]*[-)%\p{Sc}\s]*$/u;
/** The first two letters that a label can have, as a pattern and as pairs of bytes. */
export const LABEL_START = '(?:[Tt][Oo]|[Ss][Uu]|[Gg][RrEe])';
const LABEL_STARTS = new Set(['to', 'su', 'gr', 'ge'].map((start) => Buffer.from(start).readUInt16BE()));
const LOWER_CASE = 0x2020;

/** `footer` is how many rows would leave it out, where that is known. */
export function looksLikeTotal(line: number, footer?: number): Fault {
  const leave = footer === undefined ? '`footer` to the number of rows from it to the end' : `\`footer: ${footer}\``;
  const hint = `To leave it out, set ${leave}. To load it as a row, set \`footer: 0\`.`;
  return new Fault({ reason: 'the row looks like a total of those above it', hint }, { line });
}

/** Watches for a total at the end of a table: a label and amounts, with nothing but notes below. */
export class TotalWatch {
  #found: { line: number; rows: number } | undefined;
  #rowsSeen = 0;

  /** While it is, every row must be seen. */
  get isSuspicious(): boolean {
    return this.#found !== undefined;
  }

  see(row: RecordScanner): void {
    if (this.#rowsSeen++ === 0 || (this.#found === undefined && !mayHaveLabel(row))) return;
    const cells = Array.from({ length: row.count }, (_, cell) => row.text(cell).trim());
    const [label = '', ...others] = cells.filter(Boolean);
    if (LABEL.test(label) && others.length > 0 && others.every((cell) => AMOUNT.test(cell))) {
      this.#found ??= { line: row.line, rows: 0 };
    } else if (others.length > 0) this.#found = undefined;
    if (this.#found !== undefined) this.#found.rows++;
  }

  finish(): void {
    if (this.#found !== undefined) throw looksLikeTotal(this.#found.line, this.#found.rows);
  }
}

function mayHaveLabel({ bytes, starts, ends, count }: RecordScanner): boolean {
  let cell = 0;
  while (cell < count - 1 && starts[cell] === ends[cell]) cell++;
  let at = starts[cell] as number;
  while (bytes[at] === SPACE || bytes[at] === QUOTE) at++;
  return LABEL_STARTS.has(((bytes[at] as number) << 8) | (bytes[at + 1] as number) | LOWER_CASE);
}
