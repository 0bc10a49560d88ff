import { describe, expect, it } from 'vitest';
import { later } from '../../shared/base/scope.ts';
import { codesIn, here, refusalOf } from '../support/scenario.ts';
import { startHttpApi } from '../support/servers/http-api.ts';
import { startMarketingCloud } from '../support/servers/marketing-cloud.ts';
import { startNetSuite } from '../support/servers/netsuite.ts';
import { json } from '../support/servers/web-server.ts';
import { reading } from './reading-api.ts';

const at = (clock) => new Date(`2026-03-01T${clock}Z`).toISOString();
const request = { path: '/reports', search: { start: '${window_start}', end: '${window_end}' }, records: 'items' };
const serverTime = (time) => later(time, -6 * 3_600_000).slice(0, 19);

async function http(input = {}, options = {}) {
  const rows = [];
  const app = await reading(startHttpApi({ records: rows, ...options }), {
    ...request,
    bookmark: { start: at('09:00') },
    ...input,
  });
  return Object.assign(app, { source: rows, add: (id, time) => rows.push({ id, at: at(time), note: 'a' }) });
}

async function marketingCloud(primaryKey = ['id'], bookmark = {}) {
  const Contacts = { fields: { id: 'Number', note: 'Text', changed: 'Date' }, primaryKey, rows: [] };
  const app = await reading(startMarketingCloud({ dataExtensions: { Contacts } }), {
    dataExtension: 'Contacts',
    bookmark: { column: 'changed', fromDate: at('09:00'), ...bookmark },
  });
  const add = (id, time) => Contacts.rows.push({ id, note: 'a', changed: time && serverTime(at(time)) });
  return Object.assign(app, { source: Contacts.rows, fields: Contacts.fields, add });
}

async function netSuite(options = {}, bookmark = { fromDatetime: at('09:00') }) {
  const customer = [];
  const app = await reading(startNetSuite({ tables: { customer }, ...options }), { target: 'Customer', bookmark });
  const add = (id, time) => customer.push({ id, note: 'a', lastmodifieddate: at(time) });
  return Object.assign(app, { source: customer, add });
}

const exported = async (app) => (await app.operations.exportBookmarks(here)).bookmarks;

describe.each([
  ['HTTP with a key', () => http({ key: 'id' })],
  ['Marketing Cloud', () => marketingCloud()],
  ['NetSuite', () => netSuite()],
])('%s', (_, start) => {
  it('delivers a late record once, and a changed one again, but none from before the start or a Set', async () => {
    const app = await start();
    app.add(0, '08:59:00');
    app.add(1, '09:10:00');
    await app.loadAt(at('09:30'));
    app.add(2, '09:29:40');
    app.add(3, '09:20:00');
    app.setTime(at('09:35'));
    const plan = await app.operations.plan(here);
    expect([plan.inputs.rows.window.start, codesIn(plan)]).toEqual([at('09:00'), ['WINDOW_OVERLAP']]);
    await app.load();
    const [{ position }] = await exported(app);
    await app.loadAt(at('09:40'));
    expect(app.ids()).toEqual([1, 2, 3]);
    expect((await exported(app))[0].position.delivered).toEqual(position.delivered);

    for (const note of ['b', 'a']) {
      app.source[1].note = note;
      await app.load();
    }
    expect(app.ids()).toEqual([1, 1, 1, 2, 3]);

    await app.change({ kind: 'set', input: 'rows', after: [at('09:25')] });
    for (const time of ['09:45', '13:00', '15:00']) await app.loadAt(at(time));
    expect(app.ids()).toEqual([1, 1, 1, 2, 2, 3]);
    expect((await exported(app))[0].objects).toEqual({});
  });
});

describe('what a window remembers', () => {
  it('survives an export and import, a rewind and a gap in the API', async () => {
    const app = await http({ key: 'id' });
    app.add(1, '09:10');
    const first = await app.loadAt(at('09:30'));
    const bookmarks = await exported(app);
    app.add(2, '09:20');
    await app.loadAt(at('09:31'));
    await app.change({ kind: 'rewind', to: first.id });
    const hidden = app.source.splice(0);
    await app.loadAt(at('09:32'));
    app.source.push(...hidden);
    await app.loadAt(at('09:33'));
    expect(app.ids()).toEqual([1, 2, 2]);

    const other = await http({ key: 'id' });
    other.source.push(...hidden);
    await other.change({ kind: 'import', bookmarks });
    await other.loadAt(at('09:35'));
    expect(other.ids()).toEqual([2]);
  });

  it('starts afresh at a position from a release that remembered no records', async () => {
    const app = await marketingCloud();
    const position = { kind: 'window', value: [at('09:30')] };
    await app.change({
      kind: 'import',
      bookmarks: [{ ...here, input: 'rows', parameters: {}, position, objects: {} }],
    });
    app.add(1, '09:29');
    app.add(2, '09:31');
    for (const time of ['09:35', '09:40']) await app.loadAt(at(time));
    expect(app.ids()).toEqual([2]);
  });

  it('takes no notice of the order of fields, of excluded ones, or of an edit to "exclude" and "key"', async () => {
    const app = await http({ key: 'id', exclude: 'fetched_at' });
    app.source.push({ id: 1, at: at('09:10'), fetchedAt: 1, inner: { a: 1, b: 2 } });
    await app.loadAt(at('09:30'));
    app.source[0] = { inner: { b: 2, a: 1 }, fetchedAt: 2, at: at('09:10'), id: 1, added: null };
    await app.editInput({ key: ['id', 'at'], exclude: ['fetched_at', 'inner'] });
    for (const time of ['09:31', '09:32']) await app.loadAt(at(time));
    expect(app.ids()).toEqual([1]);
  });

  it('stops at a record that lacks the key', async () => {
    const app = await http({ key: 'uuid' });
    app.add(1, '09:10');
    expect((await app.stopped('RECORD_WITHOUT_KEY')).text).toContain('"uuid"');
  });
});

describe('an HTTP window with no key', () => {
  it('waits five minutes for late records', async () => {
    const app = await http();
    await app.loadAt(at('09:30'));
    expect(await app.positions()).toEqual([[at('09:25')]]);
    app.add(1, '09:29:40');
    for (const time of ['09:35', '09:40']) await app.loadAt(at(time));
    expect(app.ids()).toEqual([1]);
  });

  it('delivers a record on a bound once, and equal totals every time', async () => {
    const app = await http();
    const items = [{ id: 1, at: '2026-03-01T10:25:00+01:00' }, { id: 7 }];
    app.api.intercept = ({ method }) => (method === 'GET' ? json({ items }) : undefined);
    for (const time of ['09:30', '09:35']) await app.loadAt(at(time));
    expect(app.ids()).toEqual([1, 7, 7]);
  });

  it('delivers each record once from an API that takes whole days, both included', async () => {
    const app = await http({ search: { start: '${window_start:%Y-%m-%d}', last: '${window_end:%Y-%m-%d}' } });
    for (const [id, time] of ['10:00', '14:00', '18:00'].entries()) {
      app.add(id, '09:30');
      await app.loadAt(at(time));
    }
    expect(app.ids()).toEqual([0, 1, 2]);
  });

  it.each([
    [{ bookmark: { start: at('09:00'), lookback: '1h' } }, 'BAD_SETTING'],
    [{ search: { start: '${window_start}' } }, 'WINDOW_NOT_SENT'],
    [{ key: 'id', bookmark: { start: at('09:00'), precision: 'DAILY', delay: '1m' } }, 'CONFLICTING_SETTINGS'],
  ])('refuses %j', async (input, code) => {
    expect(codesIn(await refusalOf(http(input)))).toContain(code);
  });

  it('needs no end once it has a key', async () => {
    const app = await http({ key: 'id', search: { start: '${window_start}' } });
    app.add(1, '12:30');
    for (const time of ['09:30', '11:00', '13:00']) await app.loadAt(at(time));
    expect(app.ids()).toEqual([1]);
  });
});

describe('a Data Extension', () => {
  it('with no primary key keeps the count of identical rows', async () => {
    const app = await marketingCloud([]);
    for (const time of ['09:30', '09:35']) {
      app.add(1, '09:10');
      await app.loadAt(at(time));
    }
    await app.loadAt(at('09:40'));
    expect(app.ids()).toEqual([1, 1]);
  });

  it('loads a row with an empty date once, whatever is set, unless told to skip it', async () => {
    const [app, skipping] = [await marketingCloud(), await marketingCloud(['id'], { nulls: 'skip' })];
    for (const each of [app, skipping]) {
      each.add(1, undefined);
      await each.loadAt(at('09:30'));
    }
    await app.change({ kind: 'set', input: 'rows', after: [at('09:00')] });
    app.add(2, undefined);
    for (const time of ['12:00', '15:00']) await app.loadAt(at(time));
    expect([app.ids(), skipping.ids()]).toEqual([[1, 2], []]);
  });

  it('gains and loses a field with no row lost or doubled', async () => {
    const app = await marketingCloud();
    app.add(1, '09:10');
    await app.loadAt(at('09:30'));
    app.fields.extra = 'Text';
    app.source[0].extra = 'default';
    await app.loadAt(at('09:31'));
    delete app.fields.note;
    app.add(2, '09:10');
    for (const time of ['09:32', '09:33']) await app.loadAt(at(time));
    expect(app.ids()).toEqual([1, 2]);
  });

  it('stops if a lost field hides which row is new, until the field is back', async () => {
    const app = await marketingCloud([]);
    app.add(1, '09:10');
    await app.loadAt(at('09:30'));
    app.add(2, '09:10');
    await app.editInput({ exclude: 'note' });
    await app.stopped('RECORDS_UNRECOGNISABLE');
    await app.editInput({});
    await app.load();
    expect(app.ids()).toEqual([1, 2]);
  });

  it('that is days behind runs on until it has caught up', async () => {
    const app = await marketingCloud();
    app.add(1, '09:10');
    app.source.push({ id: 2, changed: '2026-03-06T00:00:00' });
    app.setTime('2026-03-06T12:00:00Z');
    const runs = await app.runsOf(() => app.load());
    expect(runs.map(({ status }) => status)).toEqual(Array(6).fill('succeeded'));
    expect([await app.positions(), app.ids()]).toEqual([[['2026-03-06T12:00:00.001Z']], [1, 2]]);
  });
});

it('gets the time of a NetSuite field that is declared to have one, and takes that for no change', async () => {
  const app = await netSuite();
  app.add(1, '09:10');
  await app.loadAt(at('09:30'));
  await app.editInput({ columns: { lastmodifieddate: 'timestamptz' } });
  app.add(2, '09:20:07');
  await app.load();
  expect(
    app
      .rows()
      .map((row) => row.lastmodifieddate)
      .sort(),
  ).toEqual([expect.stringContaining('09:20:07'), '3/1/2026']);
});

describe('a read that runs out of time', () => {
  it.each([
    ['NetSuite', () => netSuite({ pageSize: 2 }, true)],
    ['HTTP', () => http({ key: 'id' }, { pageSize: 2 })],
  ])('of %s goes on in the next call, and remembers all that it read', async (_, start) => {
    const app = await start();
    for (const id of [1, 2, 3, 4, 5]) app.add(id, '09:10');
    app.services.outOfTime = () => true;
    await app.loadAt(at('09:30'));
    expect(app.api.requests.filter(({ url }) => url.pathname.endsWith('/token'))).toHaveLength(3);
    await app.loadAt(at('09:35'));
    expect(app.ids()).toEqual([1, 2, 3, 4, 5]);
  });
});

describe('counted pages that shift during a read', () => {
  const shifts = {
    'a deletion': (rows) => rows.shift(),
    'an insertion': (rows) => rows.unshift({ id: 9, at: at('09:10') }),
  };

  it.each([
    ['a deletion', { key: 'id' }, [1, 2, 3, 4, 5]],
    ['an insertion', { key: 'id' }, [1, 2, 3, 4, 5]],
    ['a deletion', {}, [2, 3, 4, 5]],
    ['an insertion', { paging: { offset: 'skip' } }, [1, 2, 3, 4, 5, 9]],
  ])('lose and double nothing after %s, with %j', async (shift, input, ids) => {
    const app = await http(input, { pageSize: 2 });
    for (const id of [1, 2, 3, 4, 5]) app.add(id, '09:10');
    app.api.intercept = ({ url }) => {
      if (url.searchParams.get('skip') !== '2') return;
      shifts[shift](app.source);
      app.api.intercept = undefined;
    };
    await app.loadAt(at('09:30'));
    expect(app.ids()).toEqual(ids);
  });
});
