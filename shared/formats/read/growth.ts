import { contentHasher } from '../../connectors/files/content-hash.ts';
import type { CsvLayout } from '../csv/layout.ts';
import { RecordScanner } from '../csv/record-scanner.ts';
import type { EarlierReading, FileNote } from '../file-reader.ts';
import { type ContentDigest, findBeginning } from './beginning.ts';
import type { Chunks } from './content.ts';
import { linesBefore, type Seam, seamAt } from './lines.ts';

/** An earlier reading, with how much of the file's present text it covered. */
export type Covered = EarlierReading & { textSize: number };

interface GrowthOptions {
  earlier: EarlierReading[];
  /** The reading that the file's own bytes begin with. */
  byBytes?: Covered;
  footer: number;
  /** Packing the same text again may give other bytes, so only the text shows that it has grown. */
  isPacked: boolean;
}

/** Finds where the new rows of one text file begin, and notes what its next reading will need to do the same. */
export class Growth {
  readonly note: FileNote = {};
  readonly #options: GrowthOptions;

  constructor(options: GrowthOptions) {
    this.#options = options;
  }

  /** The same text. If it was packed, it is hashed the first time that it is read to its end. */
  watched(text: Chunks): Chunks {
    if (!this.#options.isPacked || this.#options.footer > 0) return text;
    return () => (this.note.text === undefined ? this.#marking(text) : text());
  }

  async firstNewRow(text: Chunks, layout: CsvLayout): Promise<number> {
    const { footer } = this.#options;
    if (footer > 0) for await (const _ of this.#marking(linesBefore(text, layout.endLine ?? Infinity)));
    const covered = await this.#covered(text);
    if (covered === undefined) return layout.firstLine;
    const seam = await seamAt(text, covered.textSize);
    const line = Math.max(layout.firstLine, await this.#rowAfter(text, layout, covered, seam));
    // Any contents may begin with a header that once stood alone.
    this.note.hasGrown = line > layout.firstLine || covered.isLargest;
    return line;
  }

  /** An object that was cut short isn't JSON, so it never passed for a row. */
  async firstNewRecord(text: Chunks, isByLine: boolean): Promise<number> {
    const covered = await this.#covered(text);
    if (covered === undefined) return 1;
    const { line, before, after } = await seamAt(text, covered.textSize);
    const goesOn = after.trim() !== '';
    const isBegun = before.trim() !== '';
    if (isBegun && goesOn && !isByLine) return 1;
    this.note.hasGrown = true;
    return isBegun && !goesOn ? line + 1 : line;
  }

  async #rowAfter(text: Chunks, layout: CsvLayout, covered: Covered, { line, before, after }: Seam): Promise<number> {
    const isBegun = before.replaceAll(layout.dialect.delimiter, '').trim() !== '';
    const next = isBegun ? line + 1 : line;
    const footer = covered.mayEndInFooter ? this.#options.footer : 0;
    if (footer === 0 && !(isBegun && after !== '')) return next;
    const [start = next] = await lastRowsBefore(text, layout, next, footer || 1);
    if (footer > 0 || start === next) return start;
    if (!covered.skipped && covered.lastRejected !== start) this.note.cut = { line: start, run: covered.run };
    return start;
  }

  async #covered(text: Chunks): Promise<Covered | undefined> {
    const { earlier, byBytes } = this.#options;
    const marks = earlier.flatMap((reading) => (reading.text === undefined ? [] : [{ ...reading.text, reading }]));
    const byText = await findBeginning(text, marks);
    const isLonger = byText !== undefined && byText.size >= (byBytes?.textSize ?? 0);
    return isLonger ? { ...byText.reading, textSize: byText.size } : byBytes;
  }

  async *#marking(text: Chunks): AsyncGenerator<Buffer> {
    const hasher = contentHasher();
    const mark: ContentDigest = { hash: '', size: 0 };
    for await (const chunk of text()) {
      hasher.update(chunk);
      mark.size += chunk.length;
      yield chunk;
    }
    this.note.text = { ...mark, hash: hasher.finish() };
  }
}

/** The lines on which the last `count` rows above `end` start. */
async function lastRowsBefore(text: Chunks, layout: CsvLayout, end: number, count: number): Promise<number[]> {
  const scanner = new RecordScanner(layout.dialect);
  const lines: number[] = [];
  for await (const _ of scanner.over(text)) {
    while (scanner.next()) {
      if (scanner.line >= end) return lines;
      if (scanner.line >= layout.firstLine && lines.push(scanner.line) > count) lines.shift();
    }
  }
  return lines;
}
