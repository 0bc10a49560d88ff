import { isUtf8 } from 'node:buffer';
import { UTF8_MARK } from '../read/utf8-mark.ts';
import type { CsvLayout } from './layout.ts';
import { type FileStart, type SampleRow, sampleRows } from './sample.ts';

/** A header and a row mostly fit in this many bytes, and so few are copied cheaply. */
const USUAL_START = 1024;
const MARK = UTF8_MARK.toString('latin1');
const CONTROL = /[^\t\n -\xff]/;

/** Files from one source nearly always start alike, and then their layout need not be worked out again. */
export interface ReusableLayout {
  layout: CsvLayout;
  /** Its first line, with the line's end, as Latin-1. */
  headerText: string;
}

/** Only a layout that follows from its first line alone: no titles, footer or unnamed columns. */
export function reusableLayout(
  layout: CsvLayout,
  head: FileStart,
  [header, row]: SampleRow[],
): ReusableLayout | undefined {
  const length = head.bytes.indexOf('\n') + 1;
  const isPlain =
    layout.firstLine === 2 && header?.line === 1 && layout.endLine === undefined && !layout.dialect.spaced;
  if (!isPlain || row === undefined || length === 0 || header.cells().includes('')) return undefined;
  if (
    header.width < 2 ||
    header.width !== layout.mostCells ||
    head.bytes.subarray(0, length).includes(`${layout.dialect.delimiter} `)
  )
    return undefined;
  const headerText = head.bytes.toString('latin1', 0, length);
  return /\r(?!\n)/.test(headerText) ? undefined : { layout, headerText };
}

export function layoutIfAlike({ layout, headerText }: ReusableLayout, head: FileStart): CsvLayout | undefined {
  if (head.bytes.toString('latin1', 0, headerText.length) !== headerText) return undefined;
  const firstRow = (start: FileStart): SampleRow | undefined =>
    sampleRows(start, layout.dialect, layout.firstLine, 1)[0];
  const row = firstRow({ bytes: head.bytes.subarray(0, USUAL_START), isWhole: false }) ?? firstRow(head);
  if (row?.width !== layout.mostCells) return undefined;
  // Under a header that is all quoted, only the rows show whether a space follows each delimiter.
  const mayBeSpaced = head.bytes.subarray(0, USUAL_START).includes(`${layout.dialect.delimiter} `) && row.spaced();
  return mayBeSpaced ? undefined : layout;
}

/**
 * A whole file's rows as Latin-1, if it has the known header and every other line matches `plainRows`. Such a file has
 * nothing to work out, and for a small one that would take many times longer than its rows.
 */
export function plainRowsIn(bytes: Buffer, known: ReusableLayout, plainRows: RegExp): string | undefined {
  const whole = bytes.toString('latin1');
  const start = whole.startsWith(MARK) ? MARK.length : 0;
  if (!whole.startsWith(known.headerText, start)) return undefined;
  let rows = whole.slice(start + known.headerText.length);
  if (rows.includes('\r')) rows = rows.replaceAll('\r\n', '\n');
  if (!rows.endsWith('\n')) rows += '\n';
  if (CONTROL.test(rows) || !isUtf8(bytes)) return undefined;
  for (plainRows.lastIndex = 0; plainRows.lastIndex < rows.length; ) if (!plainRows.test(rows)) return undefined;
  const mayBeSpaced = rows.includes(', ') && !layoutIfAlike(known, { bytes: bytes.subarray(start), isWhole: true });
  return mayBeSpaced ? undefined : rows;
}
