import type { CsvLayout } from './layout.ts';
import { type FileStart, type SampleRow, sampleRows } from './sample.ts';

/** A header and a row mostly fit in this many bytes, and so few are copied cheaply. */
const USUAL_START = 1024;

/** Files from one source nearly always start alike, and then their layout need not be worked out again. */
export interface ReusableLayout {
  layout: CsvLayout;
  headerLine: Buffer;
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
  return { layout, headerLine: Buffer.from(head.bytes.subarray(0, length)) };
}

export function layoutIfAlike({ layout, headerLine }: ReusableLayout, head: FileStart): CsvLayout | undefined {
  if (!head.bytes.subarray(0, headerLine.length).equals(headerLine)) return undefined;
  const firstRow = (start: FileStart): SampleRow | undefined =>
    sampleRows(start, layout.dialect, layout.firstLine, 1)[0];
  const row = firstRow({ bytes: head.bytes.subarray(0, USUAL_START), isWhole: false }) ?? firstRow(head);
  if (row?.width !== layout.mostCells) return undefined;
  // Under a header that is all quoted, only the rows show whether a space follows each delimiter.
  const mayBeSpaced = head.bytes.subarray(0, USUAL_START).includes(`${layout.dialect.delimiter} `) && row.spaced();
  return mayBeSpaced ? undefined : layout;
}
