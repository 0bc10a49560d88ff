import { expect, it } from 'vitest';
import { csv, here, inbox, jsonl, scenario } from '../support/scenario.ts';

const inputs = { files: inbox() };
const mail = { type: 'email', to: 'ops@example.com', subject: 'New files' };
const other = {
  inputs: { ...inputs, other: inbox({ pattern: 'b*' }) },
  outputs: { other: jsonl('b', { from: 'other' }) },
};

it.each([
  ['nothing', {}],
  ['a filter that leads nowhere', { filters: { some: { where: 'id::int > 0' } } }],
  ['an action of another environment', { actions: { tidy: { type: 'delete', environments: 'production' } } }],
  ['an email of another environment', { actions: { mail: { ...mail, environments: 'production' } } }],
  ['nothing, beside an input that is written and announced', { ...other, actions: { mail } }],
])('refuses a Live run whose bookmarked input feeds %s, until it has an output', async (_, more) => {
  const app = await scenario({ inputs, outputs: {}, ...more });
  app.put('a.csv', csv(1));
  expect(await app.stopped('UNUSED_INPUT')).toMatchObject({ refused: true, node: 'files' });
  expect((await app.load({ test: true })).inputs.files.files).toBe(1);
  expect((await app.operations.plan(here)).inputs.files).toBeDefined();
  await app.edit({ inputs });
  await app.load();
  expect(app.ids()).toEqual([1]);
});

it.each([mail, { type: 'delete', environments: 'staging' }])(
  'runs an input that only has a $type action',
  async (act) => {
    const app = await scenario({ inputs, outputs: {}, actions: { act } });
    app.put('a.csv', csv(1));
    await app.load();
    expect(await app.positions()).toEqual([1]);
  },
);
