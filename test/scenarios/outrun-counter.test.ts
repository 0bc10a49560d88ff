import { expect, it } from 'vitest';
import { postgresShop, table } from '../support/scenario-postgres.ts';
import { needs } from '../support/servers/needs.ts';

needs('postgres')('a sequence that is behind the rows of its table', () => {
  const shop = postgresShop();
  const add = 'insert into orders default values';
  const orders = (rows) =>
    shop.scenario(`create table orders (id serial primary key); ${add}; ${rows}`, { inputs: { rows: table(true) } });

  it('stops no run while the ids come from elsewhere, and stops them once it is used', async () => {
    const app = await orders('insert into orders values (500)');
    await app.load();
    await shop.sql('insert into orders values (501)');
    await app.load();
    expect(app.ids()).toEqual([1, 500, 501]);
    await shop.sql(add);
    expect((await app.stopped('SOURCE_WENT_BACK')).text).toContain('The next id will be 3');
  });

  it('stops runs when it is set back into ids that were purged', async () => {
    const app = await orders(`${add}; ${add}; delete from orders where id < 3`);
    await app.load();
    await shop.sql(`select setval('orders_id_seq', 1); ${add}`);
    await app.stopped('SOURCE_WENT_BACK');
  });
});
