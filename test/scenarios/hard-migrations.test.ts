import { expect, it } from 'vitest';
import { jsonl } from '../support/scenario.ts';
import { withTestClock } from '../support/scenario-clock.ts';
import { postgresShop, table } from '../support/scenario-postgres.ts';
import { needs } from '../support/servers/needs.ts';

const reading = (bookmark, name?) => ({ inputs: { rows: table(bookmark, name) } });
const onlyIds = { filters: { ids: { select: 'id' } }, outputs: { out: jsonl('out', { from: 'ids' }) } };
const range = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index);

needs('postgres')('a change of the source that could pass for another', () => {
  const shop = postgresShop();
  const open = async (setup, project = reading({ column: 'at' })) => withTestClock(await shop.scenario(setup, project));

  it.each(['primary key', ''])(
    'repeats no row when a column is dropped and another takes its place: %s',
    async (key) => {
      const app = await open(
        `create table orders (id int ${key}, at timestamptz, note text default 'n');
       insert into orders values (1, null), (2, '2025-03-01Z')`,
      );
      await app.load();
      await shop.sql('alter table orders drop note, add memo text');
      await app.load();
      expect(app.ids()).toEqual([1, 2]);
    },
  );

  it('finds new rows with a NULL and no key, though as many others have since been stamped', async () => {
    const app = await open(
      'create table orders (total int, id int, at timestamptz); insert into orders values (0, 1), (0, 2)',
    );
    await app.load();
    await shop.sql(
      'update orders set at = now() where id = 1; insert into orders values (0, 3); alter table orders drop total',
    );
    await app.load();
    expect(app.ids()).toEqual([1, 1, 2, 3]);
  });

  it('stops when some rows with a NULL have gone, and nothing tells the rest apart', async () => {
    const app = await open(
      'create table orders (n numeric, at timestamptz, total numeric); insert into orders values (1), (2), (3)',
    );
    await app.load();
    await shop.sql('delete from orders where n < 3; insert into orders values (4); alter table orders drop total');
    await app.stopped('ROWS_IN_DOUBT');
  });

  it("doesn't repeat a row in the overlap, with no key, because its first column changed", async () => {
    const app = await open(
      "create table orders (state text, n int); insert into orders values ('new', 1), ('new', 2)",
      reading({ column: 'n' }),
    );
    await app.load();
    await shop.sql("update orders set state = 'paid' where n = 1");
    await app.load();
    expect(app.rows()).toHaveLength(2);
  });

  it("delivers ties once from a view with a clock, when one arrives before that's noticed", async () => {
    const app = await open(
      `create table base (id int, at timestamptz default '2025-03-01Z'); insert into base values (1), (2);
       create view orders as select *, clock_timestamp() as seen from base`,
    );
    await app.load();
    await shop.sql('insert into base values (3)');
    await app.load();
    await app.load();
    expect(app.ids()).toEqual([1, 2, 3]);
  });

  it("doesn't take a column that writers are busy with for one that differs at every read", async () => {
    const app = await open(
      "create table orders as select generate_series(1, 9) as id, 'new' as state",
      reading({ column: 'id', lookback: 100 }),
    );
    await app.load();
    let paid = 0;
    const pay = () => shop.sql(`update orders set state = 'paid' where id = ${++paid}`);
    await pay();
    const { clock } = app.services;
    app.services.clock = { ...clock, sleep: (ms) => (ms === 1_100 ? pay() : clock.sleep(ms)) };
    await app.load();
    app.services.clock = clock;
    await pay();
    await app.load();
    expect(app.rows().filter(({ state }) => state === 'paid')).toHaveLength(paid);
  });

  it("stops when a day's ids start again inside the overlap, and the day before is gone", async () => {
    const day = (name) => `create table log_${name} as select generate_series(1, 5) as id, '${name}' as day;`;
    const app = await open(day('01'), reading({ column: 'id' }, 'log_${date:%d}'));
    await app.load({ date: '2025-03-01' });
    await shop.sql(`${day('02')} drop table log_01`);
    await app.stopped('SOURCE_WENT_BACK', { date: '2025-03-02' });
  });

  it('repeats no future row when no row can be recognised, but as many are there', async () => {
    const add = (id, day) => `insert into orders values (${id}, '${day}');`;
    const app = await open(
      `create table orders (id numeric, at date, total numeric); ${add(1, '2025-03-01')} ${add(2, '2999-01-01')}`,
      { ...reading({ column: 'at' }), ...onlyIds },
    );
    await app.load();
    await shop.sql(`alter table orders alter at type timestamp, drop total; ${add(3, '2999-06-01')}`);
    await app.load();
    await app.load();
    expect(app.ids()).toEqual([1, 2, 3]);
  });

  it.each(['America/New_York', 'Asia/Tokyo'])(
    'stops when the bookmark column gains the zone %s, until the bookmark names it',
    async (timezone) => {
      const add = (id) => `insert into orders values (${id}, '2025-03-01 1${id}:00');`;
      const project = (more = {}) => ({ ...reading({ column: 'at', ...more }), ...onlyIds });
      const app = await open(`create table orders (id int primary key, at timestamp); ${add(1)} ${add(2)}`, project());
      await app.load();
      await shop.sql(`${add(3)} alter table orders alter at type timestamptz using at at time zone '${timezone}'`);
      expect((await app.stopped('ROWS_IN_DOUBT')).hint).toContain('"timezone"');
      await app.edit(project({ timezone }));
      await app.load();
      await app.load();
      expect(app.ids()).toEqual(range(1, 3));
    },
  );
});
