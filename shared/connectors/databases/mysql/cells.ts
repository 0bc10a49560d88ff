import { isUtf8 } from 'node:buffer';
import { daysIn } from '../../../base/time-text.ts';
import { sqlSyntax } from '../../../project/sql/syntax.ts';
import { binaryText, shortestFloat, unfitValue } from '../csv-stream.ts';
import type { Row, SqlField } from '../sql-system.ts';
import { CellCursor } from './row-packets.ts';

export type ZeroDates = 'fail' | 'empty';

const ZERO = 48;
const { quoteName } = sqlSyntax.mysql;

/** Each run's rows as exact text. They start with some fingerprints. */
export async function* spelledRows(
  runs: AsyncIterable<Buffer>,
  fingerprints: number,
  fields: SqlField[],
  zeroDates: ZeroDates,
): AsyncIterable<Row[]> {
  const spellers = [
    ...Array<(cell: CellCursor) => string>(fingerprints).fill(textOf),
    ...fields.map((field) => speller(field, zeroDates)),
  ];
  for await (const run of runs) {
    const cell = new CellCursor(run);
    const rows: Row[] = [];
    while (cell.nextRow()) rows.push(spellers.map((spell) => (cell.nextCell() ? spell(cell) : null)));
    yield rows;
  }
}

function textOf({ bytes, start, end }: CellCursor): string {
  return bytes.toString('utf8', start, end);
}

function speller(field: SqlField, zeroDates: ZeroDates): (cell: CellCursor) => string | null {
  if (field.type === 'binary') return ({ bytes, start, end }) => binaryText(bytes.subarray(start, end));
  if (field.nativeType === 'float') return (cell) => shortestFloat(textOf(cell));
  const zone = field.time === 'zoned' ? 'Z' : '';
  if (field.kind === 'date-time') return (cell) => (holdsDate(field, cell, zeroDates) ? textOf(cell) + zone : null);
  return (cell) => {
    requireText(field, cell);
    return textOf(cell);
  };
}

export function digitsAt(bytes: Buffer, start: number, count: number): number {
  let value = 0;
  for (let at = start; at < start + count; at++) value = value * 10 + (bytes[at] as number) - ZERO;
  return value;
}

/** False if the date is on no calendar and stands for NULL. */
export function holdsDate({ name }: SqlField, { bytes, start }: CellCursor, zeroDates: ZeroDates): boolean {
  const year = digitsAt(bytes, start, 4);
  const month = digitsAt(bytes, start + 5, 2);
  const day = digitsAt(bytes, start + 8, 2);
  if (year > 0 && month > 0 && day > 0 && (day <= 28 || day <= daysIn(year, month))) return true;
  if (zeroDates === 'empty') return false;
  throw unfitValue(
    name,
    'a date that no calendar has, such as 0000-00-00',
    `Set "zeroDates: empty" on the connection, or use a query that selects CAST(${quoteName(name)} AS CHAR).`,
  );
}

/** The server stores and sends halves of surrogate pairs, which no output can hold. */
export function requireText({ name }: SqlField, { bytes, view, start, end }: CellCursor): void {
  let [at, bits] = [start, 0];
  for (; at + 4 <= end; at += 4) bits |= view.getInt32(at, true);
  for (; at < end; at++) bits |= view.getUint8(at);
  if ((bits & 0x80808080) === 0 || isUtf8(bytes.subarray(start, end))) return;
  throw unfitValue(
    name,
    'text that is not valid Unicode',
    `Correct the row, or use a query that selects CAST(${quoteName(name)} AS BINARY).`,
  );
}
