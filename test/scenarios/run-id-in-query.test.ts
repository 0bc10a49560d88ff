import { expect, it } from 'vitest';
import { postgresShop } from '../support/scenario-postgres.ts';
import { needs } from '../support/servers/needs.ts';

needs('postgres')("a query that selects its run's id", () => {
  const shop = postgresShop();

  it.each(['${run_id} as run', "id || '${run_id}'"])('delivers tied rows once: %s', async (selected) => {
    const rows = { connection: 'shop', query: `select *, ${selected} from orders`, bookmark: { column: 'at' } };
    const app = await shop.scenario('create table orders (id, at) as values (1, 1), (2, 1)', { inputs: { rows } });
    for (let run = 0; run < 3; run++) await app.load();
    expect(app.ids()).toEqual([1, 2]);
  });
});
