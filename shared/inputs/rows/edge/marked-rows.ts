import { hash } from 'node:crypto';
import type { EdgeColumn, EdgeShape } from '../../../bookmarks/position.ts';
import type { ReadRequest, RowSource } from '../../../connectors/databases/database.ts';
import { LF, QUOTE } from '../../../formats/read/ascii.ts';
import { MARK, MARK_PARTS } from '../../../state/edge/edge.ts';
import { sameWhenStored } from '../../../state/stored.ts';

export interface MarkedRow {
  /** As the new edge would remember it. */
  mark: Buffer;
  /** As the old edge would have. */
  oldMark: Buffer;
  /** The wanted columns as CSV, with a line end. */
  record: Buffer;
}

export type MarkedRows = AsyncIterable<MarkedRow[]>;

export function namesOf(columns: { name: string }[]): string[] {
  return columns.map(({ name }) => name);
}

/** Reads rows with their marks, for an edge of the shape `now` and one of the shape `then`. */
export async function* readMarked(
  rows: RowSource,
  request: Omit<ReadRequest, 'fingerprints'>,
  now: EdgeShape,
  then: EdgeShape = now,
): MarkedRows {
  const shapes = sameWhenStored(now, then) ? [now] : [now, then];
  const leading = [...new Set(shapes.flatMap(({ identity }) => namesOf([...identity.key, ...identity.cursor])))];
  const markers = shapes.map((shape, number) => marker(shape, number, (name) => shapes.length + leading.indexOf(name)));
  const fingerprints = shapes.map(({ columns }) => namesOf(columns));
  const { bytes } = rows.read({ ...request, columns: [...leading, ...request.columns], fingerprints });
  for await (const piece of bytes) {
    yield splitRecords(piece, shapes.length + leading.length).map(({ cells, record }) => {
      const [mark, oldMark = mark] = markers.map((markOf) => markOf(cells)) as [Buffer, Buffer?];
      return { mark, oldMark, record };
    });
  }
}

/** The first `count` cells of each record, as written, and the rest of it. */
function splitRecords(piece: Buffer, count: number): { cells: string[]; record: Buffer }[] {
  const records: { cells: string[]; record: Buffer }[] = [];
  let cells: string[] = [];
  const text = piece.toString('latin1');
  const marks = /"[^"]*"|[,\n]/g;
  for (let start = 0; marks.test(text); ) {
    const at = marks.lastIndex - 1;
    const byte = piece[at];
    if (byte === QUOTE) continue;
    if (cells.length < count) {
      cells.push(text.slice(start, at));
      start = at + 1;
    }
    if (byte !== LF) continue;
    records.push({ cells, record: piece.subarray(start, at + 1) });
    [cells, start] = [[], at + 1];
  }
  return records;
}

function marker(shape: EdgeShape, number: number, placeOf: (name: string) => number): (cells: string[]) => Buffer {
  const [key, value] = [hasher(shape.identity.key, placeOf), hasher(shape.identity.cursor, placeOf)];
  return (cells) => {
    const mark = Buffer.allocUnsafe(MARK);
    mark.write(cells[number] as string, 'hex');
    mark.write(key(cells), MARK_PARTS.key.start, MARK_PARTS.key.width, 'latin1');
    mark.write(value(cells), MARK_PARTS.value.start, MARK_PARTS.value.width, 'latin1');
    return mark;
  };
}

function hasher(columns: EdgeColumn[], placeOf: (name: string) => number): (cells: string[]) => string {
  const spellers = columns.map((column) => ({ place: placeOf(column.name), spell: plainSpelling(column) }));
  let last: { text?: string; hashed: string } = { hashed: '' };
  return (cells) => {
    const text = spellers.map(({ place, spell }) => spell(cells[place] as string)).join('\0');
    if (text !== last.text) last = { text, hashed: hash('md5', text, 'binary') };
    return last.hashed;
  };
}

/** Drops what a wider type would add to the same value: padding, zeros after the point, and UTC's offset. */
function plainSpelling({ type }: EdgeColumn): (cell: string) => string {
  if (type === 'integer' || type === 'binary') return (cell) => cell;
  if (type === 'text') return (cell) => (cell.startsWith('"') ? cell.slice(1, -1) : cell).trimEnd();
  return (cell) => cell.replace(/(\+00(:00)?|Z)$/, '').replace(/\.0*$|(\.\d*[1-9])0+$/, '$1');
}
