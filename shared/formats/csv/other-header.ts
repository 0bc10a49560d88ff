import { Fault } from '../read/fault.ts';
import type { RecordScanner } from './record-scanner.ts';

/** Matches, in text that is read as Latin-1, the start of a row whose first cell is one of the titles. */
export function titleFirst(titles: string[]): string {
  const escaped = titles.filter(Boolean).map((title) => Buffer.from(title).toString('hex').replace(/../g, '\\x$&'));
  return `"?(?:${escaped.join('|')})"?,`;
}

/** Stops at the header of other columns, or of the same in another order, as where unlike files were joined. */
export function otherHeaderCheck(titles: string[]): (row: RecordScanner) => void {
  const names = new Set(titles.filter(Boolean));
  const keyOf = (firstByte: number | undefined, length: number): number => length * 256 + (firstByte ?? 0);
  const keys = new Set([...names].map((name) => Buffer.from(name)).map((bytes) => keyOf(bytes[0], bytes.length)));
  return (row) => {
    const start = row.starts[0] as number;
    if (!keys.has(keyOf(row.bytes[start], (row.ends[0] as number) - start)) || !names.has(row.text(0))) return;
    const cells = new Set(Array.from({ length: Math.min(row.count, 2 * titles.length) }, (_, cell) => row.text(cell)));
    const named = [...cells].filter((cell) => names.has(cell)).length;
    if (named < 2 || named * 2 <= row.count) return;
    const hint = "Have each table sent as a file of its own. If the row is data, give the header's line in `header`.";
    throw new Fault({ reason: 'the row looks like a second header, with other columns', hint }, { line: row.line });
  };
}
