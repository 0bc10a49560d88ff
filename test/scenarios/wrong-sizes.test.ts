import { readFileSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { expect, it, onTestFinished, vi } from 'vitest';
import { openDuckDb } from '../../shared/formats/duckdb.ts';
import { csv, inbox, scenario } from '../support/scenario.ts';
import { startSftpGateway } from '../support/servers/sftp-gateway.ts';
import { temporaryFolder } from '../support/surroundings.ts';

// A mounted file system that gives the size 0 for every file of just this many bytes.
vi.mock('node:fs', async (original) => {
  const fs = await original();
  const shrinking =
    (describe) =>
    (...args) => {
      const stats = describe(...args);
      return stats?.size === 23n ? Object.assign(stats, { size: 0n }) : stats;
    };
  return { ...fs, statSync: shrinking(fs.statSync), fstatSync: shrinking(fs.fstatSync) };
});

// The system's copy of a file ends at the size that is given for it.
vi.mock('node:fs/promises', async (original) => {
  const fs = await original();
  async function copyFile(from, to, mode) {
    await fs.copyFile(from, to, mode);
    if (from.endsWith('short.parquet')) await fs.truncate(to, 1 << 20);
  }
  return { ...fs, copyFile: vi.fn(copyFile) };
});

const [zero, half, more, right] = [() => 0, (size) => size >> 1, (size) => size + 99, (size) => size];

it.each([
  ['as 0', zero, zero],
  ['as 0 in listings only', zero, right],
  ['too small', half, half],
  ['too large', more, more],
])('reads and moves whole files whose size an SFTP server gives %s', async (_, listed, described) => {
  const large = `id,note\n${[3, 4, 5].map((id) => `${id},${'x'.repeat(900_000)}\n`).join('')}`;
  const texts = { 'a.csv': csv(1, 22), 'b.csv': large };
  const files = new Map(Object.entries(texts).map(([name, text]) => [name, Buffer.from(text)]));
  const gateway = await startSftpGateway(files, { listed, described });
  onTestFinished(gateway.stop);
  const move = { type: 'move', from: 'rows', connection: 'inbox', destination: 'done', environments: ['staging'] };
  const app = await scenario(
    { inputs: { rows: { connection: 'gateway', bookmark: true } }, actions: { move } },
    { gateway: gateway.settings },
  );
  await app.load();
  expect(app.ids()).toEqual([1, 3, 4, 5, 22]);
  expect([files.size, app.files('inbox/done')]).toEqual([0, texts]);
});

it('reads a file to its end in a folder that gives its size as 0', async () => {
  const app = await scenario({ inputs: { rows: inbox() } });
  app.put('a.csv', csv(111_111_111, 222_222_222));
  await app.load();
  expect(app.ids()).toEqual([111_111_111, 222_222_222]);
});

it("reads all of a large Parquet file, though the system's copy of it is cut short", async () => {
  const folder = temporaryFolder();
  const db = await openDuckDb(folder);
  const notes = "(SELECT string_agg(md5(concat(id, '.', n))) FROM range(900) t(n))";
  await db.run(`COPY (SELECT id, ${notes} AS notes FROM range(100) t(id) ORDER BY id) TO $path (FORMAT parquet)`, {
    path: `${folder}/a`,
  });
  await db.close();
  const app = await scenario({ inputs: { rows: inbox() } });
  // Only a file that has settled is read where it is.
  app.put('short.parquet', readFileSync(`${folder}/a`), '2024-01-01');
  await app.load();
  expect(app.ids()).toEqual([...Array(100).keys()]);
  expect(copyFile.mock.calls.map(([from]) => from)).toContainEqual(expect.stringContaining('short.parquet'));
});
