import { ownMark, type TableName, type TargetColumn } from '../table-writer.ts';
import { quote } from './writer-load.ts';
import { capacityOf, madeFor } from './writer-types.ts';

/** MySQL's name for the collation that tells every two texts apart, and MariaDB's. */
export const EXACT_COLLATIONS = ['utf8mb4_0900_bin', 'utf8mb4_nopad_bin'];

export const TABLE_COMMENT = `SELECT table_comment AS comment FROM information_schema.tables
  WHERE table_schema = coalesce(?, database()) AND table_name = ?`;

export type NamedRow = Record<string, string | null>;

export function isGenerated({ Extra }: NamedRow): boolean {
  return /(VIRTUAL|STORED) GENERATED/.test(`${Extra}`);
}

/** `row` is from SHOW FULL COLUMNS, and `definition` from SHOW CREATE TABLE. */
export function targetColumn(table: TableName, row: NamedRow, comment: unknown, definition: string): TargetColumn {
  const [name, type] = [`${row.Field}`, `${row.Type}`];
  // Widening defines a column anew, which would undo what a person has added to it.
  const untouched = row.Default === null && row.Extra === '';
  const line = definition.split('\n').find((each) => each.startsWith(`  ${quote(name)} `)) ?? '';
  return {
    name,
    type,
    capacity: capacityOf(type),
    madeFor: comment === ownMark(table) && untouched ? madeFor(type) : undefined,
    loose: row.Collation !== null && !EXACT_COLLATIONS.includes(`${row.Collation}`),
    generated: / GENERATED ALWAYS AS (\(.*\)) (VIRTUAL|STORED)/.exec(line)?.[1],
  };
}
