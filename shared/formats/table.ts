import type { Column } from '../base/columns.ts';

/** About how large the files of one table grow before the next is begun. Each table makes one output file. */
export const PART_BYTES = 32 << 20;
/** Smaller tables are gathered until they add up to a part. Larger ones are converted straight from their files. */
export const SMALL_TABLE = 8 << 20;
/** JSON records wait in memory until their types are known, so fewer of them are gathered. */
export const JSON_PART_BYTES = PART_BYTES / 2;

/** The columns that say where a row came from. */
export const FILE_LINEAGE: Column[] = [
  { name: '_file', type: 'text' },
  { name: '_line', type: 'integer' },
];

/** Rows in scratch files, on their way from an input to staging. Whoever takes a table deletes its files. */
export type Table = CsvTable | QueryTable;

/** UTF-8 with no header. NULL is an empty cell, empty text is `""`, and values are spelled as their type says. */
export interface CsvTable {
  kind: 'csv';
  path: string;
  columns: Column[];
  /** No row has more bytes than this, where that is known. */
  longestRow?: number;
}

/** A DuckDB SELECT that gives `columns`, in file and line order, then `_file` and `_line` if it has `lineage`. */
export interface QueryTable {
  kind: 'query';
  sql: string;
  files: string[];
  columns: Column[];
  lineage: boolean;
  /** Reading what follows it, if anything does, won't keep a core busy. */
  takesEveryCore?: boolean;
  /** Columns with no value to tell their type by. They take whatever type an output already has for them. */
  untyped?: string[];
  /** Columns whose inferred type respells numbers, as 7.0 for 7, and a query that gives those as they were written. */
  spelled?: { names: string[]; sql: string };
}
