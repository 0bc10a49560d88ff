import { rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, it } from 'vitest';
import { prepareDeliveries } from '../../shared/outputs/deliveries.ts';
import { onlyNull, project, rowsOf } from './support.ts';

const one = (type, value) => [rowsOf({ a: type }, [value])];
const wide = [rowsOf({ b: 'text', A: 'integer' }, ['new', '2'])];

it('adds a new column, says so once, and gives it to later files', async () => {
  const lake = project({ out: { format: 'csv' } });
  const runs = [await lake.run(one('integer', '1')), await lake.run(wide), await lake.run(one('integer', '3'))];
  expect(runs.map(({ codes }) => codes)).toEqual([[], ['NEW_COLUMN'], []]);
  expect(lake.text()).toBe('a\n1\na,b\n2,new\na,b\n3,\n');
});

it('leaves out a new column under ignore', async () => {
  const lake = project({ out: { onNewColumn: 'ignore' } });
  await lake.run(one('integer', '1'));
  expect((await lake.run(wide)).codes).toEqual(['NEW_COLUMN']);
  expect(lake.records()).toEqual([{ a: 1 }, { a: 2 }]);
});

it('stops at a new column under fail, and learns columns only from a delivery', async () => {
  const lake = project({ out: { onNewColumn: 'fail' } });
  await lake.seal(wide);
  await lake.run(one('integer', '1'));
  await expect(lake.seal(wide)).rejects.toMatchObject({ code: 'NEW_COLUMN', details: { node: 'out' } });
});

it.each([
  ['text', 'A17', 'integer', '7', '"7"', ['COLUMN_TYPE_KEPT']],
  ['integer', '1', 'decimal(5,2)', '7.00', '7', []],
  ['integer', '1', 'text', '7', '7', []],
  ['decimal(5,2)', '1', 'double', '0.1', '0.10', []],
  ['timestamp', '2026-01-01 10:00:00', 'date', '2026-01-02', '"2026-01-02T00:00:00"', []],
  ['decimal(5,2)', '1', 'decimal(9,6)', '0.047210', '0.047210', ['COLUMN_WIDENED']],
  ['integer', '1', 'double', '1.75', '1.75', ['COLUMN_WIDENED']],
])('after %s %s, writes %s %s as %s', async (known, first, type, value, written, codes) => {
  const lake = project({ out: {} });
  await lake.run(one(known, first));
  expect((await lake.run(one(type, value))).codes).toEqual(codes);
  expect(lake.text().split('\n')[1]).toBe(`{"a":${written}}`);
});

it.each([
  ['integer', '1', 'text', '007'],
  ['double', '1.5', 'integer', '9007199254740993'],
  ['timestamp', '2026-01-01 10:00:00', 'timestamptz', '2026-01-01 10:00:00+01'],
])('after %s %s, stops at %s %s until the folder is emptied', async (known, first, type, value) => {
  const lake = project({ out: { format: 'parquet' } });
  await lake.run(one(known, first));
  await expect(lake.seal(one(type, value))).rejects.toMatchObject({
    code: 'COLUMN_TYPE_CHANGED',
    message: expect.stringContaining('Column a'),
  });
  rmSync(lake.out, { recursive: true });
  expect((await lake.run(one(type, value))).deliveries[0].columns).toEqual([{ name: 'a', type }]);
});

it("starts afresh when the connection's whole folder was removed", async () => {
  const lake = project({ out: {} });
  await lake.run(one('integer', '1'));
  rmSync(dirname(lake.out), { recursive: true });
  await lake.run(one('text', '007'));
  expect(lake.records()).toEqual([{ a: '007' }]);
});

it('lets types change under replace', async () => {
  const lake = project({ out: { mode: 'replace' } });
  await lake.run(one('integer', '1'));
  await lake.run(one('text', '007'));
  expect(lake.records()).toEqual([{ a: '007' }]);
});

it('finds one type for small tables that differ', async () => {
  const lake = project({ out: {} });
  const tables = [
    rowsOf({ a: 'integer', n: 'integer' }, ['123', '1']),
    rowsOf({ n: 'decimal(3,2)', a: 'text', c: 'date' }, ['1.75', '007', null]),
  ];
  await lake.run(tables);
  expect(lake.files()).toHaveLength(1);
  expect(lake.records()).toEqual([
    { a: '123', n: 1, c: null },
    { a: '007', n: 1.75, c: null },
  ]);
});

it('lets a column of NULLs take its type from other rows', async () => {
  const lake = project(
    { out: { from: 'some' } },
    { filters: { some: { where: 'a IS NULL OR a > 1', select: ['*'] } } },
  );
  await lake.run([onlyNull]);
  await lake.run([onlyNull, ...one('integer', '5'), onlyNull]);
  expect((await lake.run([onlyNull])).deliveries[0].columns).toEqual([{ name: 'a', type: 'integer' }]);
  expect(lake.records().map(({ a }) => a)).toEqual([null, null, 5, null, null]);
});

it('stops before delivery when two Loads disagree', async () => {
  const lake = project({ out: {} });
  const context = lake.batch();
  const staged = [await lake.stage(context, one('integer', '1')), await lake.stage(context, one('text', 'A17'))];
  await expect(prepareDeliveries(context, { staged, replaces: [] })).rejects.toMatchObject({
    code: 'COLUMN_TYPE_CHANGED',
  });
});

it('warns once when Parquet makes text of a column of NULLs', async () => {
  const lake = project({ out: { format: 'parquet' }, lines: { path: 'lines' } });
  expect((await lake.run([onlyNull])).messages).toMatchObject([{ code: 'TYPE_UNKNOWN', node: 'out' }]);
  expect((await lake.run([onlyNull])).codes).toEqual([]);
});

it('keeps each column in its place in catalogued CSV files, or stops', async () => {
  const lake = project({ out: { format: 'csv', lineage: true, catalog: { database: 'shop', table: 'orders' } } });
  await lake.run(one('integer', '1'));
  await lake.run(wide);
  lake.pipeline.inputs.source.exclude = ['a'];
  await lake.run([rowsOf({ b: 'text' }, ['last'])]);
  const lines = lake.text().trim().split('\n');
  expect([lines[2], lines[4]]).toEqual(Array(2).fill('a,_batch_id,_loaded_at,b'));
  expect(lines[5]).toMatch(/^,b3.*,last$/);
  const context = lake.batch();
  const staged = await Promise.all(['c', 'd'].map((name) => lake.stage(context, [rowsOf({ [name]: 'text' }, ['x'])])));
  await expect(prepareDeliveries(context, { staged, replaces: [] })).rejects.toMatchObject({
    code: 'CATALOG_CONFLICT',
  });
});
