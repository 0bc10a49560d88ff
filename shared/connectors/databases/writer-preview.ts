import type { TableName, TableWriter, TargetColumn } from './table-writer.ts';

interface PreviewSession {
  nameOf(table: TableName): string;
  /** SQL for a column's text. */
  textOf(column: TargetColumn): string;
  rows(sql: string): Promise<Record<string, unknown>[]>;
}

export function tablePreview({ nameOf, textOf, rows }: PreviewSession): TableWriter['preview'] {
  return async (table, columns, limit) => {
    const [counted] = await rows(`SELECT count(*) AS found FROM ${nameOf(table)}`);
    const texts = columns.map((column, index) => `${textOf(column)} AS c${index}`);
    const first = await rows(`SELECT ${texts.join(', ')} FROM ${nameOf(table)} LIMIT ${limit}`);
    const cells = first.map((row) => Object.values(row).map((cell) => (cell === null ? null : String(cell))));
    return { rows: Number(counted?.found), cells };
  };
}
