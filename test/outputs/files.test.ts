import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { openFileReader } from '../../shared/formats/read-files.ts';
import { loadFiles } from '../../shared/inputs/files/load-files.ts';
import { checkOutput, deliver } from '../../shared/outputs/deliveries.ts';
import { locateOutput } from '../../shared/outputs/kinds.ts';
import { needsOf } from '../../shared/outputs/needs.ts';
import { project, rowsOf } from './support.ts';

const ids = (...values) => [rowsOf({ id: 'integer' }, ...values.map((id) => [String(id)]))];

it('replaces only its own files', async () => {
  const lake = project({ out: { mode: 'replace' } });
  await lake.run(ids(1));
  for (const name of ['_SUCCESS', 'notes.txt']) writeFileSync(join(lake.out, name), '');
  expect((await lake.run([])).codes).toEqual(['FOREIGN_FILES']);
  expect(lake.files()).toEqual(['_SUCCESS', 'notes.txt']);
});

it("replaces only a session's earlier files", async () => {
  const lake = project({ out: {} });
  const { deliveries } = await lake.run(ids(1));
  await lake.run(ids(2));
  await lake.run(ids(3), { replaces: deliveries });
  expect(lake.records()).toEqual([{ id: 2 }, { id: 3 }]);
});

it('keeps each partition in one folder below the output, with its rows in order', async () => {
  const lake = project({ out: { partitionBy: { place: 'name', day: 'created::date' } } });
  const names = ['../../x', 'a=b%', null, '../../x'];
  await lake.run([
    rowsOf(
      { id: 'integer', name: 'text', created: 'timestamptz' },
      ...names.map((name, id) => [`${id}`, name, '2026-01-02 00:30:00+01']),
    ),
  ]);
  expect(lake.files().map(dirname)).toEqual(
    ['..%2F..%2Fx', '__HIVE_DEFAULT_PARTITION__', 'a%3Db%25'].map((value) => `place=${value}/day=2026-01-01`),
  );
  expect(lake.records().map(({ id }) => id)).toEqual([0, 3, 2, 1]);
  await expect(lake.seal([rowsOf({ name: 'text', created: 'date' }, ['x'.repeat(300), null])])).rejects.toMatchObject({
    code: 'BAD_PARTITION',
  });
});

it('pauses when time is up, and carries on from there', async () => {
  const lake = project({ out: { mode: 'replace', partitionBy: { n: 'id' } } });
  const some = (from, length) => ids(...Array.from({ length }, (_, index) => from + index));
  await lake.run(some(10, 10));
  const { context, deliveries } = await lake.seal(some(20, 40), { context: lake.batch({ outOfTime: () => true }) });
  const statuses = [];
  for (let resume = 0; resume !== undefined; ) {
    const outcome = await deliver(context, deliveries[0], { first: true, resume });
    statuses.push(outcome.status);
    resume = outcome.resume;
  }
  expect(statuses).toEqual(['paused', 'paused', 'done']);
  expect(lake.records().map(({ id }) => [`${id}`])).toEqual(some(20, 40)[0].rows);
});

it('copies raw files unchanged, and never over an earlier one', async () => {
  const lake = project({ out: { format: 'raw' } });
  const drop = (text) =>
    lake.run([], {
      also: (stager) => stager.addRaw({ path: 'in/x/a.bin', size: 3, bytes: Buffer.from(text) }, 'x/a.bin'),
    });
  await drop('one');
  const { context } = await drop('two');
  expect(Object.fromEntries(lake.files().map((path) => [path, readFileSync(join(lake.out, path), 'utf8')]))).toEqual({
    'x/a.bin': 'one',
    [`x/a.${context.batchId}.bin`]: 'two',
  });
});

it('replaces a raw copy whose name is hidden, and keeps no second one', async () => {
  const lake = project({ out: { format: 'raw', mode: 'replace' } });
  for (const text of ['one', 'two']) {
    const file = { path: 'in/_SUCCESS', size: 3, bytes: Buffer.from(text) };
    await lake.run([], { also: (stager) => stager.addRaw(file, '_SUCCESS') });
  }
  expect(lake.files().map((path) => [path, readFileSync(join(lake.out, path), 'utf8')])).toEqual([['_SUCCESS', 'two']]);
});

it('puts rejected rows under _rejected', async () => {
  const lake = project({ out: { format: 'parquet' } });
  const row = { file: 'a.csv', line: 3, reason: 'too many cells', text: '2;Bay;Area;7' };
  const { context, messages } = await lake.run([], { also: (stager) => stager.reject([row]) });
  expect(messages).toMatchObject([
    { level: 'warning', code: 'ROWS_REJECTED', text: `1 row was rejected, and went to ${lake.out}/_rejected/` },
  ]);
  expect(lake.files().map(dirname)).toEqual(['_rejected']);
  expect(lake.records()).toEqual([{ ...row, batch_id: context.batchId }]);
});

it('says in a Test run how many rows would be rejected, and why the first would', async () => {
  const lake = project({ out: {} });
  const rows = [3, 4].map((line) => ({ file: 'a.csv', line, reason: `reason ${line}`, text: 'x' }));
  const { messages } = await lake.stage(lake.batch(), [], { test: true, also: (stager) => stager.reject(rows) });
  expect(messages).toMatchObject([
    { text: '2 rows would be rejected, starting at a.csv, line 3', hint: 'There, reason 3' },
  ]);
});

it.each([
  ['unnest([1, 2])', 'several values for one row'],
  ["(id || 'x')::date", 'In "partitionBy" of out'],
])('stops at the partition %s', async (n, words) => {
  await expect(project({ out: { partitionBy: { n } } }).seal(ids(1))).rejects.toThrow(words);
});

describe('loading files', () => {
  /** A `null` text is a file that can't be fetched. */
  function load(lake, files, { deferred = false, open = openFileReader } = {}) {
    const context = lake.batch();
    const input = { ...lake.pipeline.inputs.source, onBadFile: 'skip', read: { columns: {}, onBadRow: 'fail' } };
    const store = {
      close: async () => {},
      async *read({ path }) {
        if (files[path] === null) throw new Error('offline');
        yield Buffer.from(files[path]);
      },
    };
    const share = Object.entries(files).map(([path, text]) => ({ path, name: path, size: text?.length ?? 1 }));
    const tools = { scratch: context.scratch, openFileReader: open, advance() {}, outOfTime: () => false };
    const needs = needsOf(lake.pipeline, 'source');
    const reading = { ...context, input, needs, subject: { values: {} }, connectors: { files: async () => store } };
    return lake.run([], { context, also: (stager) => loadFiles(reading, { deferred }, share, { ...tools, stager }) });
  }

  it('makes no raw copy of a file that is skipped', async () => {
    const lake = project({ out: { format: 'raw' }, rows: { path: 'rows' } });
    await load(lake, { 'a.csv': 'id\n1', 'bad.csv': 'id\n"1' });
    expect(lake.files()).toEqual(['a.csv']);
  });

  it('replaces nothing while a file is too young to read', async () => {
    const lake = project({ out: { mode: 'replace' } });
    await load(lake, { 'a.csv': 'id\n1', 'b.csv': 'id\n2' });
    await expect(load(lake, { 'a.csv': 'id\n1' }, { deferred: true })).rejects.toThrow('minAge');
    expect(lake.records()).toEqual([{ id: '1' }, { id: '2' }]);
  });

  it('closes the reader when it gives up', async () => {
    const calls = [];
    const open = async () => ({ add: async () => calls.push('add'), close: async () => calls.push('close') });
    await expect(load(project({ out: {} }), { 'a.csv': 'id', 'b.csv': null }, { open })).rejects.toThrow('offline');
    expect(calls).toEqual(['add', 'close']);
  });
});

it('locates an output without connecting', async () => {
  const connections = {
    bucket: { type: 's3', bucket: 'acme', prefix: 'lake/' },
    hidden: { type: 's3', bucket: { secret: 'x' } },
  };
  const lake = project(
    { a: {}, b: { connection: 'bucket' }, c: { connection: 'hidden' }, d: { path: '${unknown}' } },
    { connections },
  );
  const locations = await Promise.all([...'abcd'].map((name) => locateOutput(lake.batch(), name)));
  expect(locations).toEqual([lake.out, 's3://acme/lake/out', 'hidden:out', 'd']);
});

it('checks that a folder is writable, and leaves nothing in it', async () => {
  const lake = project({ out: { path: 'out/deep' } });
  expect(await checkOutput(lake.batch(), lake.pipeline.outputs.out)).toEqual([]);
  expect(readdirSync(dirname(lake.out))).toEqual([]);
  rmSync(dirname(lake.out), { recursive: true });
  writeFileSync(dirname(lake.out), '');
  expect(await checkOutput(lake.batch(), lake.pipeline.outputs.out)).toMatchObject([{ level: 'error', node: 'out' }]);
});
