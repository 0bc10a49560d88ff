import { expect, it } from 'vitest';
import { postgresShop, table } from '../support/scenario-postgres.ts';
import { needs } from '../support/servers/needs.ts';

needs('postgres')('a column of local time, in the hour that repeats', () => {
  const shop = postgresShop();
  const timezone = 'America/Chicago';

  it.each([
    ['', {}],
    ['default now()', {}],
    ['default now()', { timezone }],
    ['', { timezone, lookback: '10m' }],
    ['', { timezone, openTransactions: 'ignore' }],
  ])('loses no row: timestamp %s, with %j', async (stamp, settings) => {
    const app = await shop.scenario(
      `create table orders (id int, at timestamp ${stamp}); insert into orders values (1, '2025-11-02 01:55')`,
      { inputs: { rows: table({ column: 'at', ...settings }) } },
    );
    await app.load();
    await shop.sql("insert into orders values (2, '2025-11-02 01:05')");
    await app.load();
    await app.load();
    expect(app.ids()).toEqual([1, 2]);
  });
});
