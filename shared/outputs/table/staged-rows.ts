import { type Capacity, type Cells, DataRefused, type TargetColumn } from '../../connectors/databases/table-writer.ts';
import { linesOf } from '../../formats/text-lines.ts';
import { named } from '../../staging/column-types.ts';
import type { Part } from '../../staging/staged.ts';
import type { ObjectStore } from '../../state/stores/object-store.ts';
import { fitFor, numberIn } from './fit-value.ts';

/** The parts' rows in order, with a cell for each of the table's `columns` that is sure to be stored as it is. */
export async function* stagedRows(
  objects: ObjectStore,
  parts: Part[],
  columns: TargetColumn[],
  key: string[],
): AsyncIterable<Cells[]> {
  const keyChecks = columns.map((column) => (key.includes(column.name) ? keyCheck(column) : undefined));
  for (const part of parts) {
    const readers = columns.map((column, index) => cellReader<never>(part, column, keyChecks[index]));
    const rowOf = (line: string): Cells => {
      const cells = cellsOf(line);
      return readers.map((read) => read(cells));
    };
    for await (const lines of linesOf(await objects.upload(part.object, part.size).open())) {
      yield lines.map(rowOf);
    }
  }
}

/** The same for rows that are to be removed. One that the table could never have held is left out. */
export async function* rowsToRemove(
  objects: ObjectStore,
  parts: Part[],
  columns: TargetColumn[],
): AsyncIterable<Cells[]> {
  for (const part of parts) {
    const readers = columns.map((column) => cellReader(part, column, undefined, () => undefined));
    for await (const lines of linesOf(await objects.upload(part.object, part.size).open())) {
      const rows = lines.map(cellsOf).map((cells) => readers.map((read) => read(cells)));
      yield rows.filter((row): row is Cells =>
        row.every((text, index) => mayHold(columns[index] as TargetColumn, text)),
      );
    }
  }
}

const INTEGER_BITS: Record<string, number> = {
  tinyint: 8,
  smallint: 16,
  mediumint: 24,
  int: 32,
  integer: 32,
  bigint: 64,
};

/** Covers the types of keys, as rows that a filter left out may have anything there. */
function mayHold({ type, capacity }: TargetColumn, text: string | null | undefined): boolean {
  if (text == null) return text === null;
  if (type === 'uuid') return /^\{?([\da-f]{4}-?){8}\}?$/i.test(text);
  if (capacity.kind !== 'number') return true;
  const bits = INTEGER_BITS[/^\w+/.exec(type)?.[0] ?? ''];
  if (bits === undefined) return numberIn(text) !== undefined || /^(nan|-?infinity)$/i.test(text);
  if (!/^-?\d+$/.test(text)) return false;
  return (type.includes('unsigned') ? BigInt.asUintN : BigInt.asIntN)(bits, BigInt(text)) === BigInt(text);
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

function cellReader<Unfit = never>(
  part: Part,
  target: TargetColumn,
  checkKey?: KeyCheck,
  ifUnfit?: () => Unfit,
): (cells: Cells) => string | null | Unfit {
  const source = named(part.columns, target.name);
  const index = source === undefined ? -1 : part.columns.indexOf(source);
  const fit = source && fitFor(source.type, target.capacity);
  return (cells) => {
    const text = cells[index] ?? null;
    checkKey?.(text);
    const fitted = text === null || fit === undefined ? text : fit(text);
    if (fitted !== undefined) return fitted;
    if (ifUnfit !== undefined) return ifUnfit();
    throw new DataRefused(
      `column ${target.name} is ${target.type}, which can't hold one of the ${source?.type} values exactly${LOSSES[target.capacity.kind] ?? ''}`,
    );
  };
}
