import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { openDuckDb } from '../../shared/formats/duckdb.ts';
import { columnTypeOf, duckType, quoteName, quoteText } from '../../shared/formats/duckdb-sql.ts';
import { writePart } from '../../shared/formats/read/part-table.ts';
import { copyStatement } from '../../shared/formats/write/copy-statement.ts';
import { csvQuery } from '../../shared/formats/write/csv-query.ts';
import { temporaryFolder } from '../support/surroundings.ts';

async function open(scratch = temporaryFolder()) {
  const db = await openDuckDb(scratch);
  onTestFinished(() => db.close());
  return db;
}

it('gives values as exact text, in UTC', async () => {
  const db = await open();
  const sql = `select 9223372036854775807, timestamptz '2026-01-01 01:00:00.123456+01', null, ${quoteText("a'\0\\")}`;
  expect(await db.all(sql)).toEqual([['9223372036854775807', '2026-01-01 00:00:00.123456+00', null, "a'\0\\"]]);
});

it("leaves its allocator's setting to no other program", async () => {
  await open();
  expect(process.env).not.toHaveProperty('DUCKDB_JE_MALLOC_CONF');
});

it('runs one statement again with other values, also after one that fails', async () => {
  const db = await open();
  const twice = (n) => db.reportBeside('select ($n::int * 2)::text as n', { n });
  expect([await twice(1), await twice(2)]).toEqual([{ n: '2' }, { n: '4' }]);
  await expect(twice('x')).rejects.toThrow(/convert/);
  await expect(db.runBeside('selec $n', { n: 1 })).rejects.toThrow(/syntax/);
  expect(await twice(3)).toEqual({ n: '6' });
});

it('reaches the scratch folder and nothing else', async () => {
  const [scratch, elsewhere] = [temporaryFolder(), temporaryFolder()];
  const db = await open(scratch);
  writeFileSync(join(elsewhere, 'a.txt'), 'a');
  expect(await db.run(`copy (from range(3)) to ${quoteText(join(scratch, 'a.csv'))}`)).toBe(3);
  await expect(db.all(`from read_text(${quoteText(join(elsewhere, 'a.txt'))})`)).rejects.toThrow(/Permission/);
  await expect(db.runBeside(`copy (from range(3)) to ${quoteText(join(elsewhere, 'b.csv'))}`)).rejects.toThrow(
    /Permission/,
  );
  await expect(db.run('set enable_external_access = true')).rejects.toThrow(/locked/);
});

it('maps each column type to DuckDB and back', async () => {
  const db = await open();
  const types = 'text integer double decimal(12,2) boolean date time timestamp timestamptz binary json'.split(' ');
  const columns = await db.describe(`select ${types.map((t) => `null::${duckType(t)} as ${quoteName(`"${t}`)}`)}`);
  expect(columns.map(({ name, type }) => [name, columnTypeOf(type)])).toEqual(types.map((t) => [`"${t}`, t]));
  expect(columnTypeOf('TIMESTAMP_NS')).toBeUndefined();
});

it('writes cells that it read from CSV as their type spells them, not as they were written', async () => {
  const scratch = temporaryFolder();
  const db = await open(scratch);
  const [path, written] = [join(scratch, 'in.csv'), join(scratch, 'out.csv')];
  const columns = [
    { name: 'total', type: 'decimal(5,2)' },
    { name: 'paid', type: 'boolean' },
  ];
  writeFileSync(path, '3.5,t\n');
  await db.runBeside(copyStatement(csvQuery({ path, columns }, 6), columns, { format: 'csv' }), { path: written });
  expect(readFileSync(written, 'utf8')).toBe('total,paid\n3.50,true\n');
});

it('makes room for a value that is larger than its usual memory', async () => {
  const db = await open();
  expect(await db.all('select len(list(n)) from range(20000000) t(n)')).toEqual([['20000000']]);
});

it('has statements take turns once they are too large to run side by side', async () => {
  const db = await open();
  const large = (name) => db.runBeside(`create table ${name} as select len(list(n)) as n from range(20000000) t(n)`);
  expect(await Promise.all([large('a'), large('b')])).toEqual([1, 1]);
  expect(await db.all('from a union all from b')).toEqual([['20000000'], ['20000000']]);
});

it('stops what runs beside when it is closed', async () => {
  const db = await open();
  const endless = db.runBeside('create table never as select max(hash(n)) from range(1e15::bigint) t(n)');
  const stopped = expect(endless).rejects.toThrow(/Interrupt|closed/i);
  await db.all('select 1');
  await db.close();
  await stopped;
});

it('is not closed while a statement is still connecting', async () => {
  const { DuckDBInstance } = await import('@duckdb/node-api');
  const db = await open();
  const events = [];
  const { connect, closeSync } = DuckDBInstance.prototype;
  onTestFinished(() => vi.restoreAllMocks());
  vi.spyOn(DuckDBInstance.prototype, 'connect').mockImplementation(function () {
    return connect.call(this).finally(() => events.push('connected'));
  });
  vi.spyOn(DuckDBInstance.prototype, 'closeSync').mockImplementation(function () {
    events.push('closed');
    closeSync.call(this);
  });
  await Promise.all([expect(db.runBeside('select 1')).rejects.toThrow(/closed/), db.close()]);
  expect(events).toEqual(['connected', 'closed']);
});

it('reads a row that is longer than its largest buffer', async () => {
  const scratch = temporaryFolder();
  const db = await open(scratch);
  const [path, size] = [join(scratch, 'long.csv'), 67 * 2 ** 20];
  writeFileSync(path, Buffer.alloc(size, 'x').fill('\n', size - 1));
  const query = csvQuery({ path, columns: [{ name: 'note', type: 'text' }], longestRow: size }, size);
  expect(await db.all(`select strlen(note) from (${query})`)).toEqual([[String(size - 1)]]);
});

it("keeps a byte-order mark that starts a part's first value", async () => {
  const scratch = temporaryFolder();
  const db = await open(scratch);
  const table = writePart(scratch, '\uFEFFa\n\uFEFFb\n', { columns: [{ name: 'note', type: 'text' }], lineage: false });
  expect(await db.all(`select hex(note) from (${csvQuery(table, 10)})`)).toEqual([['EFBBBF61'], ['EFBBBF62']]);
});
