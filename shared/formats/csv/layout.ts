import type { Column } from '../../base/columns.ts';
import type { Chunks } from '../read/content.ts';
import { Fault } from '../read/fault.ts';
import { MOST_COLUMNS, rowTooLong, tooManyColumns } from '../read/limits.ts';
import { type Declarations, distinctNames, nothingLeft, snakeCase } from '../read/names.ts';
import type { Reading } from '../read/reading.ts';
import type { Sampled } from './find-dialect.ts';
import { findHeader } from './find-header.ts';
import { type CsvDialect, RecordScanner } from './record-scanner.ts';
import type { SampleRow } from './sample.ts';

export interface CellColumn extends Column {
  /** Its cell's place in a row, from 0. */
  cell: number;
  /** Whether its cells need checking against its type. */
  declared: boolean;
}

/** Where a text's rows are, and what their cells mean. */
export interface CsvLayout {
  dialect: CsvDialect;
  firstLine: number;
  /** Where a footer starts. */
  endLine?: number;
  /** How many cells a row may have. */
  fewestCells: number;
  mostCells: number;
  columns: CellColumn[];
  excludedCells: number[];
  /** The header's cells. A single one is left out, as it could well be a value too. */
  titles?: string[];
}

interface NamedCell {
  cell: number;
  /** As the header has it. */
  title: string;
  name: string;
}

/** What only a look at every row can tell. */
interface RowExtent {
  endLine: number | undefined;
  filled: Set<number>;
  widest: number;
}

export function isDataLine({ firstLine, endLine }: CsvLayout, line: number): boolean {
  return line >= firstLine && (endLine === undefined || line < endLine);
}

/** The first cell may start with a byte-order mark. Two bytes of another rule out nearly every row at once. */
export function headerProbe(titles: string[]): { probe: number; title: Buffer } {
  const probe = titles.findLastIndex(Boolean);
  return { probe, title: Buffer.from(titles[probe] ?? '').subarray(0, 2) };
}

/** Tells a row that is the header over again, as where files were joined end to end. */
export function headerTest({ titles }: CsvLayout): (row: RecordScanner) => boolean {
  if (titles === undefined) return () => false;
  const { probe, title } = headerProbe(titles);
  return (row) => {
    const start = row.starts[probe] as number;
    if (row.bytes[start] !== title[0] || (title.length > 1 && row.bytes[start + 1] !== title[1])) return false;
    return row.count === titles.length && titles.every((text, cell) => row.text(cell).trim() === text);
  };
}

/** Undefined for a text with no header. */
export async function findLayout(chunks: Chunks, sampled: Sampled, reading: Reading): Promise<CsvLayout | undefined> {
  const { dialect } = sampled;
  const { settings, declarations } = reading;
  const header = settings.header === false ? undefined : findHeader(sampled, reading);
  if (settings.header !== false && header === undefined) return refuseUnsampledRows(chunks, dialect, reading);
  const firstLine = header?.nextLine ?? sampled.rows[0]?.line ?? 1;
  const rows = sampled.rows.filter((row) => row.line >= firstLine);
  const titles = header === undefined ? namesWithoutHeader(rows, reading) : titlesIn(header);
  const hasSpareCell = endWithDelimiter(rows, titles.length);
  const needsExtent = settings.footer || dialect.fromSheet || hasSpareCell || titles.includes('');
  const extent = needsExtent ? await extentOf(chunks, dialect, firstLine, settings.footer ?? 0) : undefined;
  const width = dialect.fromSheet ? Math.max(titles.length, extent?.widest ?? 0) : titles.length;
  const cells = await namedCells(titles, width, reading);
  // A column with no title counts only if it holds something.
  const used = cells.filter(({ title, cell }) => title !== '' || extent?.filled.has(cell));
  const isExcluded = ({ name, title }: NamedCell): boolean =>
    declarations.excludes(name) || declarations.excludes(title);
  const columns = used.filter((each) => !isExcluded(each)).map((each) => columnOf(each, declarations));
  if (rows.length > 0)
    declarations.requireIn(
      used.flatMap(({ name, title }) => [name, title]),
      header?.line,
    );
  if (rows.length > 0 && columns.length === 0) throw nothingLeft();
  return {
    dialect,
    firstLine,
    endLine: extent?.endLine,
    fewestCells: dialect.fromSheet ? 0 : (used.at(-1)?.cell ?? 0) + 1,
    mostCells: hasSpareCell && !extent?.filled.has(width) ? width + 1 : width,
    columns,
    excludedCells: used.filter(isExcluded).map(({ cell }) => cell),
    titles: header !== undefined && titles.filter(Boolean).length > 1 ? titles : undefined,
  };
}

function titlesIn({ width, line, malformed, cells }: SampleRow): string[] {
  if (width > MOST_COLUMNS) throw tooManyColumns({ line });
  if (!malformed) return cells();
  throw new Fault({ reason: 'the header has text after a closing quote', hint: 'Set `delimiter`.' }, { line });
}

async function namedCells(titles: string[], width: number, reading: Reading): Promise<NamedCell[]> {
  const all = Array.from({ length: width }, (_, cell) => titles[cell] ?? '');
  const kept = reading.settings.header === false ? undefined : await reading.nameColumns?.(all, reading.label);
  const names = kept ?? distinctNames(all);
  return names.map((name, cell) => ({ name, cell, title: titles[cell] ?? '' }));
}

function columnOf({ name, title, cell }: NamedCell, declarations: Declarations): CellColumn {
  const byTitle = snakeCase(title) === name ? declarations.typeOf(title) : undefined;
  const type = declarations.typeOf(name) ?? byTitle ?? 'text';
  return { name, cell, type, declared: type !== 'text' };
}

/** The sample may be empty because the text is, or because its first row is faulty or far down. */
async function refuseUnsampledRows(chunks: Chunks, dialect: CsvDialect, { settings }: Reading): Promise<undefined> {
  const scanner = new RecordScanner(dialect);
  for await (const _ of scanner.over(chunks)) {
    while (scanner.next()) {
      if (!settings.header && !/^sep=/i.test(scanner.text(0))) throw rowTooLong(scanner.line);
      if (settings.header)
        throw new Fault({ reason: `there is no header on line ${settings.header}`, hint: 'Correct `header`.' });
    }
  }
  return undefined;
}

function namesWithoutHeader(rows: SampleRow[], { declarations }: Reading): string[] {
  const { names } = declarations;
  const width = names.length > 0 ? names.length : (rows[0]?.width ?? 1);
  if (width > MOST_COLUMNS) throw tooManyColumns();
  return Array.from({ length: width }, (_, cell) => names[cell] ?? `column_${cell + 1}`);
}

/** Some exports end every row, but not the header, with a delimiter. */
function endWithDelimiter(rows: SampleRow[], width: number): boolean {
  return rows.length > 1 && rows.every((row) => row.width === width + 1 && row.cells()[width] === '');
}

async function extentOf(chunks: Chunks, dialect: CsvDialect, firstLine: number, footer: number): Promise<RowExtent> {
  const scanner = new RecordScanner(dialect);
  const extent = { filled: new Set<number>(), widest: 0 };
  const lastLines: number[] = [];
  for await (const _ of scanner.over(chunks)) {
    while (scanner.next()) {
      if (scanner.line < firstLine) continue;
      if (footer > 0 && lastLines.push(scanner.line) > footer) lastLines.shift();
      extent.widest = Math.max(extent.widest, Math.min(scanner.count, MOST_COLUMNS));
      for (let cell = 0; cell < scanner.count && cell < MOST_COLUMNS; cell++) {
        if (!extent.filled.has(cell) && scanner.text(cell).trim() !== '') extent.filled.add(cell);
      }
    }
  }
  return { ...extent, endLine: lastLines[0] };
}
