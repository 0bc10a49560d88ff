import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { openBench } from './reading.ts';

const bench = await openBench();
afterAll(() => bench.close());

async function parquetOf(query) {
  const path = join(bench.scratch, 'made.parquet');
  await bench.duckDb.run(`COPY (${query}) TO '${path}'`);
  return readFile(path).finally(() => rm(path));
}
const fixture = (name) => readFile(new URL(`../fixtures/formats/${name}.parquet`, import.meta.url));

it('gives each column a type that holds it exactly', async () => {
  const columns = [
    ['18446744073709551615::UBIGINT', 'decimal(20,0)', '18446744073709551615'],
    ['-5::TINYINT', 'integer', '-5'],
    ['0.1::FLOAT', 'double', '0.1'],
    ['1.10::DECIMAL(38,2)', 'decimal(38,2)', '1.10'],
    ["'2026-01-05 10:00:00.123456'::TIMESTAMP_NS", 'timestamp', '2026-01-05 10:00:00.123456'],
    ["'2026-01-05 10:00:00.123456789'::TIMESTAMP_NS", 'text', '2026-01-05 10:00:00.123456789'],
    ["'2026-01-05 10:00:00+02'::TIMESTAMPTZ", 'timestamptz', '2026-01-05 08:00:00+00'],
    [
      "{n: [1234567890123456789012.10], s: 'NaN', d: 1.5::DOUBLE}",
      'json',
      '{"n":[1234567890123456789012.10],"s":"NaN","d":1.5}',
    ],
    ["['nan'::DOUBLE]", 'text', '[NaN]'],
    ["'\\xFF'::BLOB", 'binary', '\\xFF'],
    ['INTERVAL 2 DAY', 'text', '2 days'],
  ];
  const file = await parquetOf(`SELECT ${columns.map(([sql], at) => `${sql} AS "Col ""${at}"`)}`);
  const { rows, types, messages } = await bench.read({ 'no-extension': file }, { onDisk: true });
  expect(types).toEqual(Object.fromEntries(columns.map(([, type], at) => [`Col "${at}`, type])));
  expect(Object.values(rows[0])).toEqual(columns.map(([, , value]) => value));
  expect(messages).toMatchObject([
    { code: 'KEPT_AS_TEXT', text: expect.stringMatching(/5" has times.*8" has NaN.*text$/) },
  ]);
});

it('keeps the nanoseconds of old INT96 times', async () => {
  expect((await bench.read({ 'a.parquet': await fixture('int96') })).rows).toEqual([
    { a: '2026-01-01 00:00:00.123456789' },
  ]);
});

it('refuses a decimal that it would have to round', async () => {
  expect((await bench.refusal({ 'a.parquet': await fixture('wide-decimal') })).text).toContain('more than 38 digits');
});

it('joins files with the same columns, in order, and leaves out excluded ones', async () => {
  const two = await parquetOf("SELECT range AS id, 'x' AS cardNumber FROM range(2)");
  const files = { 'a.parquet': two, 'empty.parquet': await parquetOf('SELECT 1 AS z WHERE false'), "b'.parquet": two };
  const { rows, tables } = await bench.read(files, { lineage: true, exclude: ['card_number'] });
  expect(rows.map((row) => Object.values(row).join())).toEqual([
    '0,a.parquet,1',
    '1,a.parquet,2',
    "0,b'.parquet,1",
    "1,b'.parquet,2",
  ]);
  expect(tables).toHaveLength(1);
});

it('checks a value that is declared as another type', async () => {
  const file = {
    'a.parquet': await parquetOf(
      "FROM (VALUES (1.234, '', '13/01/2026'), (NULL, NULL, NULL), (2.5, 'x', 'soon')) t(n, note, day)",
    ),
  };
  const { rows, rejected } = await bench.read(file, { columns: { n: 'double', day: 'date' }, onBadRow: 'reject' });
  expect(rows).toEqual([
    { n: '1.234', note: '', day: '2026-01-13' },
    { n: null, note: null, day: null },
  ]);
  expect(rejected).toMatchObject([{ line: 3 }]);
  expect(await bench.refusal(file, { columns: { n: 'integer' } })).toMatchObject({ line: 1, column: 1 });
  expect((await bench.refusal(file, { columns: { gone: 'integer' } })).text).toContain('"gone"');
});

it('finds damage before it hands a file on', async () => {
  const good = await parquetOf('SELECT md5(range::VARCHAR) AS a FROM range(500)');
  const files = {
    'cut.parquet': good.subarray(0, 900),
    'good.parquet': good,
    'torn.parquet': Buffer.from(good).fill(0xff, 4, 400),
    'text.parquet': 'a,b',
  };
  const { rows, badFiles } = await bench.read(files, { onBadFile: 'skip' });
  expect([rows.length, badFiles.map(({ path }) => path)]).toEqual([
    500,
    ['cut.parquet', 'torn.parquet', 'text.parquet'],
  ]);
  expect(await bench.leftovers()).toEqual([]);
});

it('keeps lists and structs whose items have no type', async () => {
  const { rows, tables } = await bench.read({ 'a.parquet': await fixture('list-of-null') });
  expect(rows.map(({ tags }) => tags)).toEqual(['[]', '[]', null, '[null]']);
  expect(rows[0]).toMatchObject({ s: '{"a":1,"b":null}', NULL: '{"NULL":1}' });
  expect(tables[0].untyped).toEqual(['none']);
});

it('keeps INT96 times that are far off, or inside a list', async () => {
  const { rows } = await bench.read({
    'a.parquet': await fixture('int96-far'),
    'b.parquet': await fixture('int96-nested'),
  });
  expect(rows.map(({ a }) => a)).toEqual([
    '9999-12-31 03:00:00',
    '2024-01-01 20:34:56.123456',
    null,
    '0001-01-01 00:00:00',
    '["2024-01-01 20:34:56.123456789"]',
  ]);
});

it.each([
  ['split-decimal', 'BYTE_STREAM_SPLIT'],
  ['map-no-values', 'keys and no values'],
  ['int96-spark', 'INT96'],
  ['int96-mixed', 'INT96'],
  ['not-utf8', 'not valid UTF-8'],
  ['many-long', 'unpacks to more than the limit of 512 MB'],
  ['many-long-lists', 'too large to hold in memory'],
  ['one-long', 'line 1: the row is longer than the limit of 16 MB'],
])('gives the true reason why %s is not read, and reads the next file', async (name, reason) => {
  const files = { 'a.parquet': await fixture(name), 'b.parquet': await parquetOf('SELECT 7 AS id') };
  const { rows, badFiles } = await bench.read(files, { onBadFile: 'skip' });
  expect([rows, badFiles]).toMatchObject([[{ id: '7' }], [{ message: { text: expect.stringContaining(reason) } }]]);
});

it.each([
  ['split-decimal', 'd', 2],
  ['int96-mixed', 'b', 1],
  ['many-long', 'v', 2000],
  ['one-long', 'v', 1],
])('reads %s once the column at fault is excluded', async (name, column, count) => {
  expect((await bench.read({ 'a.parquet': await fixture(name) }, { exclude: [column] })).rows).toHaveLength(count);
});

it('counts the text inside lists, structs and maps towards the length of a row', async () => {
  const value = `[{'a, (b"': 1.5, 'order': MAP {'k': [repeat('x', range * 9000000), repeat('y', range * 9000000)]}}]`;
  const file = await parquetOf(`SELECT ${value} AS v FROM range(2)`);
  expect(await bench.refusal({ 'a.parquet': file })).toMatchObject({ line: 2, text: expect.stringContaining('16 MB') });
});

it('hands on long rows a few at a time, each once and in order', async () => {
  const file = await parquetOf("SELECT 100 - range AS file_row_number, [repeat('x', 1000000)] AS v FROM range(40)");
  const { rows, tables, types } = await bench.read({ 'a.parquet': file }, { lineage: true });
  expect(rows.map((row) => [row.file_row_number, row._line, row.v.length])).toEqual(
    Array.from({ length: 40 }, (_, at) => [`${100 - at}`, `${at + 1}`, 1_000_004]),
  );
  expect([tables.length, types]).toEqual([2, { file_row_number: 'integer', v: 'json' }]);
  expect(await bench.leftovers()).toEqual([]);
});

it('reads a long row that is within the limit, with the types of its columns', async () => {
  const file = await parquetOf("SELECT repeat('x', 9000000)::BLOB AS v, ''::BLOB AS empty, NULL::BLOB AS none");
  const { rows, types } = await bench.read({ 'a.parquet': file });
  expect([types.v, { ...rows[0], v: rows[0].v.length }]).toEqual(['binary', { v: 9_000_000, empty: '', none: null }]);
});

it('leaves a column with no type so when another is declared', async () => {
  const { tables } = await bench.read({ 'a.parquet': await fixture('list-of-null') }, { columns: { tags: 'text' } });
  expect(tables[0].untyped).toEqual(['none']);
});
