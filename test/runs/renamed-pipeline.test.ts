import { describe, expect, it } from 'vitest';
import { csv, inbox, jsonl, refusalOf, scenario } from '../support/scenario.ts';

const named = (name, more = {}) => {
  const outputs = { out: { connection: 'lake', path: '${environment}', format: 'jsonl' } };
  return { pipelines: { [name]: { inputs: { files: inbox() }, outputs, ...more } } };
};
const [staging, production] = ['staging', 'production'].map((environment) => ({ pipeline: 'sales', environment }));
const shop = { type: 'sqlite', path: 'shop.db' };
const table = { connection: 'shop', table: 'orders', bookmark: { column: 'id' } };
const reset = { kind: 'reset', input: 'files' };

/** `load` has read one file in both environments, and is now called `sales`. */
async function renamed() {
  const app = await scenario(named('load'));
  app.put('a.csv', csv(1));
  for (const environment of ['staging', 'production']) await app.load({ environment });
  app.put('b.csv', csv(2));
  await app.edit(named('sales'));
  return app;
}

async function expectStop(app, where) {
  expect((await refusalOf(app.run(where))).code).toBe('INPUT_RENAMED');
}

describe('a pipeline that looks renamed', () => {
  it('still stops in production after a Reset in staging, and "formerly" then repeats nothing in either', async () => {
    const app = await renamed();
    await app.change(reset, staging);
    await app.load(staging);
    await expectStop(app, production);

    await app.edit(named('sales', { formerly: 'load' }));
    for (const where of [production, staging]) await app.load(where);
    await app.edit(named('orders', { formerly: 'sales' }));
    for (const where of [staging, production]) await app.load({ ...where, pipeline: 'orders' });
    expect(app.ids('production')).toEqual([1, 2]);
    expect(app.ids('staging')).toEqual([1, 1, 2]);

    const { events } = await app.operations.timeline({ pipeline: 'orders', limit: 3 });
    expect(events.map(({ environment, kind }) => `${environment} ${kind}`).sort()).toEqual([
      'production moved',
      'staging moved',
      'staging reset',
    ]);
  });

  it('stops when its input is edited in the same step, unless it writes somewhere else', async () => {
    const app = await renamed();
    const inputs = { files: inbox({ pattern: '*.csv' }) };
    await app.edit(named('other', { inputs, outputs: { out: jsonl('other') } }));
    await app.load({ pipeline: 'other' });
    await app.edit(named('sales', { inputs }));
    await expectStop(app, staging);
    await app.edit(named('sales', { inputs, formerly: 'load' }));
    await app.load(staging);
    expect(app.ids('staging')).toEqual([1, 2]);
  });

  it('starts over in each environment that is reset', async () => {
    const app = await renamed();
    await app.change(reset, { ...production, confirm: 'sales' });
    await expectStop(app, staging);
    await app.change(reset, staging);
    for (const where of [staging, production, staging, production]) await app.load(where);
    expect([app.ids('staging'), app.ids('production')]).toEqual(Array(2).fill([1, 1, 2]));
  });

  it('still stops after a Test run and a change that was refused', async () => {
    const app = await renamed();
    await app.load({ ...staging, test: true });
    await refusalOf(app.change({ kind: 'set', input: 'files', after: ['1'] }, staging));
    await expectStop(app, staging);
  });

  it("names the backfill's own environment in the way out", async () => {
    const app = await scenario({ inputs: { rows: table } }, { shop });
    await app.run({ environment: 'production' });
    await app.edit({ pipelines: { sales: { inputs: { rows: table } } } });
    const refusal = await refusalOf(app.operations.startBackfill({ ...production, from: '1', to: '2' }));
    expect(refusal.details.hint).toContain('dogear bookmark reset sales rows --env production');
  });
});
