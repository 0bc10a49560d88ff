import { appendFileSync, chmodSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { hashOfBytes } from '../../shared/connectors/files/content-hash.ts';
import { openFolder } from '../../shared/connectors/files/folder/store.ts';
import { openDuckDb } from '../../shared/formats/duckdb.ts';
import { quoteText } from '../../shared/formats/duckdb-sql.ts';
import { openFileReader } from '../../shared/formats/read-files.ts';
import { inPlace } from '../../shared/inputs/files/in-place.ts';
import { temporaryFolder } from '../support/surroundings.ts';

const ROWS = 100_000;

/** A Parquet file of several megabytes, which is left where it is. */
async function leftInPlace(mode = 0o644) {
  const [folder, scratch] = [temporaryFolder(), temporaryFolder()];
  const location = join(folder, 'large.parquet');
  const writer = await openDuckDb(folder);
  await writer.run(`COPY (SELECT n, md5(n::text) AS text FROM range(${ROWS}) t(n)) TO ${quoteText(location)}`);
  await writer.close();
  chmodSync(location, mode);
  const store = await openFolder({ path: folder }, { name: 'inbox', directory: folder });
  const { file, readBy } = await inPlace(store, await store.stat('large.parquet'));
  const tables = [];
  const settings = { columns: {}, onBadRow: 'fail' };
  const take = async (table) => void tables.push(table);
  const reader = await openFileReader({ settings, exclude: [], onBadFile: 'skip', scratch, take });
  onTestFinished(() => reader.close());
  return { location, scratch, file, reader, tables, read: (given = file) => readBy(reader.add(given)) };
}

it.each([
  ['the system', (file) => file],
  ['its chunks, if the system cannot', (file) => ({ ...file, copyTo: () => Promise.reject(new Error('no')) })],
])('copies a large Parquet file by %s, and gives the hash of its bytes', async (_, changed) => {
  const { location, file, reader, tables, read } = await leftInPlace();
  const bytes = readFileSync(location);
  expect(await read(changed(file))).toBe(hashOfBytes(bytes));
  expect((await reader.finish()).badFiles).toEqual([]);
  expect(tables.flatMap(({ files }) => files).map((path) => readFileSync(path).equals(bytes))).toEqual([true]);
});

it.each([
  ['grows', (location) => appendFileSync(location, 'more')],
  ['is deleted', (location) => rmSync(location)],
])('starts again, and skips nothing as bad, if the file %s just before it is copied', async (_, change) => {
  const { location, scratch, file, tables, read } = await leftInPlace();
  const copyTo = (path) => {
    change(location);
    return file.copyTo(path);
  };
  await expect(read({ ...file, copyTo })).rejects.toMatchObject({ code: 'FILE_CHANGED' });
  expect([tables, readdirSync(scratch)]).toEqual([[], []]);
});

it("gives the copy a mode of its own, since the file's may not suit its new owner", async () => {
  const { scratch, file } = await leftInPlace(0o444);
  await file.copyTo(join(scratch, 'copy'));
  expect(statSync(join(scratch, 'copy')).mode & 0o777).toBe(0o600);
});
