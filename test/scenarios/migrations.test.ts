import { describe, expect, it, onTestFinished } from 'vitest';
import { codesIn, jsonl, messageIn, scenario } from '../support/scenario.ts';
import { withTestClock } from '../support/scenario-clock.ts';
import { command } from '../support/scenario-command.ts';
import { postgresShop, table } from '../support/scenario-postgres.ts';
import { freshMysql } from '../support/servers/mysql.ts';
import { needs } from '../support/servers/needs.ts';

const reading = (bookmark, more = {}) => ({ inputs: { rows: table(bookmark) }, ...more });
const range = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index);
const onlyIds = { filters: { ids: { select: 'id' } }, outputs: { out: jsonl('out', { from: 'ids' }) } };
const merging = { outputs: { out: { connection: 'shop', table: 'copy', mode: 'merge', key: ['id'] } } };

const EDITS = [
  'drop total',
  'rename total to amount',
  'alter total type numeric(12,4)',
  'alter id type bigint',
  'add extra int default 7',
  'rename total to amount; alter table orders drop note',
];

needs('postgres')('a migration of a PostgreSQL source', () => {
  const shop = postgresShop();
  const orders = async (key, project = reading({ column: 'at' })) => {
    const columns = `id int ${key}, at timestamptz, total numeric(6,2) default 1.5, note text default 'n'`;
    return withTestClock(await shop.scenario(`create table orders (${columns})`, project));
  };
  const add = (from, to, at = 'null') =>
    `insert into orders (id, at) select i, ${at} from generate_series(${from}, ${to}) i;`;

  it.each(EDITS)('loses and repeats no row that has a NULL or was committed late: %s', async (edit) => {
    const app = await orders('primary key');
    const open = await shop.begin(add(1, 10, 'now()'));
    await shop.sql(add(11, 12) + add(13, 14, 'now()'));
    await app.load();
    await open('commit');
    await shop.sql(`${add(15, 114)} alter table orders ${edit}`);
    expect((await app.load()).inputs.rows.rows).toBe(110);
    await app.load();
    expect(app.ids()).toEqual(range(1, 114));
  });

  it.each(EDITS)('finds late rows with no key, by their bookmark values: %s', async (edit) => {
    const app = await orders('');
    await shop.sql(add(1, 2, "'2025-03-01 10:05Z'") + add(3, 3));
    await app.load();
    await shop.sql(`${add(4, 13, "'2025-03-01 10:00Z'")} alter table orders ${edit}`);
    await app.load();
    await app.load();
    expect(app.ids()).toEqual(range(1, 13));
  });

  it.each([
    'rename id to order_id; alter table orders add id int generated always as (order_id) stored',
    'alter id type numeric(12,2), drop total',
    'drop constraint orders_pkey, drop total',
    'alter at type timestamp, drop total',
  ])('still knows its rows when the key or the bookmark column is altered: %s', async (edit) => {
    const app = await orders('primary key', reading({ column: 'at' }, onlyIds));
    await shop.sql(add(1, 2, "'2025-03-01 10:05:00.5Z'"));
    await app.load();
    await shop.sql(`${add(3, 4, "'2025-03-01 10:05:00.5Z'")} alter table orders ${edit}`);
    await app.load();
    await app.load();
    expect(app.ids()).toEqual(range(1, 4));
  });

  it('follows a renamed bookmark column', async () => {
    const app = await orders('primary key');
    await shop.sql(add(1, 1, "'2025-03-01 10:05Z'") + add(2, 2));
    await app.load();
    await shop.sql(`${add(3, 3, "'2025-03-01 10:00Z'")} ${add(4, 4)} alter table orders rename at to changed`);
    await app.edit(reading({ column: 'changed' }));
    await app.load();
    expect(app.ids()).toEqual(range(1, 4));
  });

  describe('with no key, and new rows among those that share a value', () => {
    const inDoubt = async (project) => {
      const app = await orders('', project);
      // No column of this type is taken for a key.
      await shop.sql('alter table orders alter id type numeric(6)');
      await shop.sql(add(1, 2));
      await app.load();
      await shop.sql(`${add(3, 5)} alter table orders drop total`);
      return app;
    };

    it('stops, until the column is put back', async () => {
      const app = await inDoubt();
      expect((await app.stopped('ROWS_IN_DOUBT')).text).toContain('which of 5 rows');
      expect(app.ids()).toEqual([1, 2]);
      await shop.sql('alter table orders add total numeric(6,2) default 1.5');
      await app.load();
      expect(app.ids()).toEqual(range(1, 5));
    });

    it.each([
      ['refresh', [1, 2, 3, 4, 5]],
      ['bookmark reset', [1, 1, 2, 2, 3, 4, 5]],
      ['bookmark set', [1, 2]],
    ])('stops, until the %s that its hint names', async (verb, ids) => {
      const app = await inDoubt();
      const { hint } = await app.stopped('ROWS_IN_DOUBT');
      await command(app, `${new RegExp(`"(dogear ${verb} .*?)"`).exec(hint)[1]} --yes`);
      await app.load();
      expect(app.ids()).toEqual(ids);
    });

    it('sends them all again to a merge', async () => {
      await (await inDoubt(reading({ column: 'at' }, merging))).load();
      expect(await shop.sql('select id::int from copy order by id')).toEqual(range(1, 5).map((id) => ({ id })));
    });
  });

  it.each([
    ['drop total', 'total is gone'],
    ['rename total to amount', 'total is gone, amount is new and has values'],
    ['add extra int default 7', 'extra is new and has values'],
    ['add extra int', undefined],
  ])('says once which outputs are out of date: %s', async (edit, said) => {
    const app = await orders('primary key');
    await shop.sql(add(1, 1, 'now()'));
    await app.load();
    await shop.sql(`alter table orders ${edit}`);
    const warned = (await app.load()).messages.find(({ code }) => code === 'OUTPUTS_OUT_OF_DATE');
    expect(warned?.text).toEqual(said && expect.stringMatching(`${said}.* rows_out are out of date`));
    expect(codesIn(await app.load())).toEqual([]);
  });

  it.each([
    ['a query', { query: 'select *, now() as seen from base' }],
    ['a query that selects the id of its run', { query: 'select id, at, ${run_id} run from base where at < now()' }],
    ['a view', { table: 'orders' }],
  ])('delivers ties once from %s with a column that differs at every read', async (_, source) => {
    const app = withTestClock(
      await shop.scenario(
        `create table base (id int, at timestamptz default '2025-03-01Z'); insert into base values (1), (2);
         create view orders as select *, clock_timestamp() as seen from base`,
        { inputs: { rows: { connection: 'shop', ...source, bookmark: { column: 'at' } } } },
      ),
    );
    await app.load();
    await app.load();
    await shop.sql('insert into base values (3)');
    await app.load();
    await app.load();
    expect(app.ids()).toEqual([1, 2, 3]);
  });

  it('repeats no row when an edit of the query changes their values', async () => {
    const query = (list) => ({
      inputs: { rows: { connection: 'shop', query: `select id, at, ${list} from orders`, bookmark: { column: 'at' } } },
    });
    const app = await orders('', query('note'));
    await shop.sql(add(1, 2, "'2025-03-01 10:05Z'"));
    await app.load();
    await shop.sql(add(3, 3, "'2025-03-01 10:00Z'"));
    await app.edit(query('upper(note) as note'));
    expect(messageIn(await app.load(), 'SOURCE_CHANGED').level).toBe('warning');
    expect(app.ids()).toEqual([1, 2, 3]);
  });
});

needs('mysqld')('a migration of a MySQL source', () => {
  it('repeats no row when date-times gain a fraction, which changes how they are spelt', async () => {
    const shop = await freshMysql();
    onTestFinished(() => shop.close());
    const add = (id) => `insert into orders values (${id}, '2025-03-01 10:00', '2025-01-01');`;
    await shop.query(`create table orders (id int primary key, at datetime, paid datetime); ${add(1)}`);
    const app = withTestClock(await scenario(reading({ column: 'at' }), { shop: shop.settings }));
    await app.load();
    await shop.query(`${add(2)} alter table orders modify at datetime(6), modify paid datetime(3)`);
    await app.load();
    await app.load();
    expect(app.ids()).toEqual([1, 2]);
  });
});
