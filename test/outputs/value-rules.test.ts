import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { openDuckDb } from '../../shared/formats/duckdb.ts';
import { codesIn, inbox, jsonl, messageIn, scenario } from '../support/scenario.ts';
import { command } from '../support/scenario-command.ts';
import { postgresShop, table } from '../support/scenario-postgres.ts';
import { needs } from '../support/servers/needs.ts';
import { project, rowsOf } from './support.ts';

function declaring(type) {
  const lake = project({ out: {} });
  Object.assign(lake.pipeline.inputs.source, { kind: 'rows', columns: { A: type } });
  return lake;
}

it.each([
  ['numeric', '1.5000', 'decimal(5,2)', '1.50'],
  ['numeric', '-0.05', 'decimal(2,2)', '-0.05'],
  ['numeric', '100.0', 'integer', '100'],
  ['numeric', '0.00001', 'double', '1e-05'],
  ['double', '0.1', 'decimal(5,2)', '0.10'],
  ['text', '007', 'integer', '7'],
  ['text', '2026-01-02 10:00:00+01', 'timestamptz', '"2026-01-02T09:00:00Z"'],
  ['text', '{"n":1.10}', 'json', '{"n":1.10}'],
  ['integer', '1', 'boolean', 'true'],
  ['integer', '1', 'text', '"1"'],
])("gives a database's %s %s the declared type %s", async (from, value, type, written) => {
  const lake = declaring(type);
  await lake.run([rowsOf({ a: from }, [value], [null])]);
  expect(lake.text()).toBe(`{"a":${written}}\n{"a":null}\n`);
});

it.each([
  ['numeric', '1.275', 'decimal(5,2)'],
  ['numeric', '0.001', 'decimal(5,2)'],
  ['numeric', '9.999', 'decimal(5,2)'],
  ['numeric', '1000', 'decimal(5,2)'],
  ['numeric', 'NaN', 'decimal(5,2)'],
  ['numeric', '9007199254740993', 'double'],
  ['decimal(5,2)', '1.75', 'integer'],
  ['text', '0x10', 'integer'],
  ['text', '2026-01-02 10:00:00+01', 'timestamp'],
  ['text', '{', 'json'],
  ['timestamp', '2026-01-02 10:00:00', 'date'],
  ['integer', '2', 'boolean'],
])("stops at a database's %s %s that is declared %s", async (from, value, type) => {
  await expect(declaring(type).run([rowsOf({ a: from }, [null], [value])])).rejects.toMatchObject({
    code: 'BAD_VALUE',
    message: expect.stringMatching(/row 2 .* column a /),
  });
});

it('compares numerics exactly or not at all', async () => {
  const long = `1.${'0'.repeat(40)}1`;
  const passing = async (where, ...values) => {
    const lake = project({ out: { from: 'some' } }, { filters: { some: { where } } });
    await lake.run([rowsOf({ n: 'numeric' }, ...values.map((value) => [value]))]);
    return lake.text();
  };
  expect(await passing('n > 1', `1.5${'0'.repeat(40)}`, '1')).toMatch(/^{"n":1.50+}\n$/);
  expect(await passing('n < 1', 'NaN', '0.5')).toBe('{"n":0.5}\n');
  await expect(passing('n > 1', long)).rejects.toMatchObject({ code: 'BAD_VALUE' });
  expect(await passing('n IS NOT NULL AND n::double > 0', long)).toBe(`{"n":${long}}\n`);
});

it.each([
  { where: 'amount <> 0' },
  { where: 'trim(source.amount) NOT IN (0, 1.5)' },
  { where: 'amount IS DISTINCT FROM least' },
  { select: ["CASE amount WHEN 0 THEN 'free' END AS kind"] },
])('stops where %j would round text to compare it', async (filter) => {
  const lake = project({ out: { from: 'some' } }, { filters: { some: filter } });
  const amounts = (...texts) => [rowsOf({ amount: 'text', least: 'integer' }, ...texts.map((text) => [text, '0']))];
  await lake.run(amounts('0.00', '7.25', null));
  await expect(lake.run(amounts('0.04'))).rejects.toMatchObject({
    code: 'BAD_VALUE',
    message: expect.stringContaining('amount'),
  });
});

it('compares text that is cast to a decimal, and the elements of a list', async () => {
  const where = 'amount::decimal(9,2) <> 0 AND len(list_filter([1], lambda x: x = 1)) = 1';
  const lake = project({ out: { from: 'some' } }, { filters: { some: { where } } });
  await lake.run([rowsOf({ amount: 'text' }, ['0.04'], ['0'])]);
  expect(lake.records()).toEqual([{ amount: '0.04' }]);
});

it('takes a decimal that loses its declared size into text files', async () => {
  const lake = project({ out: {} });
  await lake.run([rowsOf({ a: 'decimal(5,2)' }, ['1.25'])]);
  expect((await lake.run([rowsOf({ a: 'numeric' }, ['1.5'])])).codes).toEqual([]);
  expect((await lake.run([rowsOf({ a: 'numeric' }, ['1.125'])])).codes).toEqual(['COLUMN_WIDENED']);
  expect((await lake.run([rowsOf({ a: 'numeric' }, ['1.125'])])).codes).toEqual([]);
  expect(lake.records().map(({ a }) => a)).toEqual([1.25, 1.5, 1.125, 1.125]);
});

it('says how to load the rejected rows of a file, and of a table with no bookmark', async () => {
  const app = await scenario({ inputs: { rows: inbox({ onBadRow: 'reject' }) }, outputs: { out: jsonl('out') } });
  app.put('a.csv', 'id\n1\n2,3\n');
  expect(messageIn(await app.load(), 'ROWS_REJECTED').hint).toContain('drop them in a file of their own');
  const lake = declaring('integer');
  lake.pipeline.inputs.source.onBadRow = 'reject';
  expect(messageIn(await lake.run([rowsOf({ a: 'text' }, ['1'], ['x'])]), 'ROWS_REJECTED').hint).toBe(
    'Each has its values and reason. To load them, correct them in the source, and run again.',
  );
});

needs('postgres')('with PostgreSQL', () => {
  const shop = postgresShop();
  const into = (more = {}) => ({ connection: 'shop', table: 'target', ...more });
  const ids = async () => (await shop.sql('select id::int from target order by 1')).map(({ id }) => id);

  it('names a numeric that Parquet holds as text, and writes a decimal once it is declared', async () => {
    const pipeline = (more) => ({
      inputs: { rows: { ...table({ column: 'id' }), ...more } },
      outputs: { out: { connection: 'lake', path: 'out' } },
    });
    const app = await shop.scenario('create table orders as select 1 as id, 1.5 as total', pipeline({}));
    expect(messageIn(await app.load(), 'NUMERIC_AS_TEXT').hint).toContain('columns: { total: "decimal(38,9)" }');
    await app.edit(pipeline({ columns: { total: 'decimal(38,9)' } }));
    await shop.sql('insert into orders values (2, 2.5)');
    expect(codesIn(await app.load())).toContain('COLUMN_TYPE_KEPT');
    rmSync(join(app.folder, 'lake/out'), { recursive: true });
    await shop.sql('insert into orders values (3, 0.123456789), (4, 1.0000000001)');
    expect((await app.stopped('BAD_VALUE')).text).toContain('column total');
    await app.edit(pipeline({ columns: { total: 'decimal(38,9)' }, onBadRow: 'reject' }));
    expect(codesIn(await app.load())).toContain('ROWS_REJECTED');
    const db = await openDuckDb(app.folder);
    const read = await db.all(`SELECT sum(total) FROM '${app.folder}/lake/out/*.parquet'`).finally(() => db.close());
    expect(read).toEqual([['0.123456789']]);
    expect(Object.values(app.files('lake/out/_rejected')).join()).toContain('1.0000000001');
  });

  it('names a repair for a rejected row behind the bookmark, which loads it once it is corrected', async () => {
    const app = await shop.scenario("create table orders as select 1 as id, 'x' as n union all select 2, '7'", {
      inputs: { rows: { ...table({ column: 'id' }), columns: { n: 'integer' }, onBadRow: 'reject' } },
      outputs: { out: jsonl('out') },
    });
    const { hint } = messageIn(await app.load(), 'ROWS_REJECTED');
    expect(hint).toMatch(/correct them in the source.*"dogear verify --repair"/);
    await shop.sql("update orders set n = '3' where id = 1");
    await command(app, 'dogear verify load --repair');
    expect(app.ids().toSorted()).toEqual([1, 2]);
  });

  it.each(['xmin', 'я'.repeat(41)])('stops before sealing at a column named %s, and loads it renamed', async (name) => {
    const pipeline = { inputs: { rows: inbox() }, outputs: { files: jsonl('out', { from: 'rows' }) } };
    const app = await shop.scenario('select', { ...pipeline, outputs: { ...pipeline.outputs, out: into() } });
    app.put('a.csv', `id,${name}\n1,5\n`);
    const { hint } = await app.stopped('BAD_COLUMN_NAME');
    expect(await shop.sql("select from pg_tables where schemaname = 'public'")).toEqual([]);
    const filters = { renamed: { from: 'rows', select: [/\['(.*)'\]/.exec(hint)[1]] } };
    await app.edit({ ...pipeline, filters, outputs: { ...pipeline.outputs, out: into({ from: 'renamed' }) } });
    await app.load();
    expect((await shop.sql('select * from target')).map(Object.values)).toEqual([['1', '5']]);
  });

  it.each([
    ['text', '"a\\u0000b"', '"\\\\u0000"'],
    ['JSON', '{"k":"\\u0000"}', '{"k":"\\\\u0000"}'],
  ])('names the column and row of a NUL in %s, or rejects the row for that output alone', async (_, bad, good) => {
    const pipeline = (more) => ({ inputs: { rows: inbox(more) }, outputs: { out: into(), files: jsonl('out') } });
    const app = await shop.scenario('select', pipeline({}));
    app.put('a.jsonl', `{"id":1,"note":${good}}\n{"id":2,"note":${bad}}\n{"id":3}\n`);
    expect((await app.stopped('BAD_VALUE')).text).toMatch(/row 2 .*column note has a NUL/);
    await app.edit(pipeline({ onBadRow: 'reject' }));
    await app.load();
    expect([await ids(), app.ids()]).toEqual([
      [1, 3],
      [1, 2, 3],
    ]);
    expect(await shop.sql('select file, line::int, text from target_rejected')).toEqual([
      { file: 'a.jsonl', line: 2, text: expect.stringContaining('u0000') },
    ]);
  });

  it('takes a NUL into columns that hold one, and once a filter has removed it', async () => {
    const pipeline = { inputs: { rows: inbox() }, outputs: { out: into() } };
    const app = await shop.scenario('create table target (id int, raw bytea, doc json, note text)', pipeline);
    app.put('a.jsonl', '{"id":1,"raw":"\\u0000","doc":["\\u0000"],"note":"a\\u0000"}\n');
    const { hint } = await app.stopped('BAD_VALUE');
    const filters = { clean: { from: 'rows', select: [/"(\* REPLACE.*\))"/.exec(hint)[1]] } };
    await app.edit({ ...pipeline, filters, outputs: { out: into({ from: 'clean' }) } });
    await app.load();
    expect(await shop.sql('select raw::text, doc::text, note from target')).toEqual([
      { raw: '\\x00', doc: '["\\u0000"]', note: 'a' },
    ]);
  });
});
