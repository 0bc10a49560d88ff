import { counted, info } from '../../base/messages.ts';
import { isPlain, type PlainTest } from '../cells/plain-cells.ts';
import { isAmbiguous } from '../cells/spelling.ts';
import { TypedColumn } from '../cells/typed-column.ts';
import { COMMA, LF, QUOTE } from '../read/ascii.ts';
import { Fault, type Problem } from '../read/fault.ts';
import { quoteCell } from '../read/part-table.ts';
import type { Reading } from '../read/reading.ts';
import type { CsvParts } from './csv-parts.ts';
import { type CsvLayout, headerTest, isDataLine } from './layout.ts';
import { otherHeaderCheck } from './other-header.ts';
import { plainRows } from './plain-rows.ts';
import { AWKWARD, BARE, type RecordScanner } from './record-scanner.ts';
import { TotalWatch } from './total-row.ts';

interface Check {
  cell: number;
  column: TypedColumn;
}

const ABSENT = -1;
const TOTAL = /^\s*(grand )?totals?\b/i;
/** More than the longest spelling that can be longer than its cell. */
const ROOM_PER_CELL = 64;
/** The pattern of a wider row would take too long to compile. */
const MOST_PATTERN_CELLS = 200;
/** Many small files share a layout, and with it the pattern of their rows until a column is decided. */
const usualPatterns = new WeakMap<CsvLayout, RegExp>();

/** Checks a file's records and puts them in the current part. Runs of clean records are copied in one go. */
export class RowCopier {
  readonly checks: Check[];
  /** Undefined where the setting or the format says that there is no total. */
  readonly totals: TotalWatch | undefined;
  readonly #layout: CsvLayout;
  readonly #parts: CsvParts;
  readonly #reading: Reading;
  /** For each column of the part, the cell that fills it. */
  readonly #sources: Int32Array;
  readonly #keepsOrder: boolean;
  readonly #needsCommas: boolean;
  readonly #nullValues: Buffer[];
  readonly #origin: string | undefined;
  /** The new spellings of the current record's cells, where they need one. */
  readonly #spellings: (string | undefined)[];
  readonly #isHeader: (row: RecordScanner) => boolean;
  readonly #refuseOtherHeader: ((row: RecordScanner) => void) | undefined;
  #hasRepeatedHeader = false;
  #plainRows: RegExp | undefined;
  #hasSpellings = false;
  #runStart = 0;
  #runEnd = 0;

  constructor(layout: CsvLayout, parts: CsvParts, reading: Reading) {
    const { settings, lineage, label } = reading;
    const cellOf = new Map(layout.columns.map(({ name, cell }) => [name, cell]));
    this.checks = layout.columns
      .filter(({ declared }) => declared)
      .map(({ name, type, cell }) => ({ cell, column: new TypedColumn(name, type, settings) }));
    [this.#layout, this.#parts, this.#reading] = [layout, parts, reading];
    this.#sources = Int32Array.from(parts.columns, ({ name }) => cellOf.get(name) ?? ABSENT);
    this.#keepsOrder = !lineage && this.#sources.every((cell, place) => cell === place);
    const mayHaveTotal = settings.footer === undefined && (layout.dialect.fromSheet || !layout.dialect.fromCells);
    this.totals = mayHaveTotal ? new TotalWatch() : undefined;
    this.#isHeader = headerTest(layout);
    this.#refuseOtherHeader =
      settings.header === undefined && layout.titles ? otherHeaderCheck(layout.titles) : undefined;
    this.#needsCommas = layout.dialect.delimiter !== ',';
    this.#nullValues = (settings.nullValues ?? []).map((text) => Buffer.from(text));
    this.#origin = lineage ? `${quoteCell(label)},` : undefined;
    this.#spellings = new Array(layout.mostCells).fill(undefined);
  }

  /** Copies records until the scanner runs dry or the part is full, or stops at one that needs a column decided. */
  copy(scanner: RecordScanner, again: boolean): TypedColumn | 'full' | undefined {
    // Settling a column changes what is plain in it.
    this.#plainRows = this.patternOfRows();
    let stop: TypedColumn | 'full' | undefined;
    for (let pending = again; stop === undefined && (pending || scanner.next()); pending = false) {
      if (!isDataLine(this.#layout, scanner.line)) continue;
      if (this.#isHeader(scanner)) this.#noticeHeader(scanner);
      else stop = this.#parts.isFull ? 'full' : this.#copyRecord(scanner);
    }
    this.#endRun(scanner);
    return stop;
  }

  #noticeHeader({ line }: RecordScanner): void {
    if (this.#hasRepeatedHeader) return;
    this.#hasRepeatedHeader = true;
    this.#reading.notice(info('HEADER_REPEATED', `passed over copies of the header, first on line ${line}`, { line }));
  }

  /** Matches the lines that can go into the current part as they are. */
  patternOfRows(): RegExp | undefined {
    const { dialect, endLine, mostCells } = this.#layout;
    const isOrdinary =
      !this.#needsCommas && !dialect.fromCells && endLine === undefined && this.#nullValues.length === 0;
    if (!isOrdinary || !this.#keepsOrder || mostCells !== this.#sources.length || mostCells > MOST_PATTERN_CELLS)
      return undefined;
    const isUsual = !this.checks.some(({ column }) => column.decided);
    if (isUsual && usualPatterns.has(this.#layout)) return usualPatterns.get(this.#layout);
    const tests = new Array<PlainTest | undefined>(mostCells).fill(undefined);
    for (const { cell, column } of this.checks) tests[cell] = column.plainTest;
    const pattern = plainRows(tests, this.#layout.titles);
    if (isUsual) usualPatterns.set(this.#layout, pattern);
    return pattern;
  }

  #copyRecord(scanner: RecordScanner): TypedColumn | undefined {
    const { count, bytes, starts, ends } = scanner;
    this.#refuseOtherHeader?.(scanner);
    if (count !== this.#layout.mostCells || scanner.malformedCell > 0)
      if (!this.#isWellFormed(scanner)) return undefined;
    if (this.#hasSpellings) this.#spellings.fill(undefined);
    this.#hasSpellings = false;
    if (this.#nullValues.length > 0) this.#findNulls(scanner);
    for (let check = 0; check < this.checks.length; check++) {
      const { cell, column } = this.checks[check] as Check;
      if (cell >= count) break;
      const start = starts[cell] as number;
      const end = ends[cell] as number;
      if (start === end ? scanner.kinds[cell] === BARE : isPlain(column.plainTest, bytes, start, end)) continue;
      if (this.#spellings[cell] !== undefined) continue;
      const [text, isExact] = [scanner.text(cell), scanner.isExact(cell)];
      const meant = this.#layout.dialect.asDeclared?.(text, column.type, isExact);
      const spelling = column.spell(meant ?? text, isExact) ?? '';
      if (isAmbiguous(spelling) && !column.decided) return column;
      if (typeof spelling !== 'string') return this.#badRow(scanner, spelling, cell + 1);
      this.#respell(cell, spelling);
    }
    this.totals?.see(scanner);
    const isClean = scanner.isCanonical && this.#keepsOrder && !this.#hasSpellings && count === this.#sources.length;
    if (isClean) this.#extendRun(scanner);
    else this.#rewrite(scanner);
    return undefined;
  }

  #isWellFormed(scanner: RecordScanner): boolean {
    const { fewestCells, mostCells } = this.#layout;
    const { count, malformedCell, line } = scanner;
    if (malformedCell > 0) {
      const problem = { reason: 'a cell has text after its closing quote', hint: 'Double any quote inside a cell.' };
      // Where the quotes span lines, there is no telling where this row ends and the next begins.
      if (scanner.breaks > 0) throw new Fault(problem, { line, column: malformedCell });
      this.#badRow(scanner, problem, malformedCell, false);
      return false;
    }
    if (count >= fewestCells && count <= mostCells) return true;
    const reason = `the row has ${counted(count, 'cell')}, but the table has ${counted(fewestCells, 'column')}`;
    const hint = 'Quote any cell that holds the delimiter, or set `delimiter`, `header` or `footer`.';
    this.#badRow(scanner, { reason, hint }, Math.min(count, fewestCells) + 1, false);
    return false;
  }

  #findNulls({ bytes, starts, ends, count }: RecordScanner): void {
    for (let cell = 0; cell < count; cell++) {
      const start = starts[cell] as number;
      const end = ends[cell] as number;
      for (const text of this.#nullValues) {
        if (text.length === end - start && text.compare(bytes, start, end) === 0) this.#respell(cell, '');
      }
    }
  }

  #respell(cell: number, spelling: string): void {
    this.#spellings[cell] = spelling;
    this.#hasSpellings = true;
  }

  /** Puts commas and a line feed into the record where it lies, and takes in the plain rows that follow it. */
  #extendRun(scanner: RecordScanner): void {
    const { bytes, ends, kinds, count, lineEnd } = scanner;
    if (this.#needsCommas) {
      for (let cell = 0; cell < count - 1; cell++)
        bytes[(ends[cell] as number) + (kinds[cell] === BARE ? 0 : 1)] = COMMA;
    }
    bytes[lineEnd] = LF;
    if (scanner.start !== this.#runEnd) this.#endRun(scanner);
    this.#runEnd = lineEnd + 1;
    if (this.#plainRows === undefined || this.totals?.isSuspicious) return;
    const followsOn = this.#runEnd === scanner.end;
    const rows = scanner.passOver(this.#plainRows);
    if (followsOn && !rows.includes('\r')) this.#runEnd = scanner.end;
    else if (rows !== '') {
      this.#endRun(scanner);
      this.#parts.appendLatin1(rows.replaceAll('\r', ''));
    }
  }

  #endRun(scanner: RecordScanner): void {
    if (this.#runEnd > this.#runStart) this.#parts.append(scanner.bytes, this.#runStart, this.#runEnd);
    this.#runStart = scanner.start;
    this.#runEnd = scanner.start;
  }

  #rewrite(scanner: RecordScanner): void {
    this.#endRun(scanner);
    const { bytes, starts, ends, kinds, count } = scanner;
    const origin = this.#origin === undefined ? '' : `${this.#origin}${scanner.line},`;
    const room = (scanner.end - scanner.start) * 2 + this.#sources.length * ROOM_PER_CELL + origin.length * 3;
    const out = this.#parts.reserve(room);
    let length = this.#parts.length;
    for (const cell of this.#sources) {
      const spelling = cell === ABSENT || cell >= count ? '' : this.#spellings[cell];
      if (spelling !== undefined) length += spelling === '' ? 0 : out.write(spelling, length);
      else if (kinds[cell] === AWKWARD) length += out.write(quoteCell(scanner.text(cell)), length);
      else {
        const quotes = kinds[cell] === BARE ? 0 : 1;
        const end = (ends[cell] as number) + quotes;
        for (let at = (starts[cell] as number) - quotes; at < end; at++) out[length++] = bytes[at] as number;
      }
      out[length++] = COMMA;
    }
    if (origin !== '') length += out.write(origin, length);
    out[length - 1] = LF;
    this.#parts.length = length;
  }

  /** `isAligned`: its cells are known to stand under their own headers. */
  #badRow(scanner: RecordScanner, problem: Problem, column: number, isAligned = true): undefined {
    const { excludedCells, dialect } = this.#layout;
    const hint = TOTAL.test(scanner.text(0)) ? 'If this row is a total, set `footer` to leave it out.' : problem.hint;
    this.#reading.badRow({ ...problem, hint, line: scanner.line, column }, () => {
      const { bytes, start, end, count } = scanner;
      if (excludedCells.length === 0) return bytes.toString('utf8', start, end).replace(/\r?\n$|\r$/, '');
      if (!isAligned) return undefined;
      const cells = Array.from({ length: count }, (_, cell) =>
        excludedCells.includes(cell) ? '' : asWritten(scanner, cell),
      );
      return cells.join(dialect.delimiter);
    });
    return undefined;
  }
}

function asWritten(scanner: RecordScanner, cell: number): string {
  return scanner.bytes[(scanner.starts[cell] as number) - 1] === QUOTE
    ? quoteCell(scanner.text(cell))
    : scanner.text(cell);
}
