import pg from 'pg';
import { viewOf } from '../../../base/bytes.ts';
import { MOST_DIGITS_IN_64_BITS } from '../../../base/column-values.ts';
import { decimalSize, type PackedRows } from '../../../base/columns.ts';
import { type CellPacker, type ColumnCells, packBytes, type RowFormat, RowGroup } from '../../../base/row-group.ts';
import type { SqlField } from '../sql-system.ts';
import { packBooleans, packDates, packDecimals, packNumbers, packTimestamps } from './cell-packers.ts';
import { HEADER, messageEnd, PREAMBLE } from './copy-tap.ts';
import { cellSql } from './dialect.ts';
import type { PostgresSession } from './session.ts';

const { builtins } = pg.types;

type FieldPacker = (cells: ColumnCells, field: SqlField) => void;

/** For each column type, how its cells are packed, and the server's types that send them so. */
const PACKERS: Record<string, [FieldPacker, ...types: number[]]> = {
  text: [packBytes, builtins.TEXT, builtins.VARCHAR, builtins.BPCHAR],
  binary: [packBytes, builtins.BYTEA],
  integer: [packNumbers, builtins.INT2, builtins.INT4, builtins.INT8],
  double: [packNumbers, builtins.FLOAT8],
  boolean: [packBooleans, builtins.BOOL],
  date: [packDates, builtins.DATE],
  time: [packNumbers, builtins.TIME],
  timestamp: [packTimestamps, builtins.TIMESTAMP],
  timestamptz: [packTimestamps, builtins.TIMESTAMPTZ],
};
const NO_MORE_ROWS = -1;

/**
 * Reads rows by binary COPY, which spares the server spelling them and DuckDB parsing them. A column of any other type
 * than those above, or whose type has changed since it was described, is spelled by the server after all.
 */
export function packedRows(session: PostgresSession, fields: SqlField[], from: string): AsyncIterable<PackedRows> {
  const group = new RowGroup(fields.length);
  const format = new BinaryRows(group);
  const messages = session.copyBinary(`SELECT ${fields.map(({ sql }) => sql).join(', ')} ${from}`, (found) => {
    const selected = fields.map((field, place) => {
      const pack = packerOf(field, found[place] as pg.FieldDef);
      (group.columns[place] as ColumnCells).values.isText = pack === undefined;
      format.packers[place] = pack === undefined ? packBytes : (cells) => pack(cells, field);
      return pack === undefined ? textSql(field) : field.sql;
    });
    return `SELECT ${selected.join(', ')} ${from}`;
  });
  return group.packAll(messages, format);
}

function packerOf({ type }: SqlField, { dataTypeID, dataTypeModifier }: pg.FieldDef): FieldPacker | undefined {
  if (type.startsWith('decimal')) {
    const { whole, places } = decimalSize(type);
    const isDeclaredSo = dataTypeID === builtins.NUMERIC && dataTypeModifier === ((whole + places) << 16) + places + 4;
    return isDeclaredSo && whole + places <= MOST_DIGITS_IN_64_BITS ? packDecimals : undefined;
  }
  const [packer, ...types] = PACKERS[type] ?? [];
  return types.some((each) => each === dataTypeID) ? packer : undefined;
}

/** The text that a CSV COPY gives. A cast would spell some types otherwise, and IS NULL looks inside a composite. */
function textSql(cell: SqlField): string {
  return `CASE WHEN num_nulls(${cell.sql}) = 0 THEN concat(${cellSql(cell)}) END`;
}

/** Each message is a row. */
class BinaryRows implements RowFormat {
  readonly packers: CellPacker[] = [];
  readonly #group: RowGroup;
  #hasBegun = false;

  constructor(group: RowGroup) {
    this.#group = group;
  }

  findCells(messages: Buffer, most: number): number {
    const group = this.#group;
    const view = viewOf(messages);
    let next = 0;
    while (next < messages.length && group.count < most) {
      let at = next + HEADER;
      next = messageEnd(view, next);
      if (!this.#hasBegun) at += PREAMBLE + view.getInt32(at + PREAMBLE - 4);
      this.#hasBegun = true;
      const cells = at === next ? NO_MORE_ROWS : view.getInt16(at);
      if (cells === NO_MORE_ROWS) continue;
      if (cells !== group.columns.length || addCells(group.columns, group.count++, view, at + 2) !== next) {
        throw new Error('a message of COPY is not one row');
      }
    }
    return next;
  }
}

function addCells(columns: ColumnCells[], row: number, view: DataView, start: number): number {
  let at = start;
  for (let place = 0; place < columns.length; place++) {
    const cells = columns[place] as ColumnCells;
    const size = view.getInt32(at);
    at += 4;
    if (size < 0) cells.values.setNull(row);
    else {
      cells.add(row, at, at + size);
      at += size;
    }
  }
  return at;
}
