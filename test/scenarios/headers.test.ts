import { describe, expect, it } from 'vitest';
import { nameTitles } from '../../shared/formats/read/names.ts';
import { inbox } from '../support/scenario.ts';
import { forget, reading, TEN } from './file-input.ts';

const BOTH = 'id,Price $,Price €\n';
const prices = (app) => app.rows().map(({ price, price_2 }) => [price ?? null, price_2 ?? null]);
const APART = [
  ['1', '2'],
  [null, '3'],
];

describe('a header', () => {
  it.each([
    ['Price $,Price €', 'Price €', 'price_2'],
    ['Price $', 'Price €', 'price_2'],
    ['Price €', 'Price $,Price €', 'price_2,price'],
    ['Price $,Price €', 'price (€),Price £', 'price_2,price_3'],
    ['Total,Total %', 'TOTAL %,total_2', 'total_2,total_2_2'],
    ['Order ID,a,a', 'A,ORDER-ID,A', 'a,order_id,a_2'],
    ['a-b,a.b', 'a.b', 'a_b_2'],
    ['$,€,', '€,$,', 'column_2,column_1,column_3'],
  ])('after %s, %s is %s', (first, second, names) => {
    const { added } = nameTitles(first.split(','), []);
    expect(nameTitles(second.split(','), added).names.join()).toBe(names);
  });

  it.each(['one run', 'two runs', 'shares', 'a rename'])('keeps its column over %s', async (way) => {
    const app = await reading();
    app.put('a.csv', `${BOTH}1,1,2\n`, TEN);
    if (way !== 'one run') await app.load();
    if (way === 'shares') app.services.limits.share = { rows: 1, files: 1, bytes: 1 };
    if (way === 'a rename') {
      const outputs = { files_out: { from: 'renamed', connection: 'lake', path: 'files', format: 'jsonl' } };
      await app.edit({ inputs: { renamed: inbox({ formerly: ['files'] }) }, outputs });
    }
    app.put('b.csv', 'id,Price €\n2,3\n');
    app.put('c.csv', 'id,Price £\n');
    await app.load();
    expect(prices(app)).toEqual(APART);
  });

  it('keeps its column with no bookmark', async () => {
    const app = await reading({ bookmark: false });
    app.put('a.csv', `${BOTH}1,1,2\n`);
    await app.load();
    app.put('a.csv', 'id,Price €\n2,3\n');
    await app.load();
    expect(prices(app)).toEqual(APART);
  });

  it('stops the run if only the output knows of its twin, until the full header is seen', async () => {
    const app = await reading();
    app.put('a.csv', `${BOTH}1,1,2\n`);
    await app.load();
    await forget(app, 'headers');
    app.put('b.csv', 'id,Price €\n2,3\n', TEN);
    for (const _ of [1, 2]) expect(await app.stopped('HEADER_AMBIGUOUS')).toMatchObject({ file: 'b.csv' });
    app.put('header.csv', BOTH);
    await app.load();
    expect(prices(app)).toEqual(APART);
  });
});
