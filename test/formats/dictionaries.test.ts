import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { openDuckDb } from '../../shared/formats/duckdb.ts';
import { quoteText } from '../../shared/formats/duckdb-sql.ts';
import { copyStatement } from '../../shared/formats/write/copy-statement.ts';
import { DictionaryWatch } from '../../shared/formats/write/dictionaries.ts';
import { temporaryFolder } from '../support/surroundings.ts';

/** Writes files of one column, each with so many different values. Gives each one's limit and encoding. */
async function written(...counts) {
  const folder = temporaryFolder();
  const db = await openDuckDb(folder);
  onTestFinished(() => db.close());
  const watch = new DictionaryWatch(db);
  const files = [];
  for (const [index, count] of counts.entries()) {
    const path = join(folder, `${index}.parquet`);
    await watch.writing(path, async (dictionaryLimit) => {
      const query = `SELECT n % ${count} AS n FROM range(122880) t(n)`;
      const file = { format: 'parquet', dictionaryLimit };
      const rows = await db.runBeside(copyStatement(query, [{ name: 'n', type: 'integer' }], file), { path });
      const [[encoding]] = await db.all(`SELECT encodings FROM parquet_metadata(${quoteText(path)})`);
      files.push(`${dictionaryLimit ?? 'usual'} ${encoding.includes('DICTIONARY') ? 'dictionary' : 'plain'}`);
      return { rows };
    });
  }
  return files;
}

it('keeps the dictionary of a column with few values, or with a middling number', async () => {
  expect(await written(50, 50)).toEqual(['usual dictionary', '4096 dictionary']);
  expect(await written(20_000, 20_000)).toEqual(['usual dictionary', 'usual dictionary']);
});

it('gives up sooner on a column with too many, and looks again after some files', async () => {
  const files = await written(100_000, ...Array(9).fill(20_000));
  expect(files).toEqual(['usual plain', ...Array(8).fill('4096 plain'), 'usual dictionary']);
});
