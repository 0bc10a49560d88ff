import mysql from 'mysql2/promise';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { openMysql } from '../../../shared/connectors/databases/mysql/database.ts';
import { MysqlSession } from '../../../shared/connectors/databases/mysql/session.ts';
import { freshMariadb } from '../../support/servers/mariadb.ts';
import { freshMysql } from '../../support/servers/mysql.ts';
import { needs } from '../../support/servers/needs.ts';
import { conformance } from './conformance.ts';
import { localPipeline } from './local-pipeline.ts';
import { bound, context, idsIn, readAll, sightOf, sourceOf, typesAndValues } from './reading.ts';

needs('mysqld')('MySQL', () => suite(freshMysql));
needs('mariadbd')('MariaDB', () => suite(freshMariadb));

function suite(fresh) {
  const isMariadb = fresh === freshMariadb;
  let server = null;
  const connect = (settings) => openMysql({ ...server.settings, ...settings }, context);
  const query = (sql) => server.query(sql);
  const open = (...args) => sourceOf(system.database, ...args);
  const system = {
    types: {
      ...{ integer: 'bigint', text: 'varchar(200)', decimal: 'decimal(18,6)', double: 'double' },
      ...{ date: 'date', time: 'timestamp(6) null', binary: 'varbinary(9)' },
    },
    shortFloat: { type: 'float', stops: true },
    zone: 'Z',
    countedKey: 'bigint auto_increment primary key',
    bytes: (hex) => `x'${hex}'`,
    query,
    openAt: (port) => connect({ port: String(port) }),
  };

  async function connectForTest(settings) {
    const database = await connect(settings);
    onTestFinished(() => database.close());
    return database;
  }

  beforeAll(async () => {
    server = await fresh();
    await query(`set sql_mode = ''; create table late (id int auto_increment primary key, at timestamp(6) default now(6));
      create user ${server.name} identified by 'reader'; grant select on late to ${server.name}`);
    system.port = Number(new URL(server.url).port);
    system.settings = server.settings;
    system.database = await connect();
  });
  afterAll(async () => {
    await system.database.close();
    await server.close();
  });

  conformance(system);

  it("reads a query's quotes and bars as the server's own sql_mode does", async () => {
    await query("create table quoted (`it's` varchar(9)); insert into quoted values ('a')");
    // Only new sessions take the global mode, and other suites share the server.
    const real = mysql.createConnection;
    vi.spyOn(mysql, 'createConnection').mockImplementationOnce(async (options) => {
      const client = await real(options);
      await client.query("set sql_mode = 'ANSI'");
      return client;
    });
    const select = `select "it's" || 'b' as v from quoted`;
    expect(await typesAndValues(await connectForTest(), { query: select })).toEqual({ v: ['text', 'ab'] });
  });

  it('maps each type without a loss', async () => {
    await query(`create table typed (big bigint unsigned, padded int(5) zerofill, single float, whole float, wide decimal(40,2),
        price decimal(12,2) unsigned, bits bit(10), span time(1), wall datetime(3), zoned timestamp null, latin char(3) charset latin1,
        doc json, bytes blob, mood enum('sad', 'glad'), born year, cased varchar(3) collate utf8mb4_bin);
      insert into typed values (18446744073709551615, 42, 0.1, 16777216, 1, 1.5, b'1000000001', '-838:00:00.5',
        '2026-03-08 02:30:00.120', '2026-03-01 09:00:00', 'é', '{"n": 9007199254740993}', x'00ff', 'glad', 2026, 'É')`);
    expect(await typesAndValues(system.database, { table: 'typed' })).toEqual({
      big: ['decimal(20,0)', '18446744073709551615'],
      padded: ['integer', '42'],
      single: ['double', '0.1'],
      whole: ['double', '16777216'],
      wide: ['numeric', '1.00'],
      price: ['decimal(12,2)', '1.50'],
      bits: ['integer', '513'],
      span: ['text', '-838:00:00.5'],
      wall: ['timestamp', '2026-03-08 02:30:00.120'],
      zoned: ['timestamptz', '2026-03-01 09:00:00Z'],
      latin: ['text', 'é'],
      doc: [isMariadb ? 'text' : 'json', '{"n": 9007199254740993}'],
      bytes: ['binary', '\\x00ff'],
      mood: ['text', 'glad'],
      born: ['integer', '2026'],
      cased: ['text', 'É'],
    });
    for (const column of ['big', 'single', 'bits', 'span', 'wall', 'zoned', 'latin', 'born']) {
      const source = await open('typed', [column]);
      const values = await source.largest([]);
      expect(await source.count([bound('>=', ...values), bound('<=', ...values)]), column).toBe(1);
    }
    const all = (await system.database.describe({ table: 'typed' })).columns.map(({ name }) => name);
    const once = await (await open('typed')).digest([], all);
    expect(await (await open(['typed', 'typed'])).digest([], all)).toEqual({
      rows: 2,
      sum: String(2n * BigInt(once.sum)),
    });
  });

  it.each([
    'date not null',
    'datetime not null',
    'datetime(6)',
    'timestamp null',
    "timestamp not null default '2026-01-01'",
  ])('takes a zero in a bookmark column that is %s for NULL, and loads it as one only if told to', async (type) => {
    await query(`drop table if exists zeros; create table zeros (id int, at ${type}, index (at));
        insert into zeros values (1, '0000-00-00'), (2, '2026-03-01')`);
    await expect(readAll(await open('zeros', ['at']), { selection: 'nulls', columns: ['at'] })).rejects.toMatchObject({
      code: 'VALUE_DOES_NOT_FIT',
    });
    const source = await sourceOf(await connectForTest({ zeroDates: 'empty' }), 'zeros', ['at']);
    expect(await readAll(source, { selection: 'nulls', columns: ['id', 'at'] })).toEqual([['1', null]]);
    expect(await idsIn(source, [])).toEqual([2]);
  });

  it('loads invisible columns unless they are excluded', async () => {
    await query(`create table veiled (id int auto_increment primary key invisible, a int, b int invisible, c int invisible);
      insert into veiled (a, b, c) values (1, 2, 3)`);
    const pipeline = await localPipeline(server.settings, { table: 'veiled', bookmark: true, exclude: 'c' });
    await pipeline.run();
    expect(pipeline.lines()).toEqual(['{"id":1,"a":1,"b":2}']);
  });

  it('reads a table whose key the server has added to', async () => {
    const create = isMariadb
      ? 'create table keyed (my_row_id int auto_increment primary key, a int) with system versioning'
      : 'set sql_generate_invisible_primary_key = on; create table keyed (a int); set sql_generate_invisible_primary_key = off';
    await query(`${create}; insert into keyed (a) values (7)`);
    const pipeline = await localPipeline(server.settings, { table: 'keyed', bookmark: true });
    await pipeline.run();
    await query('insert into keyed (a) values (7)');
    await pipeline.run();
    expect(
      pipeline
        .delivered()
        .map((row) => `${row.my_row_id} ${row.a}`)
        .sort(),
    ).toEqual(['1 7', '2 7']);
  });

  it('seeks on the index', async () => {
    await query(`create table indexed (id int primary key, u datetime, index (u, id)); insert into indexed
      with recursive n (i) as (select 0 union all select i + 1 from n where i < 99)
      select a.i * 100 + b.i, '2026-01-01' + interval (a.i * 100 + b.i) div 10 second from n a, n b; analyze table indexed`);
    const source = await open('indexed', ['u'], ['id']);
    const spies = ['query', 'stream'].map((method) => vi.spyOn(MysqlSession.prototype, method));
    const selection = [bound('>', '2026-01-01T00:16:30', '9904')];
    await source.largest([]);
    await source.nth(selection, 10);
    expect(await idsIn(source, selection)).toHaveLength(95);
    const statements = spies.flatMap((spy) => spy.mock.calls.flat()).filter((sql) => sql.includes('indexed'));
    vi.restoreAllMocks();
    expect(statements).toHaveLength(3);
    for (const sql of statements) {
      const [plan] = Object.values(
        (await query(`${isMariadb ? 'analyze format = json' : 'explain analyze'} ${sql}`))[0],
      );
      expect(plan).toMatch(/index (range )?scan|"access_type": "(index|range)"/i);
      for (const [, rows] of plan.matchAll(/(?:actual time=\S+ rows=|"r_rows": )(\d+)/g)) {
        expect(Number(rows), plan).toBeLessThan(110);
      }
    }
  });

  it('names a wrong password, a missing database or grant, or an untrusted certificate', async () => {
    await query('create table closed (id int)');
    const reader = await connectForTest({
      user: server.name,
      password: 'reader',
      tls: isMariadb ? 'off' : 'no-verify',
    });
    const failures = await Promise.all([
      connect({ database: 'absent' }).catch((error) => error),
      connect({ user: server.name, password: 'hunter2' }).catch((error) => error),
      reader.describe({ table: 'closed' }).catch((error) => error),
      connect({ tls: 'verify' }).catch((error) => error),
    ]);
    expect(failures.map(({ code }) => code)).toEqual([
      'DATABASE_MISSING',
      'SIGN_IN_FAILED',
      'GRANT_MISSING',
      'TLS_FAILED',
    ]);
    for (const { message } of failures) expect(message).toMatch(/^Connection shop (?!.*hunter2)/);
  });

  it('proves sight only of an InnoDB counter, and follows it through views and queries', async () => {
    await query(`create table tickets (n int comment ' AUTO_INCREMENT', id int auto_increment primary key, at timestamp null);
      create table old_engine (id int auto_increment primary key) engine = MyISAM;
      create view renamed as select c.id as k from tickets c; create view twice (j) as select k from renamed;
      insert into tickets (n) values (1), (2), (3); select * from information_schema.tables where table_schema = database()`);
    const look = (relation, column = 'id') => sightOf(system.database, relation, column);
    const { blindSpot, counter } = await look('tickets');
    expect([blindSpot, counter.next]).toEqual([undefined, '4']);
    for (const source of [
      ['renamed', 'k'],
      ['twice', 'j'],
      [{ query: 'select id as k from tickets -- all' }, 'k'],
    ]) {
      expect(await look(...source)).toEqual({ blindSpot: { reason: expect.stringContaining('view') }, counter });
    }
    const union = { query: 'select id from tickets union all select id from old_engine' };
    for (const source of [
      ['tickets', 'n'],
      ['tickets', 'at'],
      [union],
      [{ query: 'select id + 9 as id from tickets' }],
    ]) {
      expect(await look(...source)).toEqual({ blindSpot: { reason: expect.any(String) } });
    }
    expect((await look('old_engine')).blindSpot.reason).toContain('MyISAM');
    await query('delete from tickets where id > 1');
    expect((await look('tickets')).counter).toEqual(counter);
    await query('truncate tickets');
    expect((await look('tickets')).counter).toEqual({
      next: '1',
      birth: expect.not.stringMatching(`^${counter.birth}$`),
    });
  });

  // Other suites share the server, so these look only for their own transactions.
  describe('open transactions', () => {
    it('sees a writer at once, though the list is cached, and until it commits', async () => {
      const source = await open('late', ['id']);
      const session = await server.session();
      const before = await source.openTransactions();
      await session('begin; insert into late () values ()');
      const during = await source.openTransactions();
      const [{ id, at }] = await session(`select cast(trx_id as char) as id, (select max(at) from late) as at
        from information_schema.innodb_trx where trx_mysql_thread_id = connection_id()`);
      await session('commit');
      const after = await source.openTransactions();
      expect([before, during, after].map(({ writers }) => writers.includes(id))).toEqual([false, true, false]);
      const lead = Date.parse(`${at}Z`) - Date.parse(during.since);
      expect(lead >= 0 && lead < 600_000, `${during.since} for ${at}`).toBe(true);
    });

    it('gives the start of a statement that has no transaction yet', async () => {
      await query('lock tables late write');
      const inserting = (await server.session())('insert into late (id) values (99)');
      const source = await open({ query: 'select 1 as id' }, ['id']);
      await expect.poll(async () => JSON.stringify(await query('show processlist'))).toContain('values (99)');
      const { since } = await source.openTransactions();
      await query('unlock tables');
      await inserting;
      const [{ at }] = await query('select at from late where id = 99');
      expect(Date.parse(since)).toBeLessThanOrEqual(Date.parse(`${at}Z`));
    });

    it('answers several sessions that ask at once', async () => {
      const databases = await Promise.all(Array.from({ length: 5 }, () => connectForTest()));
      const answers = databases.map(async (database) => (await sourceOf(database, 'late', ['id'])).openTransactions());
      expect(await Promise.all(answers)).toEqual(
        databases.map(() => expect.objectContaining({ writers: expect.any(Array) })),
      );
    });

    it('says which grant it lacks', async () => {
      const source = await sourceOf(await connectForTest({ user: server.name, password: 'reader' }), 'late', ['id']);
      expect(await source.openTransactions()).toBeUndefined();
      expect((await source.blindSpot()).hint).toMatch(`ON *.* TO '${server.name}'@'%';`);
    });
  });
}
