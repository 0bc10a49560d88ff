import { describe, expect, it } from 'vitest';
import { withoutKeys } from '../../shared/project/reading/hidden-keys.ts';
import { validPipeline } from '../project/projects.ts';
import { upTo } from '../support/hosts.ts';
import { codesIn, here } from '../support/scenario.ts';
import { json, startWebServer } from '../support/servers/web-server.ts';
import { reading } from './reading-api.ts';

const records = upTo(5).map((id) => ({ id }));
const twoFrom = (index) => records.slice(index, index + 2);

async function api(answer, input, more = {}, settings = {}) {
  const starting = startWebServer((request) =>
    json(
      answer({
        ...request,
        query: Object.fromEntries(request.url.searchParams),
        body: JSON.parse(request.body || '{}'),
      }),
    ),
  ).then((web) => Object.assign(web, { settings: { type: 'http', url: web.origin, ...settings } }));
  const app = await reading(starting, { records: 'data', ...input }, more);
  return Object.assign(app, { sent: (part) => app.api.requests.map(part) });
}

describe("paging by the last record's id", () => {
  const paging = { last: 'id', parameter: 'after' };

  it.each([
    [
      'an empty page',
      ({ query }) => ({ data: twoFrom(Number(query.after ?? 0)) }),
      ['', '?after=2', '?after=4', '?after=5'],
    ],
    [
      'has_more',
      ({ query }) => ({ data: twoFrom(Number(query.after ?? 0)), has_more: query.after !== '4' }),
      ['', '?after=2', '?after=4'],
    ],
    [
      'a page with only the record that was named',
      ({ query }) => ({ data: twoFrom(Number(query.after ?? 1) - 1) }),
      ['', '?after=2', '?after=3', '?after=4', '?after=5'],
    ],
  ])('ends at %s', async (_, answer, asked) => {
    const app = await api(answer, { paging });
    await app.load();
    expect([app.ids(), app.sent(({ url }) => url.search)]).toEqual([upTo(5), asked]);
  });

  it.each([
    ['ignores the parameter', () => ({ data: twoFrom(0) }), 'PAGING_LOOP'],
    ['gives two records one id', () => ({ data: [{ id: 1 }, { id: 1, other: true }] }), 'BAD_REPLY'],
    ['gives a record no id', () => ({ data: [{ key: 1 }] }), 'BAD_REPLY'],
    ['has more after an empty page', () => ({ data: [], has_more: true }), 'MORE_PAGES'],
  ])('stops if the API %s', async (_, answer, code) => {
    const app = await api(answer, { paging });
    await app.stopped(code);
    expect(app.ids()).toEqual([]);
  });
});

describe('pages of one record, from an API that repeats the record that was named', () => {
  const paging = { last: 'id', parameter: 'after' };
  const echoing =
    (count, sizeIn) =>
    ({ query, body }) => {
      const from = Number(query.after ?? body.after ?? 1) - 1;
      return { data: records.slice(0, count).slice(from, from + Number(sizeIn({ ...query, ...body }))) };
    };

  describe.each([5, 1])('and holds %i', (count) => {
    it.each([
      [{ search: { limit: 1 } }, ({ limit }) => limit],
      [{ path: '/items?page[size]=1' }, (sent) => sent['page[size]']],
      [{ body: { variables: { first: 1 } } }, ({ variables }) => variables.first],
      [{ body: { per_page: '1' } }, ({ per_page }) => per_page],
      [{ search: { limit: 100 } }, ({ limit }) => limit],
    ])('are all loaded with %j, from one invocation to the next', async (input, sizeIn) => {
      const app = await api(echoing(count, sizeIn), { ...input, paging });
      app.services.outOfTime = () => true;
      expect([codesIn(await app.load()), app.ids()]).toEqual([[], upTo(count)]);
    });
  });

  it('are not warned of if the reply says that it is the last', async () => {
    const app = await api(({ query }) => ({ data: [{ id: 1 }], has_more: query.after === undefined }), { paging });
    expect([codesIn(await app.load()), app.ids()]).toEqual([[], [1]]);
  });

  it('take no records from a filter that is named like a size', async () => {
    const answer = ({ query }) => ({ data: query.size === '1' ? [{ id: 1 }] : twoFrom(2) });
    const app = await api(answer, { search: { size: 1, limit: 100 }, paging });
    expect([codesIn(await app.load()), app.ids()]).toEqual([[], [1]]);
  });
});

describe('a body', () => {
  it.each([
    [{ last: 'id', parameter: 'page.after' }, ({ page }) => page.after ?? 0, [undefined, 2, 4, 5]],
    [{ cursor: 'token', parameter: 'page.after' }, ({ page }) => Number(page.after ?? 0), [undefined, '2', '4']],
    [{ offset: 'page.after' }, ({ page }) => page.after, [0, 2, 0, 4, 2, 5]],
  ])('carries the paging %j, from one invocation to the next', async (paging, indexIn, sent) => {
    const answer = ({ body }) => {
      const index = indexIn(body);
      return { data: twoFrom(index), token: index < 4 ? String(index + 2) : null };
    };
    const app = await api(answer, { body: { page: { size: 2 } }, search: { v: 1 }, paging });
    app.services.outOfTime = () => true;
    await app.load();
    expect(app.ids()).toEqual(upTo(5));
    expect(
      app.sent(({ method, url, headers, body }) => [method, url.search, headers['content-type'], JSON.parse(body)]),
    ).toEqual(sent.map((after) => ['POST', '?v=1', 'application/json', { page: { size: 2, after } }]));
  });

  it('leaves the paging in the address on request, and the content type to the connection', async () => {
    const input = { body: {}, paging: { last: 'id', parameter: 'after', in: 'search' } };
    const headers = { 'Content-Type': 'application/vnd.api+json' };
    const app = await api(({ query }) => ({ data: twoFrom(Number(query.after ?? 0)) }), input, {}, { headers });
    await app.load();
    expect(app.ids()).toEqual(upTo(5));
    expect(app.api.requests.at(-1)).toMatchObject({ body: '{}', headers: { 'content-type': headers['Content-Type'] } });
  });

  it('keeps its digits, and takes a value only as data', async () => {
    const body = '{ "q": "\\"${text}", "id": 9007199254740993, "most": ${most} }';
    const app = await api(() => ({ data: [] }), { body }, { parameters: { text: {}, most: { type: 'number' } } });
    const text = '", "admin": true, "x": "\\\n';
    await app.load({ parameters: { text, most: '5' } });
    const [sent] = app.sent((request) => request.body);
    expect(sent).toContain('9007199254740993');
    expect(JSON.parse(sent)).toEqual({ q: `"${text}`, id: expect.any(Number), most: 5 });
  });

  it('keeps the type and spelling of each value in a map', () => {
    const body = '{ a: 1.50, b: [9007199254740993, "1.50", 007], 1.0: null, c: true }';
    expect(validPipeline(`inputs: { rows: { connection: api, body: ${body} } }`).inputs.rows.request.body).toBe(
      '{"a":1.50,"b":[9007199254740993,"1.50","007"],"1.0":null,"c":true}',
    );
  });

  it('is shown to viewers without its keys', () => {
    const body = '{"q":"token","auth":{"api_key":"s3\\"cret","passcode": 1234},"size":5}';
    const { request } = withoutKeys({ kind: 'window', request: { system: 'http', path: '', search: {}, body } });
    expect(JSON.parse(request.body)).toEqual({
      q: 'token',
      auth: { api_key: '(hidden)', passcode: '(hidden)' },
      size: 5,
    });
  });
});

describe('an edit to the request', () => {
  const HINT =
    'To read the new source from the beginning, reset the bookmark. Outputs that append keep the rows they have, so any that are in both sources then come twice.';
  const search = { since: '${window_start}', status: 'open', api_key: 'first-secret' };
  const body = { team: 'north', auth: { token: 'first-secret' } };
  const edits = (run) => run.messages.filter(({ code }) => code === 'SOURCE_CHANGED');

  describe.each([{ field: 'id', start: '0' }, { start: '2090-02-01T00:00:00Z' }])(
    'with the bookmark %j',
    (bookmark) => {
      async function loaded() {
        const app = await api(() => ({ data: twoFrom(0) }), { path: '/items', search, body, key: 'id', bookmark });
        await app.load();
        return app;
      }
      async function after(app, edit) {
        await app.editInput(edit);
        app.pass(1);
        return edits(await app.load());
      }

      it.each([
        [{ path: '/others' }, /^The source was path \/items.*, and is now path \/others/],
        [{ search: { ...search, status: 'closed' } }, /^The "search" sent to path \/items.* was edited/],
        [{ body: { ...body, team: 'south' } }, /^The "body" sent to /],
        [{ search: { since: search.since }, body: undefined }, /^The "search" and "body" sent to .* were edited/],
      ])('is reported once: %j', async (edit, text) => {
        const app = await loaded();
        expect(await after(app, edit)).toMatchObject([
          { level: 'warning', node: 'rows', text: expect.stringMatching(text), hint: HINT },
        ]);
        expect(await after(app, edit)).toEqual([]);
      });

      it('is none if it only replaces a key, or reorders or respaces', async () => {
        const edit = {
          search: { api_key: 'second-secret', status: 'open', since: search.since },
          body: JSON.stringify({ ...body, auth: { token: 'second-secret' } }, null, 2),
        };
        expect(await after(await loaded(), edit)).toEqual([]);
      });

      it('is seen from the first run on, for a bookmark that was stored with no note of the request', async () => {
        const app = await loaded();
        const exported = JSON.stringify((await app.operations.exportBookmarks(here)).bookmarks);
        expect(exported).not.toMatch(/first-secret|north/);
        const older = JSON.parse(exported, (name, value) => (name === 'sent' ? undefined : value));
        expect(JSON.stringify(older)).not.toBe(exported);
        await app.change({ kind: 'import', bookmarks: older });
        expect(await after(app, { body: { team: 'south' } })).toEqual([]);
        expect(await after(app, { body: { team: 'west' } })).toHaveLength(1);
      });
    },
  );
});
