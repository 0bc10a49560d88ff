import { describe, expect, it } from 'vitest';
import { codesIn, messageIn } from '../support/scenario.ts';
import { json, startWebServer } from '../support/servers/web-server.ts';
import { reading } from './reading-api.ts';

const paging = { last: 'id', parameter: 'from' };
const byId = (start, more = {}) => ({ key: 'id', bookmark: { field: 'id', start, ...more } });

/**
 * Reads an API whose pages begin with the id in `from`, and hold `n` records or `most`. `unknown` is its answer to an
 * id that it lacks, and `arriving` an id that it gains `after` so many answers.
 */
function echoing(ids, input = {}, api = {}) {
  const { most = 100, descending = false, more = (_) => ({}), unknown, arriving, after = 2 } = api;
  const held = [...ids];
  let answered = 0;
  const starting = startWebServer(({ url, body }) => {
    if (answered++ === after && arriving !== undefined) held.push(arriving);
    const sent = { ...Object.fromEntries(url.searchParams), ...JSON.parse(body || '{}') };
    const sorted = descending ? held.toReversed() : held;
    const place = sorted.map(String).indexOf(String(sent.from));
    if (unknown !== undefined && sent.from !== undefined && place === -1) return unknown;
    const isOn = (id) => (descending ? BigInt(id) <= BigInt(sent.from) : BigInt(id) >= BigInt(sent.from));
    const rest = sorted.filter((id, at) => sent.from === undefined || (place === -1 ? isOn(id) : at >= place));
    const page = rest.slice(Number(sent.skip ?? 0)).slice(0, Math.min(most, Number(sent.n ?? sent.limit ?? 100)));
    return json({ data: page.map((id) => ({ id })), ...more({ total: held.length, sent }) });
  }).then((web) => Object.assign(web, { settings: { type: 'http', url: web.origin } }));
  return reading(starting, { records: 'data', paging, ...input });
}

const total = ({ total }) => ({ total });
const limit = { search: { limit: 100 } };

describe('an API that repeats the named record, on pages of one', () => {
  it.each([
    ['a total', ['a', 'b'], limit, { more: total }],
    ['a total on the first page alone', ['a', 'b'], {}, { more: (all) => (all.sent.from ? {} : total(all)) }],
    ['a higher id', [1, 5], limit, {}],
    ['a higher id, though two were asked for in place of one', [1, 5], { search: { limit: 1 } }, {}],
    ['a lower id, when it sorts descending', [1, 5], limit, { descending: true }],
    ['a lower id, while newer records arrive', [1, 5], limit, { descending: true, arriving: 6 }],
    ['the next id, when it refuses unknown ones', [1, 2], limit, { descending: true, unknown: { status: 404 } }],
    ['an id that no double can hold', ['9007199254740992', '9007199254740993'], { body: { limit: 9 } }, {}],
    ['a number in a body', [1, 5], { body: { limit: 9 } }, {}],
    ['an id past the bookmark', [1, 2, 3], { search: { from: '${window_start}' }, ...byId('2') }, {}],
  ])('stops the run if %s shows that there is more', async (_, ids, input, api) => {
    const app = await echoing(ids, input, { most: 1, ...api });
    app.services.outOfTime = () => true;
    expect((await app.stopped('MORE_PAGES')).text).toContain('its pages hold one record');
    expect(app.ids()).toEqual([]);
  });

  it.each([
    ['at least two records a page', 100, { search: { n: 2 } }],
    ['"offset"', 1, { paging: { offset: 'skip' } }],
  ])('is read whole by the way out: %s', async (words, most, edit) => {
    const app = await echoing([1, 2, 3], { search: { n: 1 } }, { most });
    expect((await app.stopped('MORE_PAGES')).hint).toContain(words);
    await app.editInput(edit);
    expect([codesIn(await app.load()), app.ids()]).toEqual([[], [1, 2, 3]]);
  });

  it.each([
    ['nothing shows more', ['a', 'b'], { search: { n: 1 } }, {}],
    ['the API fails when asked', [1, 5], limit, { most: 1, unknown: { status: 503 } }],
  ])('is warned of if %s', async (_, ids, input, api) => {
    const app = await echoing(ids, input, api);
    expect(messageIn(await app.load(), 'PAGE_OF_ONE').hint).toContain('at least two records a page');
    expect(app.rows()).toEqual([{ id: ids[0] }]);
  });
});

describe('a source of one record, which the API repeats', () => {
  it.each([
    ['has a total', limit, { more: total }],
    ['repeats the page size as "count"', limit, { more: () => ({ count: 100 }) }],
    ['sorts descending', limit, { descending: true }],
    ['refuses an unknown id', limit, { unknown: { status: 404 } }],
    ['reports an unknown id in its reply', limit, { unknown: json({ error: 'No such id' }) }],
    ['gains a record meanwhile', limit, { more: total, arriving: 8 }],
    ['gains a record meanwhile, and sorts descending', limit, { more: total, arriving: 8, descending: true }],
  ])('is loaded if the API %s', async (_, input, api) => {
    const app = await echoing([7], input, api);
    expect([codesIn(await app.load()), app.ids()]).toEqual([[], [7]]);
  });

  it('is loaded if a record arrives just after two were asked for in place of one', async () => {
    const app = await echoing([7], { search: { limit: 1 } }, { more: total, arriving: 8, after: 3 });
    expect([codesIn(await app.load()), app.ids()]).toEqual([[], [7]]);
  });

  describe.each([100, 1])('is loaded past a bookmark in the same parameter, with pages of up to %i', (most) => {
    it.each([
      [{ search: { limit: 100, from: '${window_start}' } }, '5'],
      [{ search: { limit: 100, from: '${window_start}' } }, '7'],
      [{ body: '{ "limit": 100, "from": ${window_start} }' }, '7'],
    ])('with %j from %s, whatever lies behind it', async (input, start) => {
      const app = await echoing(
        start === '5' ? [1, 7] : [1, 6, 7],
        { ...input, ...byId(start) },
        { most, more: total },
      );
      expect([codesIn(await app.load()), app.ids()]).toEqual([[], [7]]);
    });
  });
});
