import { join } from 'node:path';
import Sqlite from 'libsql';
import { describe, expect, it, onTestFinished } from 'vitest';
import { scenario } from '../support/scenario.ts';
import { withTestClock } from '../support/scenario-clock.ts';
import { command } from '../support/scenario-command.ts';
import { postgresShop, table } from '../support/scenario-postgres.ts';
import { freshMysql } from '../support/servers/mysql.ts';
import { needs } from '../support/servers/needs.ts';
import { temporaryFolder } from '../support/surroundings.ts';

const byId = { inputs: { rows: table(true) } };
const fill = (count, note) => `insert into orders (note) values ${Array(count).fill(`('${note}')`)};`;
const notes = (app, note) => app.rows().filter((row) => row.note === note).length;

/** `open` gives a project that has loaded ids 1 to 10, and a way to run SQL. */
function idsThatStartAgain(open, { restart, rewrite }) {
  it.each([0, 6, 15])('stops when the ids start again and %i rows follow, until a Reset', async (count) => {
    const { app, sql } = await open();
    await sql(restart + (count === 0 ? '' : fill(count, 'new')));
    const { hint, node } = await app.stopped('SOURCE_WENT_BACK');
    expect([node, notes(app, 'new')]).toEqual(['rows', 0]);
    await command(app, `${/"(dogear bookmark reset .*?)"/.exec(hint)[1]} --yes`);
    await app.load();
    expect(notes(app, 'new')).toBe(count);
  });

  it('goes on after a Set', async () => {
    const { app, sql } = await open();
    await sql(restart + fill(6, 'new'));
    await app.stopped('SOURCE_WENT_BACK');
    await app.change({ kind: 'set', input: 'rows', after: ['2'] });
    await app.load();
    expect(notes(app, 'new')).toBe(4);
  });

  it.each(['delete from orders where id > 1', 'delete from orders', rewrite])('goes on after: %s', async (edit) => {
    const { app, sql } = await open();
    await sql(edit);
    await app.load();
    await sql(fill(2, 'new'));
    await app.load();
    expect([notes(app, 'old'), notes(app, 'new')]).toEqual([10, 2]);
  });
}

needs('postgres')('a source that goes back, on PostgreSQL', () => {
  const shop = postgresShop();
  const open = async () => {
    const create = 'create table orders (id int generated always as identity primary key, note text);';
    const app = withTestClock(await shop.scenario(create + fill(10, 'old'), byId));
    await app.load();
    return { app, sql: shop.sql };
  };
  idsThatStartAgain(open, {
    restart: 'truncate orders restart identity;',
    rewrite: 'alter table orders alter id type bigint',
  });

  it('goes on where ids are given by hand, and the sequence never moves', async () => {
    const app = await shop.scenario('create table orders (id serial primary key); insert into orders values (5)', byId);
    await app.load();
    await shop.sql('delete from orders');
    await app.load();
    await shop.sql('insert into orders values (6)');
    await app.load();
    expect(app.ids()).toEqual([5, 6]);
  });

  describe('in daily tables', () => {
    const daily = async (second, edit = '') => {
      const inputs = { rows: table({ column: 'id', openTransactions: 'ignore' }, 'log_${date:%d}') };
      const app = await shop.scenario('create table log_01 as select generate_series(1, 5) as id', { inputs });
      await app.load({ date: '2025-03-01' });
      await shop.sql(`create table log_02 as select generate_series(${second}) as id; ${edit}`);
      return app;
    };

    it.each([
      ['1, 3', ''],
      ['1, 9', ''],
      ['3, 9', 'drop table log_01'],
    ])("stops when the next day's ids are %s", async (second, edit) => {
      const app = await daily(second, edit);
      expect((await app.stopped('SOURCE_WENT_BACK', { date: '2025-03-02' })).hint).toContain('date-time column');
    });

    it('goes on when they go on', async () => {
      const app = await daily('6, 7');
      await app.load({ date: '2025-03-02' });
      await app.load({ date: '2025-03-02' });
      expect(app.ids()).toEqual([1, 2, 3, 4, 5, 6, 7]);
    });
  });
});

needs('mysqld')('a source that goes back, on MySQL', () => {
  const open = async () => {
    const shop = await freshMysql();
    onTestFinished(() => shop.close());
    await shop.query(`create table orders (id int auto_increment primary key, note text); ${fill(10, 'old')}`);
    const app = withTestClock(await scenario(byId, { shop: shop.settings }));
    await app.load();
    return { app, sql: shop.query };
  };
  idsThatStartAgain(open, { restart: 'truncate orders;', rewrite: 'alter table orders force' });
});

describe('a SQLite table that gives the ids of deleted rows to new ones', () => {
  const open = async (count) => {
    const path = join(temporaryFolder(), 'shop.db');
    const database = new Sqlite(path);
    onTestFinished(() => database.close());
    database.exec(`create table orders (id integer primary key, note text); ${fill(count, 'old')}`);
    const app = await scenario(byId, { shop: { type: 'sqlite', path } });
    await app.load();
    return { app, sql: (text) => database.exec(text) };
  };

  it('has them delivered, but not a row that was only updated', async () => {
    const { app, sql } = await open(10);
    sql("update orders set note = 'changed' where id = 2");
    await app.load();
    sql(`delete from orders where id > 6; ${fill(3, 'new')}`);
    await app.load();
    await app.load();
    expect(['old', 'changed', 'new'].map((note) => notes(app, note))).toEqual([10, 0, 3]);
  });

  it('stops when more may have been given out again than are remembered', async () => {
    const { app, sql } = await open(1_200);
    sql(`delete from orders; ${fill(600, 'new')}`);
    await app.stopped('SOURCE_WENT_BACK');
    expect(notes(app, 'new')).toBe(0);
  });
});
