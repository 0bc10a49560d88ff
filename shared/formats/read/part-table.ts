import { writeFileSync } from 'node:fs';
import type { Column } from '../../base/columns.ts';
import { type CsvTable, FILE_LINEAGE, type Table } from '../table.ts';
import { csvQuery } from '../write/csv-query.ts';
import { keepFirstMark } from '../write/first-mark.ts';
import { scratchPath } from './content.ts';

export interface PartShape {
  columns: Column[];
  /** Whether each row ends with its file and line. */
  lineage: boolean;
  untyped?: string[];
  spelled?: string[];
  longestRow?: number;
}

export function quoteCell(text: string): string {
  return `"${text.includes('"') ? text.replaceAll('"', '""') : text}"`;
}

/** Stores rows that are spelled as a `CsvTable` asks. */
export function writePart(scratch: string, rows: Buffer | string, shape: PartShape): Table {
  const path = scratchPath(scratch, 'csv');
  writeFileSync(path, rows);
  return partTable(path, Buffer.byteLength(rows), shape);
}

/** The same for rows that are stored already. */
export function partTable(path: string, size: number, shape: PartShape): Table {
  keepFirstMark(path);
  const { columns, lineage, untyped = [], spelled = [], longestRow } = shape;
  const table: CsvTable = { kind: 'csv', path, columns, longestRow };
  if (!lineage && untyped.length === 0 && spelled.length === 0) return table;
  const query = (read: Column[]): string =>
    csvQuery({ ...table, columns: lineage ? [...read, ...FILE_LINEAGE] : read }, size);
  const asWritten = columns.map(({ name, type }): Column => ({ name, type: spelled.includes(name) ? 'text' : type }));
  const more = spelled.length === 0 ? {} : { spelled: { names: spelled, sql: query(asWritten) } };
  return { kind: 'query', sql: query(columns), files: [path], columns, lineage, untyped, ...more };
}
