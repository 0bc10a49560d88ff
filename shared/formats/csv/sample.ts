import { type Chunks, headOf } from '../read/content.ts';
import { MEGABYTE, MOST_COLUMNS, MOST_ROW_BYTES } from '../read/limits.ts';
import { type CsvDialect, QUOTED, RecordScanner } from './record-scanner.ts';

export interface SampleRow {
  line: number;
  /** The line after its last. */
  nextLine: number;
  width: number;
  malformed: boolean;
  /** Trimmed. */
  cells: () => string[];
  /** Whether a space or a quote follows every delimiter. */
  spaced: () => boolean;
}

/** The start of a text, from which its layout is worked out. */
export interface FileStart {
  bytes: Buffer;
  isWhole: boolean;
}

const HEAD_BYTES = MEGABYTE / 4;
const SAMPLE_ROWS = 32;

/** Enough for the titles, the header and some rows, however long they are. */
export async function textHead(chunks: Chunks): Promise<FileStart> {
  const bytes = await headOf(chunks, HEAD_BYTES);
  if (bytes.length < HEAD_BYTES) return { bytes, isWhole: true };
  if (bytes.toString('latin1', 0, HEAD_BYTES).split(/[\r\n]+/, 4).length === 4) return { bytes, isWhole: false };
  const longer = await headOf(chunks, MOST_ROW_BYTES);
  return { bytes: longer, isWhole: longer.length < MOST_ROW_BYTES };
}

/** The first rows from `fromLine` on. A fault ends the sample; reading the file then reports it. */
export function sampleRows(
  { bytes, isWhole }: FileStart,
  dialect: CsvDialect,
  fromLine: number,
  most = SAMPLE_ROWS,
): SampleRow[] {
  const scanner = new RecordScanner(dialect);
  const rows: SampleRow[] = [];
  scanner.feed(bytes, isWhole);
  try {
    while (rows.length < most && scanner.next()) if (scanner.line >= fromLine) rows.push(sampleRow(scanner));
  } catch {
    return rows;
  }
  return rows;
}

/** Cells become strings only if they are asked for, which for most files is just the header's. */
function sampleRow(scanner: RecordScanner): SampleRow {
  const { line, count, breaks, start, end, bytes, dialect } = scanner;
  let cells: string[] | undefined;
  const rescanned = (): RecordScanner => {
    const again = new RecordScanner(dialect);
    again.feed(bytes.subarray(start, Math.min(end, bytes.length - 1)), true);
    again.next();
    return again;
  };
  const places = (): number[] => Array.from({ length: Math.min(count, MOST_COLUMNS) }, (_, cell) => cell);
  return {
    line,
    nextLine: line + 1 + (dialect.fromCells ? 0 : breaks),
    width: count,
    malformed: scanner.malformedCell > 0,
    cells() {
      if (cells !== undefined) return cells;
      const again = rescanned();
      cells = places().map((cell) => again.text(cell).trim());
      return cells;
    },
    spaced() {
      const again = rescanned();
      return places().every((cell) => cell === 0 || again.kinds[cell] === QUOTED || /^( |$)/.test(again.text(cell)));
    },
  };
}

/** The commonest width above one, the earliest if they tie, and how many rows have it. */
export function usualWidth(rows: SampleRow[]): { width: number; rows: number } {
  const tally = new Map<number, number>();
  for (const { width, malformed } of rows) if (width > 1 && !malformed) tally.set(width, (tally.get(width) ?? 0) + 1);
  let usual = { width: 1, rows: 0 };
  for (const [width, count] of tally) if (count > usual.rows) usual = { width, rows: count };
  return usual;
}
