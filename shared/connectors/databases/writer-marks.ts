import { receiptsBeside, type TableName } from './table-writer.ts';

/** Who appends to a table. Marks are rows among its receipts, so they need no table of their own. */
export interface TableMarks {
  /** `place` tells the table from others in its schema. It and every mark hold only letters, digits and dashes. */
  marks(table: TableName, place: string): Promise<string[]>;
  addMark(table: TableName, place: string, mark: string): Promise<void>;
  removeMarks(table: TableName, place: string, marks: string[]): Promise<void>;
}

interface MarksSession {
  columns(table: TableName): Promise<unknown[]>;
  nameOf(table: TableName): string;
  literal(text: string): string;
  rows(sql: string): Promise<Record<string, unknown>[]>;
}

/** What a mark's row has in place of a batch's id. */
export function marksKey(place: string): string {
  return `writers-${place}`;
}

export function tableMarks({ columns, nameOf, literal, rows }: MarksSession): TableMarks {
  const receipts = (table: TableName): string => nameOf(receiptsBeside(table));
  const ofPlace = (table: TableName, place: string): string =>
    `FROM ${receipts(table)} WHERE batch_id = ${literal(marksKey(place))}`;
  return {
    async marks(table, place) {
      if ((await columns(receiptsBeside(table))).length === 0) return [];
      return (await rows(`SELECT output ${ofPlace(table, place)}`)).map(({ output }) => String(output));
    },
    async addMark(table, place, mark) {
      const values = [marksKey(place), mark, 'writer', table.name].map(literal);
      await rows(`INSERT INTO ${receipts(table)} (batch_id, output, status, table_name) VALUES (${values})`);
    },
    async removeMarks(table, place, marks) {
      if (marks.length > 0) await rows(`DELETE ${ofPlace(table, place)} AND output IN (${marks.map(literal)})`);
    },
  };
}
