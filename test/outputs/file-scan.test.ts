import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { openDuckDb } from '../../shared/formats/duckdb.ts';
import { copyStatement, extensionOf } from '../../shared/formats/write/copy-statement.ts';
import { fileScan } from '../../shared/outputs/files/file-scan.ts';
import { temporaryFolder } from '../support/surroundings.ts';

const files = ['csv', 'jsonl', 'parquet'].flatMap((format) =>
  ['none', 'gzip', 'zstd'].map((compression) => ({ format, compression })),
);

it.each(['a?', 'a[1]', 'a*', "a'$1", 'a.gz?b'])('reads back every kind of file in a folder named %s', async (name) => {
  const folder = join(temporaryFolder(), name);
  mkdirSync(folder);
  const db = await openDuckDb(folder);
  onTestFinished(() => db.close());
  for (const file of files) {
    const path = join(folder, file.compression + extensionOf(file));
    await db.run(copyStatement('SELECT 7 AS n', [{ name: 'n', type: 'integer' }], file), { path });
    expect(await db.all(`FROM ${fileScan(path)}`)).toEqual([[file.format === 'jsonl' ? '{"n":7}' : '7']]);
  }
});
