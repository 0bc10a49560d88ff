import { createReadStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import type { DuckDb } from '../../../formats/duckdb.ts';
import { DELETED_PATH, DELETED_POSITION, type WrittenFile, writeDataFile } from '../../../formats/iceberg/data-file.ts';
import type { ContentFile } from '../../../formats/iceberg/manifests.ts';
import type { Field } from '../../../formats/iceberg/metadata.ts';
import type { Partition } from '../../../formats/iceberg/partitions.ts';
import { sqlName } from '../../../formats/iceberg/types.ts';
import type { FileRows } from '../../../formats/write/copy-statement.ts';
import { DictionaryWatch } from '../../../formats/write/dictionaries.ts';
import { placeSql, writeEachPartition } from '../../../staging/partitions.ts';
import { scratchFile } from './live-rows.ts';
import type { IcebergTable } from './table.ts';

/** A file in the scratch folder. */
export interface LocalFile extends WrittenFile {
  path: string;
  partition: Partition;
}

/** How rows are to be written. */
export interface FileLayout {
  fields: Field[];
  /** SQL for each partition value. */
  partitions: string[];
  key: Field[];
}

/**
 * Writes a file for each partition of a query's rows, which are named by `sqlName`. Files can't keep an order between
 * partitions, so there only the last row with each key is written.
 */
export async function writePartitioned(
  writer: Pick<IcebergTable, 'context' | 'output'>,
  db: DuckDb,
  sql: string,
  { fields, partitions, key }: FileLayout,
  dictionaries = new DictionaryWatch(db),
): Promise<{ files: LocalFile[]; superseded: number }> {
  async function write(rows: FileRows, partition: Partition): Promise<LocalFile[]> {
    const path = scratchFile(writer);
    const { compression } = writer.output;
    const fill = (dictionaryLimit?: number): Promise<WrittenFile> =>
      writeDataFile(db, rows, fields, path, { compression, dictionaryLimit });
    const written = await dictionaries.writing(path, fill, rows.count);
    if (written.rows === 0) await rm(path);
    return written.rows === 0 ? [] : [{ ...written, path, partition }];
  }
  if (partitions.length === 0) return { files: await write({ sql }, []), superseded: 0 };

  const rows = {
    node: writer.output.name,
    id: writer.context.randomId(),
    sql,
    by: partitions.map((value) => placeSql(value, 'text')),
    columns: fields.map(sqlName),
    key: key.map(sqlName),
  };
  const { written, superseded } = await writeEachPartition(db, rows, write);
  return { files: written, superseded };
}

/** Moves a file into the table's folder. `time` goes into its name. */
export async function storeFile(
  { folder }: IcebergTable,
  { path, ...written }: LocalFile,
  { content, specId, time }: Pick<ContentFile, 'content' | 'specId'> & { time: number },
): Promise<ContentFile> {
  const name = `data/${content === 'data' ? '' : 'deletes-'}${folder.newId(time)}.parquet`;
  const address = await folder.write(name, {
    size: written.size,
    localPath: path,
    open: async () => createReadStream(path),
  });
  await rm(path);
  return { ...written, content, specId, address };
}

/** Stores a query's rows as one file in the partition of `beside`. None if there are no rows. */
export async function storeRows(
  table: IcebergTable,
  sql: string,
  fields: Field[],
  { specId, partition }: ContentFile,
  time: number,
): Promise<ContentFile[]> {
  const content = fields.includes(DELETED_PATH) ? 'deletes' : 'data';
  const { files } = await writePartitioned(table, await table.db(), sql, { fields, partitions: [], key: [] });
  return Promise.all(files.map((file) => storeFile(table, { ...file, partition }, { content, specId, time })));
}

/** The same for position deletes, given as `address` and `pos`. */
export function storeDeletes(
  table: IcebergTable,
  sql: string,
  beside: ContentFile,
  time: number,
): Promise<ContentFile[]> {
  const sorted = `SELECT address AS ${sqlName(DELETED_PATH)}, pos AS ${sqlName(DELETED_POSITION)} FROM (${sql}) ORDER BY ALL`;
  return storeRows(table, sorted, [DELETED_PATH, DELETED_POSITION], beside, time);
}
