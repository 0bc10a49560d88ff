import pg from 'pg';
import { viewOf } from '../../../base/bytes.ts';
import { decimalSize, type PackedRows } from '../../../base/columns.ts';
import { type ColumnValues, MOST_DIGITS_IN_64_BITS, RowGroup } from '../../../base/row-group.ts';
import type { SqlField } from '../sql-system.ts';
import { ColumnPacker, WIRE } from './column-packer.ts';
import { HEADER, messageEnd, PREAMBLE } from './copy-tap.ts';
import { cellSql } from './dialect.ts';
import type { PostgresSession } from './session.ts';

const { builtins } = pg.types;

/** For each column type, how its cells arrive, and the server's types that send them so. */
const WIRES: Record<string, [wire: number, ...types: number[]]> = {
  text: [WIRE.bytes, builtins.TEXT, builtins.VARCHAR, builtins.BPCHAR],
  binary: [WIRE.bytes, builtins.BYTEA],
  integer: [WIRE.integer, builtins.INT2, builtins.INT4, builtins.INT8],
  double: [WIRE.double, builtins.FLOAT8],
  boolean: [WIRE.boolean, builtins.BOOL],
  date: [WIRE.date, builtins.DATE],
  time: [WIRE.time, builtins.TIME],
  timestamp: [WIRE.timestamp, builtins.TIMESTAMP],
  timestamptz: [WIRE.timestamp, builtins.TIMESTAMPTZ],
};
const NO_MORE_ROWS = -1;

/**
 * Reads rows by binary COPY, which spares the server spelling them and DuckDB parsing them. A column of any other type
 * than those above, or whose type has changed since it was described, is spelled by the server after all.
 */
export function packedRows(session: PostgresSession, cells: SqlField[], from: string): AsyncIterable<PackedRows> {
  const group = new RowGroup(cells.length);
  let rows = new RowPacker(group, []);
  const messages = session.copyBinary(`SELECT ${cells.map(({ sql }) => sql).join(', ')} ${from}`, (found) => {
    const wires = cells.map((cell, place) => wireOf(cell, found[place] as pg.FieldDef));
    const packerOf = (cell: SqlField, place: number): ColumnPacker =>
      new ColumnPacker(cell, wires[place], group.columns[place] as ColumnValues);
    rows = new RowPacker(group, cells.map(packerOf));
    return `SELECT ${cells.map((cell, place) => (wires[place] === undefined ? textSql(cell) : cell.sql)).join(', ')} ${from}`;
  });
  return group.packAll(messages, (run, start) => rows.add(run, start));
}

function wireOf({ type }: SqlField, { dataTypeID, dataTypeModifier }: pg.FieldDef): number | undefined {
  if (type.startsWith('decimal')) {
    const { whole, places } = decimalSize(type);
    const isDeclaredSo = dataTypeID === builtins.NUMERIC && dataTypeModifier === ((whole + places) << 16) + places + 4;
    return isDeclaredSo && whole + places <= MOST_DIGITS_IN_64_BITS ? WIRE.decimal : undefined;
  }
  const [wire, ...types] = WIRES[type] ?? [];
  return types.includes(dataTypeID) ? wire : undefined;
}

/** The text that a CSV COPY gives. A cast would spell some types otherwise, and IS NULL looks inside a composite. */
function textSql(cell: SqlField): string {
  return `CASE WHEN num_nulls(${cell.sql}) = 0 THEN concat(${cellSql(cell)}) END`;
}

class RowPacker {
  readonly #group: RowGroup;
  readonly #columns: ColumnPacker[];
  #hasBegun = false;

  constructor(group: RowGroup, columns: ColumnPacker[]) {
    this.#group = group;
    this.#columns = columns;
  }

  /** Takes messages, a row each, from `start` until the group is full, and says where it stopped. */
  add(messages: Buffer, start: number): number {
    const group = this.#group;
    const view = viewOf(messages);
    let next = start;
    while (next < messages.length && group.count < group.mostRows) {
      let at = next + HEADER;
      next = messageEnd(messages, next);
      if (!this.#hasBegun) at += PREAMBLE + view.getInt32(at + PREAMBLE - 4);
      this.#hasBegun = true;
      const cells = at === next ? NO_MORE_ROWS : view.getInt16(at);
      if (cells === NO_MORE_ROWS) continue;
      if (cells !== this.#columns.length || this.#addCells(group.count++, view, at + 2) !== next) {
        throw new Error('a message of COPY is not one row');
      }
    }
    return next;
  }

  #addCells(row: number, view: DataView, start: number): number {
    const columns = this.#columns;
    let at = start;
    for (let place = 0; place < columns.length; place++) {
      const size = view.getInt32(at);
      at += 4;
      if (size < 0) continue;
      (columns[place] as ColumnPacker).add(row, view, at, size);
      at += size;
    }
    return at;
  }
}
