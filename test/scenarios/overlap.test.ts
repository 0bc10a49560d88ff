import { describe, expect, it, onTestFinished } from 'vitest';
import { here, messageIn } from '../support/scenario.ts';
import { withTestClock } from '../support/scenario-clock.ts';
import { postgresShop, table } from '../support/scenario-postgres.ts';
import { needs } from '../support/servers/needs.ts';

const reading = (bookmark, more = {}) => ({ inputs: { rows: table(bookmark) }, ...more });
const range = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index);

needs('postgres')('the overlap that is kept where writers may be unseen', () => {
  const shop = postgresShop();
  const open = async (setup, project) => withTestClock(await shop.scenario(setup, project));
  const bytesKept = async (app) => {
    let bytes = 0;
    for await (const { size } of app.services.objects.list('bookmarks/')) bytes += size;
    return bytes;
  };

  it.each([
    ['a number', 'int', (n) => n],
    ['text', 'text', (n) => `'k${n}'`],
    ['a day', 'date', (n) => `'2025-03-0${n}'`],
    ['a time', 'timestamptz', (n) => `'2025-03-01 1${n}:00Z'`],
  ])('finds late rows by %s, once, and moves on after 15 minutes', async (_, type, value) => {
    const add = (n) => `insert into orders values (${n}, ${value(n)});`;
    const app = await open(`create table orders (id int, at ${type}); ${add(1)} ${add(4)}`, reading({ column: 'at' }));
    await app.load();
    await shop.sql(add(2) + add(8));
    app.pass(14);
    await app.load();
    await shop.sql(add(3));
    app.pass(2);
    await app.load();
    await shop.sql(add(6) + add(2).replace('(2,', '(20,'));
    await app.load();
    await app.load();
    expect(app.ids()).toEqual([1, 2, 3, 4, 6, 8]);
    expect(messageIn(await app.operations.plan(here), 'AUTOMATIC_OVERLAP').text).toContain('15 minutes');
  });

  it('keeps 15 minutes of values however long the source stands still, as a stalled replica does', async () => {
    const app = await open(
      "create table orders (id int, at timestamptz); insert into orders values (1, now() - interval '1h')",
      reading({ column: 'at' }),
    );
    await app.load();
    app.pass(60);
    await app.load();
    await shop.sql("insert into orders select 2, at - interval '14m' from orders");
    await app.load();
    expect(app.ids()).toEqual([1, 2]);
  });

  it('covers the hour that repeats at night on a wall clock of any zone', async () => {
    const add = (id, time) => `insert into orders values (${id}, '2025-11-02 ${time}');`;
    const app = await open(`create table orders (id int, at timestamp); ${add(1, '01:59')}`, reading({ column: 'at' }));
    await app.load();
    app.pass(20);
    await app.load();
    await shop.sql(add(2, '01:00'));
    await app.load();
    expect(app.ids()).toEqual([1, 2]);
  });

  it('waits for a transaction of any length on a server in New York', async () => {
    const [{ name }] = await shop.sql('select current_database() as name');
    onTestFinished(() => shop.sql(`alter database ${name} reset timezone`));
    const zone = "set timezone = 'America/New_York'";
    // With so short an overlap, only the sight of the transaction can save its row.
    const app = await open(
      `alter database ${name} ${zone}; create table orders (id int, at timestamp default now())`,
      reading({ column: 'at', lookback: '1s' }),
    );
    const early = await shop.begin(`${zone}; select pg_sleep(1.1)`);
    await shop.sql("insert into orders values (1, clock_timestamp() at time zone 'America/New_York')");
    await app.load();
    await early('insert into orders values (2); commit');
    await app.load();
    await app.load();
    expect(app.ids()).toEqual([1, 2]);
  });

  it.each(['id', 'at'])(
    "doesn't repeat a row behind the %s bookmark because another column changed",
    async (column) => {
      const app = await open(
        `create table base (id int, at timestamptz, note text); create view orders as table base;
       insert into base values (1, '2025-03-01 10:01Z'), (3, '2025-03-01 10:03Z')`,
        reading({ column }),
      );
      await app.load();
      await shop.sql("update base set note = 'x' where id = 1; insert into base values (2, '2025-03-01 10:02Z')");
      expect((await app.operations.plan(here)).inputs.rows.rows).toBe(1);
      await app.load();
      await app.load();
      expect(app.ids()).toEqual([1, 2, 3]);
    },
  );

  it('merges an update that was committed late within the same second', async () => {
    const outputs = { out: { connection: 'shop', table: 'copy', mode: 'merge', key: ['id'] } };
    const app = await open(
      `create table orders (id int primary key, at timestamptz(0), note text);
       insert into orders values (1, '2025-03-01 10:01Z', 'old'), (2, '2025-03-01 10:02Z', 'other')`,
      reading({ column: 'at' }, { outputs }),
    );
    await app.load();
    await shop.sql("update orders set note = 'new' where id = 1");
    await app.load();
    expect(await shop.sql('select note from copy order by id')).toEqual([{ note: 'new' }, { note: 'other' }]);
  });

  it('never reaches behind a Set', async () => {
    const app = await open('create table orders as select generate_series(1, 3) as id', reading({ column: 'id' }));
    await app.change({ kind: 'set', input: 'rows', after: ['2'] });
    await app.load();
    await app.load();
    expect(app.ids()).toEqual([3]);
  });

  describe('over many rows', () => {
    it('remembers only the newest of a first load, in a chain of runs too', async () => {
      const app = await open(
        `create table orders as select i as id, timestamptz '2025-03-01Z' + i * interval '1m' as at
         from generate_series(1, 6000) i where i <> 5500`,
        reading({ column: 'at' }, { maxRows: 1400 }),
      );
      await app.load();
      await app.idle();
      expect(await bytesKept(app)).toBeLessThan(2_000 * 36);
      await shop.sql("insert into orders values (5500, timestamptz '2025-03-01Z' + 5500 * interval '1m')");
      await app.load();
      expect(app.ids()).toEqual(range(1, 6000));
    });

    it('stores little for each new row, however many the lookback holds', async () => {
      const app = await open(
        'create table orders as select generate_series(1, 6000) as id',
        reading({ column: 'id', lookback: 5000 }),
      );
      await app.load();
      const first = await bytesKept(app);
      for (const id of range(6001, 6003)) await shop.sql(`insert into orders values (${id})`).then(() => app.load());
      expect((await bytesKept(app)) - first).toBeLessThan(1_000);
      expect(app.ids()).toEqual(range(1, 6003));
    });

    it('reads and stores each row once in a chain of runs behind an open transaction', async () => {
      const app = await open('create table orders (id serial primary key)', reading(true, { maxRows: 2500 }));
      const early = await shop.begin('insert into orders default values');
      await shop.sql('insert into orders select from generate_series(1, 20000)');
      await app.load();
      await app.idle();
      expect(await bytesKept(app)).toBeLessThan(3 * 20_000 * 36);
      await early('commit');
      await app.load();
      expect(app.ids()).toEqual(range(1, 20_001));
    });

    it('tells ties apart in several passes when they are too many for memory, through a migration too', async () => {
      const app = await open(
        `create table orders (id int primary key, n int, pad text, extra int);
         insert into orders select i, 1, repeat('x', 2000) from generate_series(1, 3000) i`,
        reading({ column: 'n' }, { maxRows: 500 }),
      );
      app.services.limits.edgeRowsInMemory = 700;
      await app.load();
      await shop.sql('insert into orders select i, 1 from generate_series(3001, 3010) i');
      expect((await app.load()).inputs.rows.rows).toBe(10);
      await shop.sql(
        'alter table orders drop extra; insert into orders select i, 1 from generate_series(3011, 3020) i',
      );
      await app.load();
      expect(app.ids()).toEqual(range(1, 3020));
    });
  });
});
