import { MOST_DIGITS_IN_64_BITS } from '../../../base/column-values.ts';
import { decimalSize, type PackedRows } from '../../../base/columns.ts';
import { type CellPacker, type ColumnCells, packBytes, RowGroup } from '../../../base/row-group.ts';
import type { SqlField } from '../sql-system.ts';
import { packFloats, packNumbers, packTexts, packTimes } from './cell-packers.ts';
import type { ZeroDates } from './cells.ts';
import { cellSql } from './dialect.ts';
import { CellCursor } from './row-packets.ts';
import type { MysqlSession } from './session.ts';

/** Reads rows without making a string of any cell. Numbers and times are packed, so DuckDB needn't parse them. */
export function packedRows(
  session: MysqlSession,
  fields: SqlField[],
  from: string,
  zeroDates: ZeroDates,
): AsyncIterable<PackedRows> {
  const group = new RowGroup(fields.length);
  const packers = fields.map((field, place): CellPacker => {
    const pack = packerOf(field);
    (group.columns[place] as ColumnCells).values.isText = pack === packTexts || pack === packFloats;
    return (cells) => pack(cells, field, zeroDates);
  });
  const runs = session.stream(`SELECT ${fields.map(selected).join(', ')} ${from}`);
  return group.packAll(runs, { packers, findCells: (run, most) => findCells(group, run, most) });
}

function packerOf({ type, kind, nativeType }: SqlField): typeof packTimes {
  const { whole, places } = decimalSize(type);
  if (type === 'binary') return packBytes;
  if (nativeType === 'float') return packFloats;
  if (kind === 'date-time') return packTimes;
  const fits = type === 'integer' || (type.startsWith('decimal') && whole + places <= MOST_DIGITS_IN_64_BITS);
  return fits ? packNumbers : packTexts;
}

/** The server sends a bare column soonest. Adding zero turns bits into a number. */
function selected(field: SqlField): string {
  if (packerOf(field) !== packNumbers) return cellSql(field);
  return field.nativeType.startsWith('bit') ? `${field.sql} + 0` : field.sql;
}

function findCells(group: RowGroup, run: Buffer, most: number): number {
  const { columns } = group;
  const cell = new CellCursor(run);
  for (; group.count < most && cell.nextRow(); group.count++) {
    for (let place = 0; place < columns.length; place++) {
      const cells = columns[place] as ColumnCells;
      if (cell.nextCell()) cells.add(group.count, cell.start, cell.end);
      else cells.values.setNull(group.count);
    }
  }
  return cell.end;
}
