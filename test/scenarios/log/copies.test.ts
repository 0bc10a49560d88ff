import { expect, it } from 'vitest';
import { codesIn, here, messageIn } from '../../support/scenario.ts';
import { attempt, command, follow } from '../../support/scenario-command.ts';
import { heldBy } from '../../support/scenario-outputs.ts';
import { needs } from '../../support/servers/needs.ts';
import { appended, BOTH, logged, loggedShop, merged, ORDERS } from './logged-shop.ts';

needs('postgres')("a log bookmark's copies and refreshes", () => {
  const shop = loggedShop();

  it('gives a row that was written during the copy once', async () => {
    const app = await shop(ORDERS);
    const run = await app.hold('Load');
    await app.sql("insert into orders values (3, 'c')");
    const open = await app.database.session();
    await open("begin; insert into orders values (4, 'd')");
    await run.release();
    await open('commit');
    await app.load();
    expect(app.changes()).toEqual(['read 1 a', 'read 2 b', 'read 3 c', 'insert 4 d']);
  });

  it('cuts the first copy across runs while the table changes', async () => {
    const app = await shop(`${ORDERS} insert into orders select n, 'n' from generate_series(3, 7) n`, {
      ...BOTH,
      maxRows: 3,
    });
    expect(await app.load({ once: true })).toMatchObject({ more: true });
    await app.sql(
      "update orders set id = 0 where id = 6; update orders set note = 'z' where id in (1, 5); insert into orders values (8)",
    );
    await app.verified();
    await app.load();
    await app.idle();
    expect(app.changes().slice(3)).toEqual([
      'insert 0 n',
      'update 1 z',
      'insert 8',
      'read 4 n',
      'read 5 z',
      'read 7 n',
    ]);
    expect(await app.verified()).toEqual([8, 8]);
  });

  it('cuts a copy by the replica identity, where that is not the primary key', async () => {
    const app = await shop(
      `create table orders (id int primary key, note text not null);
      create unique index by_note on orders (note); alter table orders replica identity using index by_note;
      insert into orders values (1, 'f'), (2, 'd'), (3, 'c'), (4, 'a')`,
      { inputs: { orders: logged() }, outputs: { changes: appended() }, maxRows: 2 },
    );
    await app.load({ once: true });
    await app.sql("insert into orders values (0, 'e'), (9, 'b'); delete from orders where note in ('a', 'f')");
    await app.load();
    await app.idle();
    expect(app.changes().toSorted()).toEqual([
      'delete a',
      'insert 9 b',
      'read 0 e',
      'read 2 d',
      'read 3 c',
      'read 4 a',
    ]);
    expect(await app.verified()).toEqual([4]);
  });

  it("sorts changes into the ranges of a copy by the key's own order, until a truncation", async () => {
    const app = await shop(
      `create table orders (note text collate "en-x-icu", id int, primary key (note, id));
      insert into orders values ('a', 1), ('B', 2), ('c', 3), ('D', 4), ('e', 5), ('F', 6)`,
      { inputs: { orders: logged() }, outputs: { changes: appended() }, maxRows: 2 },
    );
    await app.load({ once: true });
    await app.sql("insert into orders values ('b', 7), ('C', 8)");
    await app.load({ once: true });
    expect(app.changes()).toEqual(['read 1 a', 'read 2 B', 'insert 7 b', 'read 3 c', 'read 8 C']);
    await app.sql("truncate orders; insert into orders values ('e', 9)");
    await app.load();
    await app.idle();
    expect([app.changes().slice(10), await app.verified()]).toEqual([['insert 9 e'], [1]]);
  });

  it('refreshes one output and leaves the bookmark to the other', async () => {
    const app = await shop(ORDERS);
    await app.load();
    await app.sql("update orders set note = 'A' where id = 1; delete from orders where id = 2");
    await command(app, 'dogear refresh load --output merged');
    await app.idle();
    expect([app.changes().slice(2), await app.verified()]).toEqual([
      ['update 1 A', 'delete 2'],
      [1, 1],
    ]);
  });

  it('refuses to refresh an appended output alone, and the repair that it names gives each row once', async () => {
    const app = await shop(ORDERS, { ...BOTH, outputs: { merged: merged() } });
    await app.load();
    await app.edit(BOTH);
    const lacking = messageIn(await app.load(), 'OUTPUT_LACKS_HISTORY');
    expect(lacking.hint).toContain('"dogear verify load --repair --output changes"');
    await app.sql("insert into orders values (3, 'c')");
    const { result } = await attempt(app, 'dogear refresh load --output changes');
    await follow(app, messageIn(result, 'CANNOT_REFRESH'), /repair/);
    expect(codesIn(await app.load())).not.toContain('OUTPUT_LACKS_HISTORY');
    expect(
      app
        .rows('changes')
        .map(({ id }) => Number(id))
        .toSorted(),
    ).toEqual([1, 2, 3]);
    expect(await app.verified()).toEqual([3, 3]);
  });

  it('takes over from a bookmark on a column by a refresh, which `check` suggests and the refusal names', async () => {
    const app = await shop(`${ORDERS} alter table orders add updated_at timestamptz`);
    const byId = { ...BOTH, inputs: { orders: logged('orders', { bookmark: { column: 'id' } }) } };
    expect(await app.edit(byId)).toMatchObject([{ level: 'info', code: 'UPDATES_UNSEEN' }]);
    const { hint } = messageIn(await app.operations.check({ ...here, connect: true }), 'UPDATES_UNSEEN');
    expect(hint).toMatch(/column: updated_at.*log: true/);
    await app.load();
    await app.sql('delete from orders where id = 2');
    await app.edit(BOTH);
    await follow(app, await app.stopped('BOOKMARK_KIND_CHANGED'), /refresh/);
    expect(await app.verified()).toEqual([1, 1]);
    await app.edit(byId);
    await command(app, 'dogear refresh load');
    expect(await app.slots()).toEqual([]);
  });

  it("copies one table again and leaves the others' history", async () => {
    const outputs = {
      a: merged('a', { from: 'orders' }),
      b: appended('b', { from: 'orders' }),
      c: appended('changes', { from: 'lines' }),
    };
    const app = await shop(`${ORDERS} create table lines (id int primary key)`, {
      inputs: { orders: logged(), lines: logged('lines') },
      outputs,
    });
    await app.load();
    await app.sql('insert into lines values (1); delete from lines; alter table orders add n int default 1');
    await app.recovers();
    expect(app.changes()).toEqual(['insert 1', 'delete 1']);
  });

  it('names a Reset and a repair where an output rules out a refresh', async () => {
    const app = await shop(ORDERS, { ...BOTH, outputs: { merged: merged(), one: appended(), other: appended() } });
    await app.load();
    await app.sql('alter table orders add n int default 1; delete from orders where id = 2');
    const lost = await app.stopped('LOG_LOST');
    await follow(app, lost, /reset/);
    await app.load();
    expect(lost.hint).toContain('"dogear verify load --repair"');
    await command(app, 'dogear verify load --repair --output merged');
    expect(await heldBy(app, 'merged')).toEqual(['["1","a","1"]']);
  });
});
