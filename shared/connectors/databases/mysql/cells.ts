import { isUtf8 } from 'node:buffer';
import { daysIn } from '../../../base/time-text.ts';
import { sqlSyntax } from '../../../project/sql/syntax.ts';
import { binaryText, csvStream, shortestFloat, unfitValue } from '../csv-stream.ts';
import type { CsvStream, SqlField } from '../sql-system.ts';
import { CellCursor } from './row-packets.ts';

export type ZeroDates = 'fail' | 'empty';

const ZERO = 48;
/** From the first of March of the year 0. */
const DAYS_TO_1970 = 719_468;
const { quoteName } = sqlSyntax.mysql;

/** Rows that start with some fingerprints. */
export function csvRows(
  lists: AsyncIterable<Buffer[]>,
  fingerprints: number,
  fields: SqlField[],
  zeroDates: ZeroDates,
): CsvStream {
  const spellers = [
    ...Array<(cell: CellCursor) => string>(fingerprints).fill(textOf),
    ...fields.map((field) => speller(field, zeroDates)),
  ];
  return csvStream(rowsIn(lists), (cell) => spellers.map((spell) => (cell.nextCell() ? spell(cell) : null)));
}

/** Gives a cursor at the start of each row, which must be moved to its end. */
async function* rowsIn(lists: AsyncIterable<Buffer[]>): AsyncIterable<Iterable<CellCursor>> {
  function* rowsOf(runs: Buffer[]): Iterable<CellCursor> {
    for (const run of runs) for (const cell = new CellCursor(run); cell.nextRow(); ) yield cell;
  }
  for await (const runs of lists) yield rowsOf(runs);
}

function textOf({ bytes, start, end }: CellCursor): string {
  return bytes.toString('utf8', start, end);
}

function speller(field: SqlField, zeroDates: ZeroDates): (cell: CellCursor) => string | null {
  if (field.type === 'binary') return ({ bytes, start, end }) => binaryText(bytes.subarray(start, end));
  if (field.nativeType === 'float') return (cell) => shortestFloat(textOf(cell));
  const zone = field.time === 'zoned' ? 'Z' : '';
  if (field.kind === 'date-time')
    return (cell) => (dayAt(field, cell.bytes, cell.start, zeroDates) === undefined ? null : textOf(cell) + zone);
  return (cell) => {
    requireText(field, cell.view, cell.start, cell.end);
    return textOf(cell);
  };
}

export function twoDigitsAt(bytes: Buffer, start: number): number {
  return ((bytes[start] as number) - ZERO) * 10 + (bytes[start + 1] as number) - ZERO;
}

/** The days since 1970. Undefined if the date is on no calendar and stands for NULL. */
export function dayAt({ name }: SqlField, bytes: Buffer, start: number, zeroDates: ZeroDates): number | undefined {
  const year = twoDigitsAt(bytes, start) * 100 + twoDigitsAt(bytes, start + 2);
  const month = twoDigitsAt(bytes, start + 5);
  const day = twoDigitsAt(bytes, start + 8);
  if (year > 0 && month > 0 && day > 0 && (day <= 28 || day <= daysIn(year, month)))
    return daysSince1970(year, month, day);
  if (zeroDates === 'empty') return undefined;
  throw unfitValue(
    name,
    'a date that no calendar has, such as 0000-00-00',
    `Set "zeroDates: empty" on the connection, or use a query that selects CAST(${quoteName(name)} AS CHAR).`,
  );
}

/** Years are counted from March, which puts a leap day last. */
function daysSince1970(year: number, month: number, day: number): number {
  const years = month > 2 ? year : year - 1;
  const months = month > 2 ? month - 3 : month + 9;
  const leapDays = (years >> 2) - ((years / 100) | 0) + ((years / 400) | 0);
  return years * 365 + leapDays + (((months * 153 + 2) / 5) | 0) + day - 1 - DAYS_TO_1970;
}

/** The server stores and sends halves of surrogate pairs, which no output can hold. */
export function requireText({ name }: SqlField, view: DataView, start: number, end: number): void {
  let at = start;
  let bits = 0;
  for (; at + 4 <= end; at += 4) bits |= view.getInt32(at, true);
  for (; at < end; at++) bits |= view.getUint8(at);
  if ((bits & 0x80808080) === 0 || isUtf8(new Uint8Array(view.buffer, view.byteOffset + start, end - start))) return;
  throw unfitValue(
    name,
    'text that is not valid Unicode',
    `Correct the row, or use a query that selects CAST(${quoteName(name)} AS BINARY).`,
  );
}
