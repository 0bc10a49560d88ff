import { expect, it, onTestFinished } from 'vitest';
import { codesIn, here, scenario } from '../support/scenario.ts';
import { table } from '../support/scenario-postgres.ts';
import { freshMysql } from '../support/servers/mysql.ts';
import { needs } from '../support/servers/needs.ts';

needs('mysqld')('a zero date in a MySQL bookmark column', () => {
  it.each(['datetime not null', 'timestamp null'])('of type %s stops runs, or loads once as NULL', async (type) => {
    const shop = await freshMysql();
    onTestFinished(() => shop.close());
    await shop.query(`set sql_mode = ''; create table orders (id int primary key, at ${type});
      insert into orders values (1, '2025-03-01')`);
    const inputs = { rows: table({ column: 'at', openTransactions: 'ignore' }) };
    const app = await scenario({ inputs }, { shop: shop.settings });
    await app.load();
    await shop.query("insert into orders values (2, '0000-00-00')");
    expect((await app.stopped('VALUE_DOES_NOT_FIT')).hint).toContain('zeroDates: empty');
    await app.edit({
      connections: { shop: { ...shop.settings, zeroDates: 'empty' } },
      pipelines: { load: { inputs } },
    });
    await app.load();
    await shop.query("insert into orders values (3, '0000-00-00')");
    await app.load();
    await app.load();
    expect(app.ids()).toEqual([1, 2, 3]);
    expect(app.rows().filter(({ at }) => at === null)).toHaveLength(2);
  });

  it('is not delivered again from a position that kept no record of it', async () => {
    const shop = await freshMysql();
    onTestFinished(() => shop.close());
    await shop.query(`set sql_mode = ''; create table orders (id int primary key, at datetime);
      insert into orders values (1, '2025-03-01'), (2, null)`);
    const inputs = { rows: table({ column: 'at', openTransactions: 'ignore' }) };
    const app = await scenario({ inputs }, { shop: { ...shop.settings, zeroDates: 'empty' } });
    await app.load();
    const { bookmarks } = await app.operations.exportBookmarks(here);
    delete bookmarks[0].position.sourceColumns;
    await app.change({ kind: 'import', bookmarks });
    await shop.query("insert into orders values (3, '0000-00-00'), (4, null)");
    await app.stopped('ROWS_IN_DOUBT');
    await shop.query('delete from orders where id = 4');
    expect(codesIn(await app.load())).toContain('EDGE_REBUILT');
    await shop.query("insert into orders values (5, '0000-00-00')");
    await app.load();
    expect(app.ids()).toEqual([1, 2, 5]);
  });
});
