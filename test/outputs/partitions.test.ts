import { groupBy, mapValues } from 'es-toolkit';
import { expect, it, onTestFinished } from 'vitest';
import { openDuckDb } from '../../shared/formats/duckdb.ts';
import { placeSql, quickestSql, writeEachPartition } from '../../shared/staging/partitions.ts';
import { temporaryFolder } from '../support/surroundings.ts';

const ROWS = 300_000;

/** The values of a partition's rows, as one text. */
async function listed(db, { sql, values }, value) {
  return (await db.reportBeside(`SELECT string_agg(${value}, ' ') AS found FROM (${sql})`, values)).found;
}

async function open() {
  const db = await openDuckDb(temporaryFolder(), { cores: 2 });
  onTestFinished(() => db.close());
  return db;
}

it.each([
  ['one after another', 'n // 6000', (n) => Math.floor(n / 6000)],
  ['a little among each other', 'n // 6000 + n % 3', (n) => Math.floor(n / 6000) + (n % 3)],
  ['wholly among each other', '(n * 7) % 50', (n) => (n * 7) % 50],
])("keeps each partition's rows in order when they lie %s", async (_, place, placeOf) => {
  const db = await open();
  // Its own column named rowid runs backwards.
  const sql = `SELECT n, -n AS "RowId" FROM range(${ROWS}) AS numbers(n)`;
  const rows = { node: 'out', id: 'x', sql, columns: ['"n"', '"RowId"'], by: [placeSql(`(${place})`, 'integer')] };
  const { written } = await writeEachPartition(db, rows, async (some, [value]) => [
    [value, await listed(db, some, `n || ',' || "RowId"`)],
  ]);
  const numbers = Array.from({ length: ROWS }, (_, n) => n);
  const expected = mapValues(groupBy(numbers, placeOf), (some) => some.map((n) => `${n},${-n}`).join(' '));
  expect(written).toEqual(Object.entries(expected));
  expect(await db.all("SELECT count(*), current_setting('threads') FROM duckdb_tables()")).toEqual([['0', '2']]);
});

it('tells NULL, empty text and odd characters apart, and keeps the last row of each key', async () => {
  const db = await open();
  const sql = `FROM (VALUES (1, NULL, 'x'), (2, '', 'x'), (3, 'a''' || chr(0), NULL), (4, NULL, 'x'), (5, '', 'x'),
    (6, 'a''' || chr(0), NULL), (7, NULL, 'y'), (2, NULL, 'x')) AS given(id, a, b)`;
  const rows = { node: 'out', id: 'x', sql, columns: ['"id"'], by: ['a', 'b'], key: ['"id"'] };
  const write = async (some, values) => [[...values, await listed(db, some, 'id')]];
  expect(await writeEachPartition(db, rows, write)).toEqual({
    superseded: 1,
    written: [
      ['', 'x', '5'],
      ["a'\0", null, '3 6'],
      [null, 'x', '1 4 2'],
      [null, 'y', '7'],
    ],
  });
});

it('tells values apart that their collation takes for equal', async () => {
  const db = await open();
  const sql = "SELECT id, k COLLATE NOCASE AS k FROM (VALUES (1, 'a'), (2, 'A'), (3, 'a')) AS given(id, k)";
  const rows = { node: 'out', id: 'x', sql, columns: ['"id"'], by: [placeSql('k', 'text')] };
  const write = async (some, values) => [`${values}: ${await listed(db, some, 'id')}`];
  expect((await writeEachPartition(db, rows, write)).written).toEqual(['A: 2', 'a: 1 3']);
});

it("gives an instant the same day with no calendar as DuckDB's cast does", async () => {
  const db = await open();
  const edges = [
    'infinity',
    '-infinity',
    '0044-03-15 (BC) 00:00:00+00',
    '1582-10-10 00:30:00+01',
    '294246-12-31 00:00:00+00',
  ];
  const instants = `SELECT unnest([NULL, '${edges.join("', '")}']::TIMESTAMPTZ[]) AS made
    UNION ALL SELECT make_timestamptz(day * 86400000000 + off) FROM range(-800000, 800000, 997) a(day), range(-1, 2) b(off)`;
  const quick = quickestSql('MADE :: date\n', [{ name: 'made', type: 'timestamptz' }]);
  expect(quick).toContain('epoch_us');
  expect(await db.all(`SELECT ${quick} FROM (${instants})`)).toEqual(
    await db.all(`SELECT made::date FROM (${instants})`),
  );
});

it.each([
  ['made::date', { type: 'text' }],
  ['made::date', { type: 'timestamptz', untyped: true }],
  ['made::date + 1', { type: 'timestamptz' }],
  ['other + made::date', { type: 'timestamptz' }],
])('leaves %s as it is for a column of %j', (expression, column) => {
  expect(quickestSql(expression, [{ name: 'made', ...column }])).toBe(expression);
});
