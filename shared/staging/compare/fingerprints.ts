import { uniqBy } from 'es-toolkit';
import { quoteName } from '../../formats/duckdb-sql.ts';
import { CHANGE } from '../column-changes.ts';
import { named, plainColumn } from '../column-types.ts';
import type { Part } from '../staged.ts';
import { type CommonColumn, CommonRow, type Side } from './common-form.ts';
import { type Piece, type PieceRows, placeSql } from './pieces.ts';
import { LEAVES } from './trail-columns.ts';
import { rowsInAll, type StoredFile, type Workbench } from './workbench.ts';

/** What a row stands for in a comparison. */
export const ROLE = {
  /** The source gives it. */
  expected: 0,
  /** The source says that its key is to leave. */
  leaves: 1,
  /** The output may or may not have it, in any version. */
  excused: 2,
  held: 3,
  /** The output holds it as a note that its key was deleted. */
  deleted: 4,
} as const;

/** The columns that are compared. */
export interface FingerprintLayout {
  /** Those of the row's hash. With none, it is 0. */
  all: CommonColumn[];
  /** With none, the hash stands for the key. */
  key: CommonColumn[];
  order: CommonColumn[];
}

export interface FingerprintSource {
  pieces: Piece[];
  /** The number of the first piece. No two pieces of a comparison share one. */
  first: number;
  side: Side;
  /** SQL for a row's `ROLE`. */
  role(rows: PieceRows): string;
}

export const keyNames = ({ key }: FingerprintLayout): string[] =>
  key.length === 0 ? ['hash'] : key.map((_, index) => `k${index}`);
export const orderNames = ({ order }: FingerprintLayout): string[] => order.map((_, index) => `o${index}`);

/** SQL for a value that is larger in a later version. NULL comes first. */
export function versionSql(layout: FingerprintLayout): string {
  const parts = orderNames(layout).flatMap((name) => [`${name} IS NOT NULL`, name]);
  return parts.length === 0 ? '0' : `{${parts.map((part, index) => `v${index}: ${part}`)}}`;
}

export const sourceRole = (): string => `CASE WHEN "${LEAVES}" THEN ${ROLE.leaves} ELSE ${ROLE.expected} END`;

export function heldRole(isToldOfDeletes: boolean): FingerprintSource['role'] {
  return ({ columns }) =>
    isToldOfDeletes && named(columns, CHANGE)
      ? `CASE WHEN ${CHANGE}::VARCHAR = 'delete' THEN ${ROLE.deleted} ELSE ${ROLE.held} END`
      : `${ROLE.held}`;
}

/** Saves each row's `role`, `place`, `hash`, key and order, and `spread`, which is the same wherever the key is. */
export async function saveFingerprints(
  bench: Workbench,
  name: string,
  layout: FingerprintLayout,
  { pieces, first, side, role }: FingerprintSource,
): Promise<StoredFile[]> {
  function select(rows: PieceRows, piece: number, file: number): string {
    const row = new CommonRow(side, rows.columns);
    const values = [
      `(${role(rows)})::TINYINT AS role`,
      `${placeSql(piece, file)} AS place`,
      `${layout.all.length === 0 ? '0::UBIGINT' : row.hash(layout.all)} AS hash`,
      ...layout.key.map((column, index) => `${row.value(column)} AS k${index}`),
      ...layout.order.map((column, index) => `${row.value(column)} AS o${index}`),
    ];
    return `SELECT *, hash(${keyNames(layout)}) AS spread FROM (SELECT ${values.join(', ')} FROM (${rows.sql}))`;
  }
  const saved: StoredFile[] = [];
  for (const [index, piece] of pieces.entries()) {
    const save = (files: PieceRows[]): Promise<StoredFile[]> =>
      bench.save(files.map((rows, file) => select(rows, first + index, file)).join(' UNION ALL '), 'uncompressed');
    const files = await bench.once(`${name}: fingerprints ${first + index}`, () => piece.open(save));
    bench.options.advance?.(rowsInAll(files));
    saved.push(...files);
  }
  return saved;
}

/** The same for several sources, whose pieces are numbered in turn. */
export async function saveAllFingerprints(
  bench: Workbench,
  name: string,
  layout: FingerprintLayout,
  sources: Omit<FingerprintSource, 'first'>[],
): Promise<StoredFile[]> {
  const saved: StoredFile[] = [];
  let first = 0;
  for (const source of sources) {
    saved.push(...(await saveFingerprints(bench, name, layout, { ...source, first })));
    first += source.pieces.length;
  }
  return saved;
}

/** So many rows are grouped within DuckDB's memory. */
const BUCKET_ROWS = 1_000_000;

/** Gives `work` some fingerprints at a time, as a query, with all of a key's together. There are about `rows` of them. */
export async function inBuckets<T>(
  bench: Workbench,
  name: string,
  { sql, rows }: { sql: string; rows: number },
  work: (bucket: string) => Promise<T>,
): Promise<T[]> {
  const count = Math.ceil(rows / BUCKET_ROWS);
  const results: T[] = [];
  for (let bucket = 0; bucket < count; bucket++) {
    const chosen = count === 1 ? sql : `FROM (${sql}) WHERE (spread >> 32) % ${count} = ${bucket}`;
    results.push(await bench.once(`${name}: bucket ${bucket}`, () => work(chosen)));
  }
  return results;
}

/** The same for all the fingerprints in some files. */
export async function byKeys<T>(
  bench: Workbench,
  name: string,
  files: StoredFile[],
  work: (bucket: string) => Promise<T>,
): Promise<T[]> {
  if (files.length === 0) return [];
  return bench.once(name, () =>
    bench.withRows(files, (rows) => inBuckets(bench, name, { sql: `FROM ${rows}`, rows: rowsInAll(files) }, work)),
  );
}

/** Saves the key and order of some fingerprints, under their columns' names. */
export async function saveKeys(bench: Workbench, layout: FingerprintLayout, rows: string): Promise<Part[]> {
  const all = [...layout.key, ...layout.order];
  const names = [...keyNames(layout), ...orderNames(layout)];
  const columns = uniqBy(all, ({ name }) => name);
  const values = columns.map((column) => `${names[all.indexOf(column)]} AS ${quoteName(column.name)}`);
  const files = await bench.save(`SELECT ${values.join(', ')} FROM (${rows})`);
  return files.map((file) => ({ ...file, columns: columns.map(plainColumn) }));
}

/** SQL that is true unless the key has a NULL, and so names no row of a merge. */
export function hasWholeKey(layout: FingerprintLayout): string {
  return keyNames(layout)
    .map((name) => `${name} IS NOT NULL`)
    .join(' AND ');
}

/** SQL that is true where two fingerprints have one key, NULLs and all. */
export function sameKeySql(layout: FingerprintLayout, a: string, b: string): string {
  return keyNames(layout)
    .map((key) => `${a}.${key} IS NOT DISTINCT FROM ${b}.${key}`)
    .join(' AND ');
}
