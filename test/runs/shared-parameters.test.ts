import { describe, expect, it } from 'vitest';
import { codesIn, here, inbox, jsonl, messageIn, refusalOf, scenario } from '../support/scenario.ts';
import { command, follow } from '../support/scenario-command.ts';
import { postgresShop } from '../support/scenario-postgres.ts';
import { startHttpApi } from '../support/servers/http-api.ts';
import { startMarketingCloud } from '../support/servers/marketing-cloud.ts';
import { needs } from '../support/servers/needs.ts';
import { startNetSuite } from '../support/servers/netsuite.ts';
import { json, startWebServer } from '../support/servers/web-server.ts';
import { reading } from './reading-api.ts';

const CODE = 'PARAMETER_SHARES_BOOKMARK';
const tenant = (value) => ({ parameters: { tenant: String(value) } });
const querying = (where, type = 'number') => ({
  parameters: { tenant: { type } },
  inputs: { rows: { connection: 'shop', query: `select * from orders where ${where}`, bookmark: { column: 'id' } } },
});

needs('postgres')('a number parameter in a bookmarked query', () => {
  const shop = postgresShop();
  const orders = (project) =>
    shop.scenario('create table orders (id, tenant) as values (1, 2), (2, 2), (3, 1)', project);
  async function stopped() {
    const app = await orders(querying('tenant = ${tenant}'));
    await app.load(tenant(1));
    return { app, message: await app.stopped(CODE, tenant(2)) };
  }

  it('stops a run and a plan with another value, and lets the same value go on', async () => {
    const { app, message } = await stopped();
    expect(message).toMatchObject({ refused: true, node: 'rows', text: expect.stringMatching(/tenant=1.*tenant=2/) });
    expect((await refusalOf(app.operations.plan({ ...here, ...tenant(2) }))).code).toBe(CODE);
    await app.load({ ...tenant(2), test: true });
    await shop.sql('insert into orders values (4, 1)');
    expect(codesIn(await app.load(tenant('1.0')))).not.toContain('SOURCE_CHANGED');
    expect(app.ids()).toEqual([3, 4]);
  });

  it.each([
    [/reset/, [1, 2, 3]],
    [/ set/, [2, 3]],
  ])('is freed by %s', async (which, ids) => {
    const { app, message } = await stopped();
    await follow(app, message, which, '1');
    await app.load(tenant(2));
    expect(app.ids()).toEqual(ids);
    await app.stopped(CODE, tenant(1));
  });

  it('is freed by starting the new value from now', async () => {
    const { app } = await stopped();
    await app.change({ kind: 'start-from-now', input: 'rows', ...tenant(2) });
    await shop.sql('insert into orders values (3, 2)');
    await app.load(tenant(2));
    expect(app.ids()).toEqual([3, 3]);
  });

  it('keeps a bookmark for each value once it is text and the new value is reset', async () => {
    const { app } = await stopped();
    await app.edit(querying('tenant = ${tenant}', 'text'));
    await app.change({ kind: 'reset', input: 'rows', ...tenant(2) });
    for (const value of [2, 1, 2]) await app.load(tenant(value));
    expect(app.ids()).toEqual([1, 2, 3]);
  });

  it('carries on, and says so once, where it is not tested for equality', async () => {
    const app = await orders(querying('tenant <= ${tenant}'));
    await app.load(tenant(1));
    expect(messageIn(await app.load(tenant(2)), 'SOURCE_CHANGED').text).toMatch(/tenant=1.*tenant=2/);
    expect(codesIn(await app.load(tenant(2)))).not.toContain('SOURCE_CHANGED');
  });

  it('keeps its value through an export, and learns it where a bookmark has none', async () => {
    const { app } = await stopped();
    const { bookmarks } = await app.operations.exportBookmarks(here);
    await app.change({ kind: 'import', bookmarks });
    await app.stopped(CODE, tenant(2));
    delete bookmarks[0].position.readWith;
    await app.change({ kind: 'import', bookmarks });
    await app.load(tenant(1));
    await app.stopped(CODE, tenant(2));
    expect(app.ids()).toEqual([3]);
  });
});

it('stops at another number that is sent to an API, until a Reset', async () => {
  const search = { start: '${window_start}', end: '${window_end}', tenant: '${tenant}' };
  const app = await reading(
    startHttpApi({ records: [{ id: 1, at: '2026-03-01T09:30:00.000Z' }] }),
    { path: '/reports', search, records: 'items', bookmark: { start: '2026-03-01T09:00:00Z' } },
    { parameters: { tenant: { type: 'number' } } },
  );
  app.setTime('2026-03-01T10:00:00.000Z');
  await app.load(tenant(1));
  app.setTime('2026-03-01T11:00:00.000Z');
  await follow(app, await app.stopped(CODE, tenant(2)), /reset/);
  await app.load(tenant(2));
  expect(app.ids()).toEqual([1, 1]);
});

describe('a parameter that says what an input reads', () => {
  // The second value's only record is older than the first's, and so lies behind the bookmark.
  const [NEWER, OLDER] = ['2026-06-01T00:00:00', '2026-02-01T00:00:00'];
  const days = { parameters: { tenant: { type: 'date' } } };
  const [FIRST, SECOND] = ['2026-06-01', '2026-02-01'];
  const NAME = 't${tenant:%m}';

  async function losesNothing(app, first, second) {
    await app.load(tenant(first));
    await follow(app, await app.stopped(CODE, tenant(second)), /reset/);
    await app.load(tenant(second));
    expect(app.ids()).toEqual([1, 2]);
  }

  it.each([
    ['path', { path: '/tenant${tenant}', search: { since: '${window_start}' } }],
    ['search', { search: { of: 'tenant${tenant}', since: '${window_start}' } }],
    ['body', { body: { filter: { of: 'tenant${tenant}' }, since: '${window_start}' } }],
    ['body, as text', { body: '{ "of": "tenant${tenant}", "since": "${window_start}" }' }],
  ])('stops an HTTP input, in its %s', async (_, request) => {
    const starting = startWebServer(({ url, body }) =>
      json([`${url}${body}`.includes('tenant1') ? { id: 1, at: `${NEWER}Z` } : { id: 2, at: `${OLDER}Z` }]),
    ).then((web) => Object.assign(web, { settings: { type: 'http', url: web.origin } }));
    const input = { ...request, key: 'id', bookmark: { field: 'at', start: '2026-01-01' } };
    await losesNothing(await reading(starting, input, { parameters: { tenant: { type: 'number' } } }), 1, 2);
  });

  it('stops a Marketing Cloud input, in its Data Extension', async () => {
    const holding = (id, at) => ({ fields: { id: 'Number', at: 'Date' }, rows: [{ id, at }] });
    const starting = startMarketingCloud({ dataExtensions: { t06: holding(1, NEWER), t02: holding(2, OLDER) } });
    const bookmark = { column: 'at', fromDate: '2026-01-01', fetchDays: 365 };
    const app = await reading(starting, { dataExtension: NAME, bookmark }, days);
    app.setTime('2026-07-01T00:00:00Z');
    await losesNothing(app, FIRST, SECOND);
  });

  it('stops a NetSuite input, in its target', async () => {
    const holding = (id, at) => [{ id, lastmodifieddate: `${at}Z` }];
    const starting = startNetSuite({ tables: { t06: holding(1, NEWER), t02: holding(2, OLDER) } });
    const app = await reading(starting, { target: NAME, bookmark: true }, days);
    app.setTime('2026-07-01T00:00:00Z');
    await losesNothing(app, FIRST, SECOND);
  });

  needs('postgres')('in a database', () => {
    const shop = postgresShop();
    const tables = (input) =>
      shop.scenario(
        `create table t06 (id, at) as values (1, timestamp '${NEWER}');
         create table t02 (id, at) as values (2, timestamp '${OLDER}')`,
        { ...days, inputs: { rows: { connection: 'shop', ...input } } },
      );

    it.each([{ table: NAME }, { query: `select * from ${NAME}` }])('stops at %o', async (source) => {
      await losesNothing(await tables({ ...source, bookmark: { column: 'at' } }), FIRST, SECOND);
    });

    it('stops nothing without a bookmark', async () => {
      const app = await tables({ table: NAME });
      for (const day of [FIRST, SECOND]) await app.load(tenant(day));
      expect(app.ids()).toEqual([1, 2]);
    });
  });

  describe('in a folder', () => {
    const DAY = '2026-03-01';
    const on = (id) => ({ ...tenant(id), date: DAY });
    async function folders(input, more = {}) {
      const app = await scenario({
        parameters: { tenant: { type: 'number' } },
        inputs: { files: { ...inbox(), folder: '${tenant}/${date}', ...input } },
        outputs: { out: jsonl('out') },
        ...more,
      });
      for (const id of [2, 1]) app.put(`${id}/${DAY}/a.csv`, `id\n${id}\n`);
      await app.load(on(1));
      return app;
    }

    const put = (app, value, day, id) => app.put(`${value}/${day}/${id}.csv`, `id\n${id}\n`);
    const load = (app, value, date) => app.load({ ...tenant(value), date });
    async function upTo(date, more = {}) {
      const app = await folders({}, more);
      await app.load(on(2));
      put(app, 2, '2026-03-02', 3);
      await load(app, 1, date);
      return app;
    }

    it('finds the late files of values that take turns, and advises no Reset', async () => {
      const app = await upTo('2026-03-10');
      expect(messageIn(await load(app, 2, '2026-03-10'), 'SOURCE_CHANGED').hint).toBeUndefined();
      put(app, 1, '2026-03-04', 4);
      put(app, 2, '2026-03-04', 5);
      for (const value of [1, 2, 1, 2]) await load(app, value, '2026-03-11');
      expect(app.ids()).toEqual([1, 2, 3, 4, 5]);
    });

    it.each([{}, { triggers: [{ drop: 'files' }] }])('catches up a value after months, with %j', async (more) => {
      const app = await upTo('2026-07-01', more);
      for (const value of [2, 1, 2]) await load(app, value, '2026-07-01');
      expect(app.ids()).toEqual([1, 2, 3]);
    });

    it('reads a value that is first seen late from the day on which the bookmark began', async () => {
      const app = await folders();
      for (const value of [1, 2]) await load(app, value, '2026-07-01');
      expect(app.ids()).toEqual([1, 2]);
    });

    it('keeps the days of a value whose file had to wait', async () => {
      const app = await folders({ minAge: '1h' });
      for (const value of [2, 1]) await load(app, value, '2026-07-01');
      expect(app.ids()).toEqual([]);
      for (const id of [1, 2]) app.put(`${id}/${DAY}/a.csv`, `id\n${id}\n`, '2020-01-01');
      for (const value of [1, 2]) await load(app, value, '2026-07-01');
      expect(app.ids()).toEqual([1, 2]);
    });

    it('keeps the days of a value when another is started from now', async () => {
      const app = await upTo('2026-07-01');
      await command(app, 'dogear bookmark set load files --latest --param tenant=1');
      await load(app, 2, '2026-07-01');
      expect(app.ids()).toEqual([1, 2, 3]);
    });

    it.each([
      ['with', (lookBack) => lookBack],
      ['without', ({ values: _, ...older }) => older],
    ])("catches up from a stored bookmark %s each value's days", async (_, stored) => {
      const app = await upTo('2026-07-01');
      const { bookmarks } = await app.operations.exportBookmarks(here);
      bookmarks[0].position.lookBack = stored(bookmarks[0].position.lookBack);
      await app.change({ kind: 'import', bookmarks });
      for (const value of [2, 1]) await load(app, value, '2026-07-01');
      expect(app.ids()).toEqual([1, 2, 3]);
    });

    it.each(['${tenant}/${date}', '${tenant}'])("keeps other values' files of %s through a refresh", async (folder) => {
      const app = await folders({ folder }, { outputs: { out: jsonl('out/${tenant}') } });
      await app.load(on(2));
      expect(codesIn(await command(app, 'dogear refresh load --param tenant=1'))).not.toContain('FILES_GONE');
      for (const id of [2, 1]) await app.load(on(id));
      expect([app.ids(), await app.positions()]).toEqual([[1, 2], [2]]);
    });

    it.each([
      ['is dated', {}, {}],
      ['has no date', { folder: '${tenant}' }, {}],
      ['never catches up', { catchUp: false }, {}],
      ['is watched', {}, { triggers: [{ drop: 'files' }] }],
    ])('goes on if it %s', async (_, input, more) => {
      const app = await folders(input, more);
      for (const id of [2, 1]) await app.load(on(id));
      expect(app.ids()).toEqual([1, 2]);
    });
  });
});

describe('a parameter in a filter after a file input', () => {
  it.each([
    ['boolean', '(id::int = 1) <> ${p}', 'false', 'true'],
    ['date', "date '2025-01-01' + id::int in (${p})", '2025-01-02', '2025-01-03'],
  ])('stops a run with another %s', async (type, where, first, second) => {
    const app = await scenario({
      parameters: { p: { type } },
      inputs: { files: inbox() },
      filters: { all: { from: 'files', where: 'id::int > 0' }, some: { from: 'all', where } },
      outputs: { out: jsonl('out', { from: 'some' }) },
    });
    app.put('a.csv', 'id\n1\n2\n');
    await app.load({ parameters: { p: first } });
    await follow(app, await app.stopped(CODE, { parameters: { p: second } }), /reset/);
    await app.load({ parameters: { p: second } });
    expect(app.ids()).toEqual([1, 2]);
  });
});
