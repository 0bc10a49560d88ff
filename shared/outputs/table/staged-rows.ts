import { StringDecoder } from 'node:string_decoder';
import { type Capacity, type Cells, DataRefused, type TargetColumn } from '../../connectors/databases/table-writer.ts';
import { named } from '../../staging/column-types.ts';
import type { Part } from '../../staging/staged.ts';
import type { ObjectStore } from '../../state/stores/object-store.ts';
import { fitFor } from './fit-value.ts';

/** A small page's rows are gone before the garbage collector has to move them. */
const PAGE_BYTES = 2 ** 16;

/** The parts' rows in order, with a cell for each of the table's `columns` that is sure to be stored as it is. */
export async function* stagedRows(
  objects: ObjectStore,
  parts: Part[],
  columns: TargetColumn[],
  key: string[],
): AsyncIterable<Cells[]> {
  const keyChecks = columns.map((column) => (key.includes(column.name) ? keyCheck(column) : undefined));
  for (const part of parts) {
    const readers = columns.map((column, index) => cellReader(part, column, keyChecks[index]));
    for await (const lines of linesOf(await objects.upload(part.object, part.size).open())) {
      yield lines.map(cellsOf).map((cells) => readers.map((read) => read(cells)));
    }
  }
}

/** Rows are staged as lists, and rejected rows as objects. */
function cellsOf(line: string): Cells {
  if (line[0] === '[' && !line.includes('\\')) return unescapedCells(line);
  const row = JSON.parse(line) as Cells | Record<string, string | number | null>;
  if (Array.isArray(row)) return row;
  return Object.values(row).map((value) => (value === null ? null : String(value).replaceAll('\0', '\uFFFD')));
}

/** With nothing escaped, a list holds only `"text"` and `null`. Cutting it up is several times faster than parsing. */
function unescapedCells(list: string): Cells {
  const cells: Cells = [];
  for (let at = 1; at < list.length - 1; ) {
    const isNull = list[at] === 'n';
    const end = isNull ? at + 3 : list.indexOf('"', at + 1);
    if (end < 0) return JSON.parse(list) as Cells;
    cells.push(isNull ? null : list.slice(at + 1, end));
    at = end + 2;
  }
  return cells;
}

type KeyCheck = (text: string | null) => void;

const LEADING_ZERO = /^\s*[-+]?0\d/;

/** A number column can't tell `007` from `7`, nor one that pads its values a key from the same without its spaces. */
function keyCheck({ name, type, capacity }: TargetColumn): KeyCheck {
  const length = capacity.kind === 'text' && capacity.padded ? capacity.length : undefined;
  const isNumber = capacity.kind === 'number' || capacity.kind === 'float';
  let [padded, short] = [false, false];
  return (text) => {
    if (text === null) throw new DataRefused(`a row has NULL in ${name}, which is part of the key`);
    if (isNumber && LEADING_ZERO.test(text)) {
      throw new DataRefused(
        `its key column ${name} is ${type}, which takes keys such as 007 and 7 for one. Make it text, or if they are one, declare ${name} as a number in the input's "columns"`,
      );
    }
    if (length === undefined) return;
    padded ||= text.endsWith(' ');
    short ||= [...text].length < length;
    if (padded && short)
      throw new DataRefused(`its key column ${name} is ${type}, which ignores spaces at the end. Make it a varchar`);
  };
}

/** What else than rounding or cutting a column would do to a value. */
const LOSSES: Partial<Record<Capacity['kind'], string>> = {
  'parsed-json': ', as it keeps only the last of repeated keys. Make it json or text',
  'rounding-json': ', as it rounds long numbers and keeps only the last of repeated keys. Make it LONGTEXT',
};

function cellReader(part: Part, target: TargetColumn, checkKey?: KeyCheck): (cells: Cells) => string | null {
  const source = named(part.columns, target.name);
  const index = source === undefined ? -1 : part.columns.indexOf(source);
  const fit = source && fitFor(source.type, target.capacity);
  return (cells) => {
    const text = cells[index] ?? null;
    checkKey?.(text);
    const fitted = text === null || fit === undefined ? text : fit(text);
    if (fitted !== undefined) return fitted;
    throw new DataRefused(
      `column ${target.name} is ${target.type}, which can't hold one of the ${source?.type} values exactly${LOSSES[target.capacity.kind] ?? ''}`,
    );
  };
}

/** Every staged line ends in a line feed. */
async function* linesOf(bytes: AsyncIterable<Uint8Array>): AsyncIterable<string[]> {
  const decoder = new StringDecoder('utf8');
  let rest = '';
  for await (const piece of bytes) {
    for (let at = 0; at < piece.length; at += PAGE_BYTES) {
      const lines = decoder.write(piece.subarray(at, at + PAGE_BYTES)).split('\n');
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? '';
      if (lines.length > 0) yield lines;
    }
  }
}
