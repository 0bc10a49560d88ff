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
  const { columns, lineage, untyped = [], longestRow } = shape;
  const table: CsvTable = { kind: 'csv', path, columns, longestRow };
  if (!lineage && untyped.length === 0) return table;
  const sql = csvQuery({ ...table, columns: lineage ? [...columns, ...FILE_LINEAGE] : columns }, size);
  return { kind: 'query', sql, files: [path], columns, lineage, untyped };
}
