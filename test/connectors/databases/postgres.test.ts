import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { openPostgres } from '../../../shared/connectors/databases/postgres/database.ts';
import { PostgresSession } from '../../../shared/connectors/databases/postgres/session.ts';
import { needs } from '../../support/servers/needs.ts';
import { freshPostgres } from '../../support/servers/postgres.ts';
import { conformance } from './conformance.ts';
import { localPipeline } from './local-pipeline.ts';
import { bound, context, idsIn, readAll, sourceOf, typesAndValues } from './reading.ts';

needs('postgres')('PostgreSQL', () => {
  let server = null;
  const connect = (settings) => openPostgres({ type: 'postgres', url: server.url, ...settings }, context);
  const query = (sql) => server.query(sql);
  const open = (...args) => sourceOf(system.database, ...args);
  const system = {
    types: {
      ...{ integer: 'bigint', text: 'text', decimal: 'numeric(18,6)', double: 'float8' },
      ...{ date: 'date', time: 'timestamptz', binary: 'bytea' },
    },
    shortFloat: { type: 'real' },
    zone: 'Z',
    countedKey: 'bigint generated always as identity primary key',
    bytes: (hex) => `'\\x${hex}'`,
    query,
    openAt: (port) => connect({ port: String(port) }),
  };

  async function asReader() {
    const user = `${server.name}_reader`;
    const database = await connect({ user, password: 'reader' });
    onTestFinished(() => database.close());
    return database;
  }

  beforeAll(async () => {
    server = await freshPostgres();
    await query("set timezone = 'UTC'");
    const unusual = [
      "timezone = 'Asia/Kathmandu'",
      "datestyle = 'German'",
      'extra_float_digits = -3',
      "bytea_output = 'escape'",
    ];
    for (const setting of unusual) await query(`alter database ${server.name} set ${setting}`);
    await query(`create role ${server.name}_reader login password 'reader'`);
    system.port = Number(new URL(server.url).port);
    system.settings = { type: 'postgres', url: server.url };
    system.database = await connect();
  });
  afterAll(async () => {
    await system.database.close();
    await server.close();
  });

  conformance(system);

  it('keeps the padding of a char(n) beside a day on which it is text', async () => {
    await query("create table padded (id int, code char(3)); insert into padded values (1, 'a'), (2, null)");
    await query("create table unpadded (id int, code text); insert into unpadded values (3, 'b')");
    const source = await open(['padded', 'unpadded'], ['id']);
    expect(await readAll(source, { columns: ['code'] })).toEqual([['a  '], [null], ['b']]);
  });

  it('filters a numeric of no declared size as a number, and writes it as one with every digit', async () => {
    await query(`create schema sales; create table sales.prices (note text, amount numeric);
      insert into sales.prices values (U&'\\FEFFa', 10.047210), ('b', 9), ('c', 9.0000000000000000000001), ('d', null)`);
    const filters = { dear: { where: "amount > 9 and amount < '100'", select: ['note', 'amount'] } };
    const pipeline = await localPipeline(system.settings, { table: 'sales.prices' }, filters);
    await pipeline.run();
    expect(pipeline.lines()).toEqual([
      '{"note":"\uFEFFa","amount":10.047210}',
      '{"note":"c","amount":9.0000000000000000000001}',
    ]);
  });

  it('maps each type without a loss', async () => {
    await query(`create domain price as numeric(12,2); create type mood as enum ('sad', 'glad')`);
    const select = `select 1.50::price as price, 'glad'::mood as mood, 1.230::numeric as loose, 1::numeric(50,0) as wide,
      '1 mon 00:00:00.000001'::interval as span, array['a', null] as list, '{"n": 1.10}'::jsonb as json, 0.1::real as real,
      '\\x00ff'::bytea as bytes, true as flag, 'infinity'::timestamptz as never, '2026-03-08 02:30'::timestamp as wall`;
    expect(await typesAndValues(system.database, { query: select })).toEqual({
      price: ['decimal(12,2)', '1.50'],
      mood: ['text', 'glad'],
      loose: ['numeric', '1.230'],
      wide: ['numeric', '1'],
      span: ['text', '1 mon 00:00:00.000001'],
      list: ['json', '["a",null]'],
      json: ['json', '{"n": 1.10}'],
      real: ['double', '0.1'],
      bytes: ['binary', '\\x00ff'],
      flag: ['boolean', 't'],
      never: ['timestamptz', 'infinity'],
      wall: ['timestamp', '2026-03-08 02:30:00'],
    });
    const source = await open({ query: select }, ['never', 'wall', 'real', 'mood']);
    const values = await source.largest([bound('>', '2026-01-01T00:00:00Z')]);
    expect(values).toEqual(['infinity', '2026-03-08T02:30:00.000000', '0.1', 'glad']);
    expect(await source.count([bound('>=', ...values), bound('<=', ...values)])).toBe(1);
  });

  it.each(["'NaN'::numeric(12,2)", "'0044-03-15 BC'::date", "'0044-03-15 BC'::timestamptz"])(
    'stops at %s',
    async (value) => {
      await expect(typesAndValues(system.database, { query: `select ${value} as "odd one"` })).rejects.toMatchObject({
        code: 'VALUE_DOES_NOT_FIT',
        details: { hint: expect.stringContaining('CAST("odd one" AS text)') },
      });
    },
  );

  it('seeks on the index', async () => {
    await query(`create table indexed as select g as id, timestamptz '2026-01-01' + g / 10 * interval '1 s' as u
      from generate_series(1, 20000) g; create index on indexed (u, id); analyze indexed`);
    const source = await open('indexed', ['u'], ['id']);
    const spies = ['query', 'copy'].map((method) => vi.spyOn(PostgresSession.prototype, method));
    const selection = [bound('>', '2026-01-01T00:33:10Z', '19905')];
    await source.largest([]);
    await source.nth(selection, 10);
    expect(await idsIn(source, selection)).toHaveLength(95);
    const statements = spies.flatMap((spy) => spy.mock.calls.flat());
    vi.restoreAllMocks();
    expect(statements).toHaveLength(3);
    for (const sql of statements) {
      const plan = (await query(`explain (analyze) ${sql}`)).map((row) => row['QUERY PLAN']).join('\n');
      expect(plan).toMatch(/Index.* Scan/);
      expect(Number(/Removed by Filter: (\d+)/.exec(plan)?.[1] ?? 0), plan).toBeLessThan(10);
    }
  });

  it('lets no condition write', async () => {
    await query('create sequence ticks');
    const counting = (await open({ query: 'select 1 as id' })).count([], "nextval('ticks') > 0");
    await expect(counting).rejects.toThrow(/read-only/);
  });

  it('throws when the server ends the session midway', async () => {
    const select =
      'select g as id from generate_series(1, 50000) g where g < 40000 or pg_terminate_backend(pg_backend_pid())';
    await expect(readAll(await open({ query: select }), { columns: ['id'] })).rejects.toMatchObject({
      name: 'Transient',
    });
  });

  it('names a missing database, user or grant, and never the password', async () => {
    await query('create table closed (id int)');
    const failures = await Promise.all([
      connect({ database: 'absent' }).catch((error) => error),
      connect({ user: 'absent', password: 'hunter2' }).catch((error) => error),
      (await asReader()).describe({ table: 'closed' }).catch((error) => error),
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

  describe('open transactions', () => {
    beforeAll(() =>
      query(`create table late (id serial, at timestamptz default now()) partition by range (id);
        create table late_all partition of late default; create table other (id int); create sequence spare;
        create view late_view as select * from late; grant select on late to public`),
    );

    async function begin(sql) {
      const session = await server.session();
      await session(`begin; ${sql}`);
      onTestFinished(() => session('rollback'));
      return session;
    }

    it.each([
      'insert into late default values',
      'insert into late_all values (7)',
      "select nextval('late_id_seq')",
      "select nextval('spare')",
    ])('sees "%s" until it ends', async (sql) => {
      const source = await open('late', ['id']);
      const session = await begin(sql);
      const { writers } = await source.openTransactions();
      expect(writers).not.toEqual([]);
      await session('insert into late default values');
      expect((await source.openTransactions()).writers).toEqual(expect.arrayContaining(writers));
      await session('commit');
      expect(await source.openTransactions()).toEqual({ writers: [] });
    });

    it('counts a write elsewhere only for a view or query, but always gives its start', async () => {
      const session = await begin('insert into other values (1)');
      const [{ began }] = await session(`select to_json(now() at time zone 'UTC') as began`);
      const { writers, since } = await (await open('late', ['at'])).openTransactions();
      expect([writers, since.replace(/\.?0*Z$/, '')]).toEqual([[], began]);
      for (const relation of ['late_view', { query: 'select * from late' }]) {
        expect((await (await open(relation, ['id'])).openTransactions()).writers).not.toEqual([]);
      }
    });

    it('still knows a writer once it is prepared', async () => {
      const source = await open('late', ['id']);
      const session = await begin('insert into late default values');
      const { writers } = await source.openTransactions();
      await session(`prepare transaction '${server.name}'`);
      const prepared = await source.openTransactions();
      await query(`commit prepared '${server.name}'`);
      expect(prepared.writers).toEqual(writers);
    });

    it('counts a transaction whose start is hidden', async () => {
      const source = await sourceOf(await asReader(), 'late', ['at']);
      expect(await source.openTransactions()).toEqual({ writers: [] });
      await begin('select 1');
      expect((await source.openTransactions()).writers).toHaveLength(1);
    });

    it('leaves out its own reads', async () => {
      const slow = await sourceOf(await asReader(), { query: 'select 1 as id' });
      await query('select pg_advisory_lock(1)');
      const counting = slow.count([], 'pg_advisory_xact_lock(1) is not null');
      await expect
        .poll(() => query("select from pg_locks where locktype = 'advisory' and not granted"))
        .not.toEqual([]);
      const seen = await (await open('late', ['at'])).openTransactions();
      await query('select pg_advisory_unlock(1)');
      await counting;
      expect(seen).toEqual({ writers: [] });
    });
  });
});
