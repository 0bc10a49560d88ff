import pg from 'pg';
import { expect, it, onTestFinished, vi } from 'vitest';
import { codesIn, here, messageIn, refusalOf } from '../../support/scenario.ts';
import { attempt, command, follow } from '../../support/scenario-command.ts';
import { heldBy } from '../../support/scenario-outputs.ts';
import { needs } from '../../support/servers/needs.ts';
import { appended, BOTH, logged, loggedShop, merged, ORDERS } from './logged-shop.ts';

/** Too random to be compressed, so that it is kept apart from its row. */
const large = (seed) => `(select string_agg(md5('${seed}' || n), '') from generate_series(1, 300) n)`;

needs('postgres')('a log bookmark', () => {
  const shop = loggedShop();

  it('copies the table, and then delivers each change once, in the order of commits', async () => {
    const app = await shop(ORDERS);
    await app.load();
    const slow = await app.database.session();
    await slow("begin; insert into orders values (3, 'slow')");
    await app.sql("update orders set note = 'A' where id = 1");
    await app.sql("begin; insert into orders values (9, 'never'); rollback");
    await app.load();
    await app.sql('update orders set id = 20 where id = 2');
    await slow('delete from orders where id = 1; commit');
    expect((await app.operations.plan(here)).inputs.orders.rows).toBe(4);
    await app.load();
    const [position] = await app.positions();
    expect(await app.load()).toMatchObject({ batchId: null });
    expect(await app.positions()).toEqual([position]);
    const all = ['read 1 a', 'read 2 b', 'update 1 A', 'delete 2', 'insert 20 b', 'insert 3 slow', 'delete 1'];
    expect(app.changes()).toEqual(all);
    const byStamp = (a, b) => a._change_lsn - b._change_lsn || a._change_number - b._change_number;
    expect(app.rows('changes').toSorted(byStamp)).toEqual(app.rows('changes'));
    expect(await heldBy(app, 'merged')).toEqual(['["20","b"]', '["3","slow"]']);
    expect(await app.verified()).toEqual([2, 2]);
  });

  it('sees a commit that has not reached the disk yet', async () => {
    const app = await shop(ORDERS);
    await app.load();
    await app.sql("set synchronous_commit = off; insert into orders values (3, 'c')");
    expect((await app.load()).inputs.orders.rows).toBe(1);
  });

  it("spells every type as the copy does, whatever the session's settings", async () => {
    const values = `'{a,"b c",NULL}', '{{1,2},{3,4}}', '{"2020-01-01 00:00:00.123456+05"}', 'glad', 1.50, 12.34, 0.1, 0.30000000000000004,
      '2020-02-03 04:05:06.123456+07', '2020-02-03 04:05:06.000001', 'infinity', '23:59:59.999999', '1 year 90 minutes', '\\x00ff',
      E'"a",\\r\\nb\\\\', '', 'x', '{"a": 1.10}', (1, 'p q'), 9223372036854775807, 1e-40, true, '[1,5)'`;
    const app = await shop(
      `create type mood as enum ('sad', 'glad'); create type pair as (n int, t text); create domain price as numeric(10,2) not null;
      create table orders (id int primary key, a text[], b int[], c timestamptz[], d mood, e price, f money, g real, h float8,
        i timestamptz, j timestamp, k date, l time, m interval, n bytea, o text, p text, q char(3), r jsonb, s pair,
        t bigint, u numeric, v bool, w int4range);
      insert into orders values (1, ${values});
      do $$ begin execute format('alter database %I set timezone = ''Asia/Kolkata''', current_database());
        execute format('alter database %I set datestyle = ''SQL, DMY''', current_database());
        execute format('alter database %I set extra_float_digits = -3', current_database()); end $$`,
      {
        inputs: { orders: logged(), direct: logged('orders', { exclude: ['a', 'b', 'c', 'f'] }) },
        outputs: { changes: appended('changes', { from: 'orders' }), plain: appended('plain', { from: 'direct' }) },
      },
    );
    await app.load();
    await app.sql(
      `insert into orders values (2, ${values}); insert into orders (id, e) values (3, 0); delete from orders where id = 3`,
    );
    await app.load();
    for (const path of ['changes', 'plain']) {
      const [copied, inserted, , deleted] = app
        .lines(path)
        .map((line) => line.replace(/^\{"id":\d,|,"_change".*/g, ''));
      expect(inserted).toBe(copied);
      expect(deleted).toMatch(/^("\w":null,?)+$/);
    }
    expect(await app.verified()).toEqual([2, 2]);
  });

  it.each([
    ['numeric(5,2)', "'NaN'"],
    ['date', "'0044-03-15 BC'"],
  ])('stops at a %s that no output can hold, and a refresh goes past it', async (type, value) => {
    const app = await shop(`${ORDERS} alter table orders add odd ${type}`);
    await app.load();
    await app.sql(`update orders set odd = ${value}; update orders set odd = null`);
    await follow(app, await app.stopped('VALUE_DOES_NOT_FIT'), /refresh/);
    await app.load();
  });

  it('names the same way past a value that a declared type refuses', async () => {
    const app = await shop('create table orders (id int primary key, note text)', {
      ...BOTH,
      inputs: { orders: logged('orders', { columns: { note: 'integer' } }) },
    });
    await app.load();
    await app.sql("insert into orders values (1, 'x'); update orders set note = '7'");
    await follow(app, await app.stopped('BAD_VALUE'), /refresh/);
    expect(await app.verified()).toEqual([1, 1]);
  });

  it('says that a rejected row comes again once it is corrected, and it does', async () => {
    const app = await shop('create table orders (id int primary key, note text)', {
      ...BOTH,
      inputs: { orders: logged('orders', { columns: { note: 'integer' }, onBadRow: 'reject' }) },
    });
    await app.load();
    await app.sql("insert into orders values (1, 'x')");
    expect(messageIn(await app.load(), 'ROWS_REJECTED').hint).toContain('the log brings each correction');
    await app.sql("update orders set note = '7'");
    await app.load();
    expect([app.changes(), await heldBy(app, 'merged')]).toEqual([['update 1 7'], ['["1","7"]']]);
  });

  it.each(['default', 'full'])(
    'keeps large values that an update left alone, with the identity %s',
    async (identity) => {
      const app = await shop(`create table orders (id int primary key, note text, body text);
      alter table orders replica identity ${identity};
      insert into orders values (1, 'a', ${large(1)}), (2, 'b', ${large(2)}), (3, 'c', ${large(3)})`);
      await app.load();
      await app.sql(`update orders set note = 'x'; update orders set id = 10 where id = 1; update orders set id = 1 where id = 2;
      update orders set id = 2 where id = 10; update orders set body = ${large(4)} where id = 3; update orders set note = 'y'`);
      const run = await app.load();
      expect(await app.verified()).toEqual([3, 3]);
      expect(codesIn(run).includes('VALUES_READ_AGAIN')).toBe(identity === 'default');
      const bodies = app.rows('changes').map(({ body }) => body);
      if (identity === 'full') expect(bodies.slice(3, 6)).toEqual(bodies.slice(0, 3));
    },
  );

  it('works out generated columns as they were at each change, and stages no excluded column', async () => {
    const app = await shop(
      `create table orders (id int primary key, secret text, note text generated always as (length(secret)::text) stored);
      insert into orders values (1, 'hidden')`,
      { ...BOTH, inputs: { orders: logged('orders', { exclude: ['secret'] }) } },
    );
    await app.load();
    // A newer server then leaves them out, as every older one does.
    await app.sql(`do $$ begin if current_setting('server_version_num')::int >= 180000 then
      alter publication dogear_load_staging set (publish_generated_columns = none); end if; end $$`);
    await command(app, 'dogear refresh load');
    await app.sql("update orders set secret = 'hidden!'; update orders set secret = 'hidden!!'; delete from orders");
    const run = await app.hold('Seal');
    expect(Object.values(app.files('.dogear/objects')).join()).not.toContain('hidden');
    await run.release();
    expect(app.changes()).toEqual(['read 1 6', 'update 1 7', 'update 1 8', 'delete 1']);
  });

  it('passes deletes through filters, and takes out a row that no longer passes', async () => {
    const filters = { kept: { where: "note <> 'out'", select: ['id', 'upper(note) as note'] } };
    const app = await shop(`${ORDERS} insert into orders values (3, 'out')`, { ...BOTH, filters });
    await app.load();
    await app.sql(`delete from orders where id = 1; update orders set note = 'out' where id = 2;
      insert into orders values (4, 'out'); update orders set note = 'in' where id = 3`);
    expect(await app.verified()).toEqual([0, 0]);
    await app.load();
    expect(app.changes()).toEqual(['read 1 A', 'read 2 B', 'delete 1', 'delete 2', 'update 3 IN']);
    expect(await heldBy(app, 'merged')).toEqual(['["3","IN"]']);
    expect(await app.verified()).toEqual([1, 1]);
  });

  it('delivers a truncation in its place among the changes', async () => {
    const table = { connection: 'shop', table: 'copy', mode: 'merge', key: ['id'] };
    const app = await shop(ORDERS, { ...BOTH, outputs: { ...BOTH.outputs, table } });
    await app.load();
    await app.sql("delete from orders where id = 2; insert into orders values (3, 'c')");
    await app.sql("insert into orders values (4, 'unseen'); truncate orders; insert into orders values (1, 'again')");
    expect((await attempt(app, 'dogear verify load')).result.messages).toMatchObject([{ code: 'CANNOT_VERIFY' }]);
    await app.load();
    await app.idle();
    const changes = app.changes().slice(2);
    expect([changes.slice(0, 2), changes.slice(2, 4).sort(), changes.slice(4)]).toEqual([
      ['delete 2', 'insert 3 c'],
      ['delete 1', 'delete 3'],
      ['insert 1 again'],
    ]);
    expect(await app.verified()).toEqual([1, 1, 1]);
    await app.sql('truncate orders');
    await app.load();
    expect([await heldBy(app, 'merged'), await heldBy(app, 'table'), app.changes().at(-1)]).toEqual([
      [],
      [],
      'delete 1',
    ]);
  });

  it('appends whole rows for a table with no key, and refuses to merge them', async () => {
    const parted = appended('parted', { format: 'parquet', partitionBy: { first: 'note[1]' } });
    const project = { inputs: { orders: logged() }, outputs: { changes: appended(), parted } };
    const app = await shop(
      "create table orders (id int, note text); alter table orders replica identity full; insert into orders values (1, 'a'), (1, 'a')",
      BOTH,
    );
    expect((await app.stopped('CANNOT_REMOVE')).text).toContain('no key to merge on');
    await app.edit(project);
    await app.load();
    await app.sql("update orders set note = 'b' where ctid = '(0,1)'");
    await app.sql('truncate orders');
    await app.load();
    await app.idle();
    expect(app.changes()).toEqual(['read 1 a', 'read 1 a', 'delete 1 a', 'insert 1 b', 'truncate']);
  });

  it("refuses a merge on another key than the log's, until that is the table's identity", async () => {
    const app = await shop(
      `${ORDERS} alter table orders alter note set not null; create unique index by_note on orders (note)`,
      {
        inputs: { orders: logged() },
        outputs: { merged: merged('merged', { key: ['note'] }) },
      },
    );
    expect((await app.stopped('CANNOT_REMOVE')).hint).toContain('REPLICA IDENTITY');
    await app.sql('alter table orders replica identity using index by_note');
    await app.load();
    await app.sql("update orders set note = 'c' where id = 1; delete from orders where id = 2");
    await app.load();
    expect(await heldBy(app, 'merged')).toEqual(['["1","c"]']);
  });

  it("shares one slot among a pipeline's inputs, and cuts runs only between transactions", async () => {
    const project = (...names) => ({
      maxRows: 2,
      inputs: Object.fromEntries(names.map((name) => [name, logged(name)])),
      outputs: Object.fromEntries(names.map((name) => [`${name}_out`, appended(name, { from: name, lineage: true })])),
    });
    const app = await shop(
      `${ORDERS} create table lines (id int primary key); create table later as select 1 as id`,
      project('orders', 'lines'),
    );
    await app.load();
    for (const id of [10, 20, 30])
      await app.sql(`insert into orders values (${id}), (${id + 1}), (${id + 2}); insert into lines values (${id})`);
    await app.sql('alter table later add primary key (id)');
    await app.edit(project('orders', 'lines', 'later'));
    await app.load();
    await app.idle();
    const batchesOf = (path) =>
      app.rows(path).flatMap(({ _change, _batch_id }) => (_change === 'insert' ? _batch_id : []));
    expect(new Set(batchesOf('lines')).size).toBe(3);
    expect(batchesOf('orders')).toEqual(batchesOf('lines').flatMap((batch) => [batch, batch, batch]));
    expect([await app.verified(), (await app.slots()).length]).toEqual([[11, 3, 1], 1]);
  });

  it('finds and mends damage to appended changes, and is quiet about those still to come', async () => {
    const table = { connection: 'shop', table: 'history' };
    const app = await shop(`${ORDERS} insert into orders values (3, 'c'), (4, 'd')`, {
      inputs: { orders: logged() },
      outputs: { table },
    });
    await app.load();
    await app.sql(
      "update orders set note = 'x' where id = 1; update orders set note = 'a' where id = 1; delete from orders where id = 2",
    );
    await app.load();
    await app.sql(`delete from history where _change = 'delete' or id = 3 or (note = 'a' and _change = 'update');
      update orders set note = 'pending' where id = 4`);
    expect((await attempt(app, 'dogear verify load')).result.outputs.table).toMatchObject({
      missing: 1,
      extra: 1,
      different: 1,
    });
    await command(app, 'dogear verify load --repair');
    await app.load();
    expect(await app.verified()).toEqual([3]);
    const explained = await app.operations.explain({ ...here, input: 'orders', where: 'id < 4' });
    expect(explained).toMatchObject({ delivered: true, findings: [{ rows: 2 }] });
  });

  it("can't be set, rewound or undone, and says so", async () => {
    const app = await shop(ORDERS);
    const first = await app.load();
    await app.sql('delete from orders where id = 1');
    const second = await app.load();
    const refusals = [
      app.change({ kind: 'set', input: 'orders', after: ['0/0'] }),
      app.change({ kind: 'start-from-now', input: 'orders' }),
      app.change({ kind: 'rewind', to: first.id }),
      app.operations.previewMend({ ...here, mend: { kind: 'undo', run: second.id } }),
    ].map(refusalOf);
    for (const { message, details } of await Promise.all(refusals)) {
      expect(message).toContain('follows a log');
      expect(details.hint).toContain('dogear refresh load');
    }
  });

  it('tells a text file of a truncation by a binary key', async () => {
    const app = await shop("create table orders (id bytea primary key); insert into orders values ('\\x00ff')", {
      ...BOTH,
      outputs: { changes: appended() },
    });
    await app.load();
    await app.sql('truncate orders');
    await app.load();
    const [read, deleted] = app.rows('changes');
    expect(deleted).toMatchObject({ id: read.id, _change: 'delete' });
  });

  it('works out no generated column from a large value that has gone', async () => {
    const app = await shop(`create table orders (id int primary key, note text, body text not null,
      share int generated always as (100000 / length(coalesce(body, ''))) stored); insert into orders values (1, 'a', ${large(1)})`);
    await app.load();
    await app.sql("update orders set note = 'b'; delete from orders");
    await app.load();
    expect(app.changes()).toEqual(['read 1 a', 'update 1 b', 'delete 1']);
  });

  it("keeps rows out of the statements that it sends, and excluded values out of the server's reach", async () => {
    const app = await shop('create table orders (id int primary key, tags text[], secret text)', {
      ...BOTH,
      inputs: { orders: logged('orders', { exclude: ['secret'] }) },
    });
    await app.load();
    await app.sql("insert into orders values (1, '{shown}', 'hidden')");
    const query = vi.spyOn(pg.Client.prototype, 'query');
    onTestFinished(() => query.mockRestore());
    await app.load();
    const sent = query.mock.calls.map(([one]) => one);
    expect(JSON.stringify(sent)).toContain('shown');
    expect(JSON.stringify(sent)).not.toContain('hidden');
    expect(sent.map((one) => one.text ?? one).join()).not.toContain('shown');
  });

  it('moves to another state through an export', async () => {
    const app = await shop(ORDERS);
    await app.load();
    const { bookmarks } = await app.operations.exportBookmarks(here);
    await app.sql("alter table orders add extra int; insert into orders values (3, 'c')");
    await app.change({ kind: 'import', bookmarks });
    await app.load();
    expect(app.changes()).toEqual(['read 1 a', 'read 2 b', 'insert 3 c']);
  });
});
