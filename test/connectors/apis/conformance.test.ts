import { describe, expect, it } from 'vitest';
import { apis } from '../../../shared/connectors/registry.ts';
import { startHttpApi } from '../../support/servers/http-api.ts';
import { startMarketingCloud } from '../../support/servers/marketing-cloud.ts';
import { startNetSuite } from '../../support/servers/netsuite.ts';
import { json } from '../../support/servers/web-server.ts';
import { against, messageOf } from './reading.ts';

const LONG_ID = '9007199254740993';
const everyId = ['1', '2', '3', '4', LONG_ID];
const days = everyId.map((id, index) => ({ id, at: `2026-01-0${index + 1}T12:00:00Z` }));
const pageSize = 2;

/**
 * `open()` starts a stand-in that holds `days`, two to a page. `within(window)` is how a run asks for a window,
 * `isRead(request)` tells a request for records, and `wrong` are credentials that are turned down. With `resumes`,
 * a read can go on from a page.
 */
const cases = {
  http: {
    open: () =>
      against(
        startHttpApi,
        { records: days, pageSize },
        { system: 'http', path: '/reports', search: {}, records: 'items' },
      ),
    within: (window) => ({ window, request: { search: window } }),
    isRead: ({ url }) => url.pathname.endsWith('reports'),
    wrong: { clientSecret: 'wrong s3cret' },
    resumes: true,
  },

  'marketing-cloud': {
    open() {
      const rows = days.map(({ id, at }) => ({ id, at: at.slice(0, -1) }));
      const dataExtensions = { Days: { fields: { id: 'Number', at: 'Date' }, rows } };
      return against(
        startMarketingCloud,
        { dataExtensions, pageSize },
        { system: 'marketing-cloud', dataExtension: 'Days' },
      );
    },
    within: (window) => ({ window, bookmark: { window: 'day', column: 'at' } }),
    isRead: ({ body }) => /DataExtensionObject|ContinueRequest/.test(body),
    wrong: { clientSecret: 'wrong s3cret' },
  },

  netsuite: {
    open() {
      const customer = days.map(({ id, at }) => ({ id, lastmodifieddate: at }));
      return against(startNetSuite, { tables: { customer }, pageSize }, { system: 'netsuite', target: 'Customer' });
    },
    within: (window) => ({ window, bookmark: { window: 'changed' } }),
    isRead: ({ url }) => url.pathname.endsWith('suiteql'),
    wrong: { certificateId: 'wrong' },
    resumes: true,
  },
};

it('has a case for every API', () => {
  expect(Object.keys(cases).sort()).toEqual(Object.keys(apis).sort());
});

const idsIn = (pages) => pages.flatMap(({ records }) => records.map((line) => /"id":"?(\d+)/.exec(line)[1]));
const midnight = (day) => `2026-01-0${day}T00:00:00.000Z`;

describe.each(Object.keys(cases))('%s', (name) => {
  const { open, within, isRead, wrong, resumes } = cases[name];

  /** Answers the reads from the second page on with `reply()`, for as long as it gives something. */
  function afterFirstPage(server, reply) {
    let reads = 0;
    server.intercept = (request) => (isRead(request) && ++reads > 1 ? reply() : undefined);
  }

  it('reads every page, with every digit', async () => {
    const pages = await (await open()).pages();
    expect([pages.length, idsIn(pages)]).toEqual([3, everyId]);
  });

  it('reads each record in exactly one of a row of windows', async () => {
    const { pages } = await open();
    const read = async (start, end) => idsIn(await pages(within({ start: midnight(start), end: midnight(end) })));
    expect([await read(1, 2), await read(2, 7), await read(7, 8)]).toEqual([['1'], everyId.slice(1), []]);
  });

  it(resumes ? 'goes on from any page, in a new connection' : 'offers no page to go on from', async () => {
    const { pages } = await open();
    const [first, second] = await pages();
    const rest = async ({ next }) => next && idsIn(await pages({ next }));
    expect([await rest(second), await rest(first), await rest(second)]).toEqual(
      resumes ? [[LONG_ID], everyId.slice(2), [LONG_ID]] : [undefined, undefined, undefined],
    );
  });

  it('reads on while its tokens run out or are revoked', async () => {
    const { pages, clock, server } = await open();
    expect(idsIn(await pages({ onPage: () => clock.sleep(4_000_000) }))).toEqual(everyId);
    expect(idsIn(await pages({ onPage: server.tokens.revokeAll }))).toEqual(everyId);
  });

  it('waits when it is throttled, for longer each time or as long as it is asked', async () => {
    const { pages, clock, server } = await open();
    const throttles = [json({}, 429), json({}, 429), json({}, 429, { 'retry-after': '30' })];
    afterFirstPage(server, () => throttles.shift());
    expect([idsIn(await pages()), clock.pauses]).toEqual([everyId, [1000, 2000, 30_000]]);
  });

  it.each([
    ['a server that stays down', json({}, 503), 'Transient'],
    ['a lost connection', 'drop', 'Transient'],
    ['half a reply', 'cut', 'Transient'],
    ['a token that is never taken', json({}, 401), 'Failed'],
    ['a web page', json('<html>Sign in</html>'), 'Failed'],
  ])('never takes %s for the last page', async (_, reply, kind) => {
    const { pages, server } = await open();
    afterFirstPage(server, () => reply);
    await messageOf(pages(), kind);
  });

  it('checks the credentials, and is sent no record', async () => {
    const { check, server } = await open();
    const replies = [];
    server.intercept = (_, usual) => replies[replies.push(usual()) - 1];
    await check(within({ end: midnight(9) }));
    expect(JSON.stringify(replies)).toContain('access_token');
    expect(JSON.stringify(replies)).not.toContain('2026');
    expect(await messageOf(check({ settings: wrong }))).toMatchObject({ code: 'SIGN_IN_FAILED' });
  });
});
