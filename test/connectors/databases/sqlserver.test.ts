import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { openSqlServer } from '../../../shared/connectors/databases/sqlserver/database.ts';
import { SqlServerSession } from '../../../shared/connectors/databases/sqlserver/session.ts';
import { withLawfulSubqueries } from '../../../shared/connectors/databases/sqlserver/subqueries.ts';
import { startSqlServer } from '../../support/servers/sqlserver.ts';
import { itSentOnlyValidSql } from '../../support/sqlglot.ts';
import { conformance } from './conformance.ts';
import { bound, context, idsIn, sourceOf, typesAndValues } from './reading.ts';

/** The URL of an empty database on a real server. */
const real = process.env.DOGEAR_TEST_SQLSERVER;

function realServer(url) {
  const session = new SqlServerSession({ url }, context);
  return { settings: { type: 'sqlserver', url }, query: (sql) => session.rows(sql), stop: () => session.close() };
}

describe(real ? 'SQL Server' : 'SQL Server, on a stand-in', () => {
  let server = null;
  const connect = (settings) => openSqlServer({ ...server.settings, ...settings }, context);
  const query = (sql) => server.query(sql);
  const open = (...args) => sourceOf(system.database, ...args);
  const system = {
    types: {
      ...{ integer: 'bigint', text: 'nvarchar(200)', decimal: 'decimal(18,6)', double: 'float' },
      ...{ date: 'date', time: 'datetimeoffset(6)', binary: 'varbinary(9)' },
    },
    zone: 'Z',
    shortFloat: { type: 'real', stops: true },
    countedKey: 'bigint identity primary key',
    bytes: (hex) => `0x${hex}`,
    query,
    openAt: real ? undefined : (port) => connect({ port: String(port) }),
  };

  beforeAll(async () => {
    server = real ? realServer(real) : await startSqlServer();
    system.port = server.port;
    system.settings = server.settings;
    system.database = await connect();
  });
  afterAll(async () => {
    await system.database.close();
    await server.stop();
  });

  conformance(system);

  it('maps each type without a loss', async () => {
    await query(`create table typed (wide decimal(38,0), fine datetime2(7), coarse datetime, zoned datetimeoffset(6),
      flag bit, single real, bytes varbinary(9))`);
    await query(`insert into typed values (${'9'.repeat(38)}, '2026-03-01T10:00:00.1234567', '2026-03-01T10:00:00',
      '2026-03-01T10:00:00.5+01:00', 1, 0.1, 0x00ff)`);
    expect(await typesAndValues(system.database, { table: 'typed' })).toEqual({
      wide: ['decimal(38,0)', '9'.repeat(38)],
      fine: ['text', '2026-03-01T10:00:00.1234567'],
      coarse: ['timestamp', '2026-03-01T10:00:00.000'],
      zoned: ['timestamptz', '2026-03-01T09:00:00.500000Z'],
      flag: ['boolean', '1'],
      single: ['double', '0.1'],
      bytes: ['binary', '\\x00ff'],
    });
  });

  it('reads a query that starts with WITH', async () => {
    await query('create table common (id int); insert into common values (1), (2), (3)');
    const source = await open({ query: ';WITH a AS (SELECT id FROM common) SELECT id FROM a ORDER BY id;' }, ['id']);
    expect(await idsIn(source, [bound('>', '1')])).toEqual([2, 3]);
  });

  it.each([
    [
      '(with a (n) as (select 1), [b)] as (select 2) select * from a)',
      'WITH a (n) as (select 1), [b)] as (select 2) SELECT * FROM ( select * from a)',
    ],
    ['(select a from x order by a -- last\n)', 'SELECT * FROM (select a from x order by a -- last\n\nOFFSET 0 ROWS)'],
    [
      '(with a as (select 1 n) delete from x select 1)',
      'WITH a as (select 1 n) SELECT * FROM ( delete from x select 1)',
    ],
    ['(select top 2 a from x order by a)'],
    ['(select a from x order by a offset 1 rows)'],
    ["(select rank() over (order by a) r, 'order (with' s from x with (nolock))"],
  ])('writes the subquery %j as the server allows', (given, written = `SELECT * FROM ${given}`) => {
    expect(withLawfulSubqueries(`SELECT * FROM ${given}`)).toBe(written);
  });

  it('tells apart times that differ in the seventh digit', async () => {
    await query('create table fine (id int, stamp datetime2(7))');
    await query("insert into fine values (1, '2026-03-01T10:00:00.5000001')");
    const source = await open('fine', ['stamp']);
    const position = await source.largest([]);
    expect(position).toEqual(['2026-03-01T10:00:00.5000001']);
    expect(await idsIn(source, [bound('>', ...position)])).toEqual([]);
    await query("insert into fine values (2, '2026-03-01T10:00:00.5000007')");
    expect(await idsIn(source, [bound('>', ...position)])).toEqual([2]);
  });

  it('compares a datetime and a smalldatetime without rounding the bound', async () => {
    await query('create table coarse (id int, stamp datetime, small smalldatetime)');
    await query(`insert into coarse values (1, '2026-03-01T10:00:00.183', '2026-03-01T10:00:00'),
      (2, '2026-03-01T10:00:00.187', '2026-03-01T10:01:00'), (3, '2026-03-01T10:00:00.190', '2026-03-01T10:02:00')`);
    const source = await open('coarse', ['stamp']);
    const ids = (op, fraction) => idsIn(source, [bound(op, `2026-03-01T10:00:00.${fraction}`)]);
    expect([await ids('>', '187'), await ids('>=', '187000'), await ids('>', '1859'), await ids('>=', '188')]).toEqual([
      [3],
      [2, 3],
      [2, 3],
      [3],
    ]);
    const small = await open('coarse', ['small']);
    expect(await idsIn(small, [bound('>', '2026-03-01T10:00:45'), bound('<', '9999-01-01')])).toEqual([2, 3]);
    expect(await idsIn(small, [bound('>', '0001-01-01')])).toEqual([1, 2, 3]);
  });

  it("compares a varchar in its own code page, and not in the database's", async () => {
    await query(`create table named (id int, label varchar(9)${real ? ' collate Cyrillic_General_BIN' : ''})`);
    await query("insert into named values (1, N'a'), (2, N'б'), (3, N'я')");
    const source = await open('named', ['label']);
    expect(await source.largest([])).toEqual(['я']);
    expect(await idsIn(source, [bound('>', 'б'), bound('<=', 'я')])).toEqual([3]);
  });

  it('finds the NULLs in a view whose catalog rows say that it has none', async () => {
    await query('create table loosened (id int, n int not null)');
    await query('create view stale as select id, n from loosened');
    await query(`alter table loosened alter column n ${real ? 'int null' : 'drop not null'}`);
    await query('insert into loosened values (1, 5), (2, null)');
    expect(await idsIn(await open('stale', ['n']), 'nulls')).toEqual([2]);
  });

  it('gives a rowversion the ceiling that the server knows', async () => {
    await query('create table versioned (id int, rv rowversion)');
    await query('insert into versioned (id) values (1), (2), (3)');
    const source = await open('versioned', ['rv']);
    const [second] = await source.nth([], 1);
    expect(second).toMatch(/^0x[\da-f]{16}$/);
    expect(await idsIn(source, [bound('>', '0x01'), bound('<', await source.ceiling())])).toEqual([1, 2, 3]);
    expect(await (await open('versioned', ['id'])).ceiling()).toBeUndefined();
    if (real) return;
    server.holdRowversion(Number(second));
    expect(await idsIn(source, [bound('<', await source.ceiling())])).toEqual([1]);
  });

  it('sees every writer only by a rowversion that the server traces to a table of its own', async () => {
    await query('create table seen (id int, rv rowversion)');
    await query('create view seen_once as select id, rv from seen');
    await query('create view seen_twice as select id, rv from seen union all select id, rv from seen');
    const blindSpot = async (...args) => (await open(...args)).blindSpot();
    expect(await blindSpot('seen', ['rv'])).toBeUndefined();
    expect(await blindSpot('seen_once', ['rv'])).toBeUndefined();
    expect(await blindSpot({ query: 'select rv from seen' }, ['rv'])).toBeUndefined();
    expect(await blindSpot('seen_twice', ['rv'])).toMatchObject({ unbounded: true });
    expect(await blindSpot('seen', ['id', 'rv'])).toEqual({ reason: expect.any(String), hint: expect.any(String) });
  });

  it('follows an IDENTITY through a delete, a reseed, a truncation and a new table', async () => {
    const create = () => query('create table numbered (id bigint identity, n int)');
    const counter = async (relation = 'numbered', column = 'id') => (await open(relation, [column])).counter();
    await create();
    await query('insert into numbered (n) values (1), (2), (3)');
    await query('delete from numbered where id = 3');
    const first = await counter();
    expect(first.next).toBe('4');
    expect(await counter({ query: 'select id from numbered' })).toEqual(first);
    expect(await counter('numbered', 'n')).toBeUndefined();
    await query('DBCC CHECKIDENT (numbered, RESEED, 1)');
    expect((await counter()).next).toBe('2');
    await query('truncate table numbered');
    expect((await counter()).next).toBe('1');
    await query('drop table numbered');
    await create();
    expect((await counter()).birth).not.toBe(first.birth);
  });

  it('names a wrong password or a missing database', async () => {
    const failures = await Promise.all(
      [{ password: 'hunter2' }, { database: 'absent' }].map((settings) => connect(settings).catch((error) => error)),
    );
    expect(failures.map(({ code }) => code)).toEqual(['SIGN_IN_FAILED', 'DATABASE_MISSING']);
    for (const { message } of failures) expect(message).toMatch(/^Connection shop (?!.*hunter2)/);
  });

  if (!real) {
    it('never signs in to a server that has no TLS, once TLS is asked for', async () => {
      await expect(connect({ tls: 'verify' })).rejects.toMatchObject({ code: 'TLS_FAILED' });
    });

    itSentOnlyValidSql('tsql', () => server.statements);
  }
});
