import { createPrivateKey, generateKeyPairSync } from 'node:crypto';
import { expect, it } from 'vitest';
import { nextWindow } from '../../../shared/bookmarks/windows.ts';
import { ApiErrors } from '../../../shared/connectors/apis/api-errors.ts';
import { accountAddress } from '../../../shared/connectors/apis/netsuite/sign-in.ts';
import { connectionSettings } from '../../../shared/project/connections/index.ts';
import { startNetSuite } from '../../support/servers/netsuite.ts';
import { json } from '../../support/servers/web-server.ts';
import { against, containing, messageOf } from './reading.ts';

const window = { start: '2026-01-01T00:00:00.000Z', end: '2026-02-01T00:00:00.000Z' };
const changed = (id, lastmodifieddate = '2026-01-15T09:30:05Z') => ({ id, lastmodifieddate });
const customers = () => [100, -5, 9, 20, '9007199254740993'].map((id) => changed(id));
const everyId = ['-5', '9', '20', '100', '9007199254740993'];
const isQuery = ({ url }) => url.pathname.endsWith('suiteql');

function account(tables = { customer: customers() }, keyType = 'ec') {
  return against(startNetSuite, { tables, keyType, pageSize: 2 }, { system: 'netsuite', target: 'Customer' });
}

it.each(['ec', 'rsa'])('signs in with an %s key and reads every page', async (keyType) => {
  expect(await (await account(undefined, keyType)).ids({ window })).toEqual(everyId);
});

it('takes invoices from among the transactions, with the time of their last change', async () => {
  const transaction = ['CustInvc', 'SalesOrd'].map((type, id) => ({ ...changed(id), type, memo: null }));
  expect(await (await account({ transaction })).lines({ window, request: { target: 'Invoice' } })).toEqual([
    '{"id":"0","lastmodifieddate":"1/15/2026","type":"CustInvc","lastmodified_utc":"2026-01-15 09:30:05"}',
  ]);
});

it('reads a custom record, and with no bookmark a record that has no date', async () => {
  const { ids } = await account({ customrecord_box: [{ id: 1, lastmodified: window.end }], currency: [{ id: 2 }] });
  expect(await ids({ window, request: { target: 'customrecord_box' } })).toEqual(['1']);
  expect(await ids({ request: { target: 'Currency' } })).toEqual(['2']);
});

it('reads each change after fromDatetime in exactly one window', async () => {
  const times = ['00:00:00', '00:00:01', '09:59:00', '09:59:01'].map((time) => `2026-01-01T${time}Z`);
  const { ids } = await account({ customer: times.map((time, id) => changed(id, time)) });
  const bookmark = { window: 'changed', fromDatetime: times[0] };
  const first = nextWindow(bookmark, undefined, '2026-01-01T10:00:00.700Z').window;
  const second = nextWindow(bookmark, first.end, '2026-01-01T10:00:01.100Z').window;
  expect([await ids({ window: first }), await ids({ window: second })]).toEqual([['1', '2'], ['3']]);
});

it('includes records with no date in a first load of everything', async () => {
  const { ids } = await account({ customer: [changed(1), changed(2, null), changed(3, '2026-03-01T00:00:00Z')] });
  expect(await ids({ window: { end: window.end } })).toEqual(['1', '2']);
});

it('skips nothing when a record that was read leaves the window between pages', async () => {
  const { ids, server } = await account();
  const onPage = () => Object.assign(server.tables.customer[1], { lastmodifieddate: '2026-03-01T00:00:00Z' });
  expect(await ids({ window, onPage })).toEqual(everyId);
});

it.each([
  [{ 'o:errorDetails': [{ detail: 'Search timed out' }] }, 'Search timed out'],
  [{ items: [], hasMore: true }, 'no rising id'],
  [{ items: [{ id: '1' }], hasMore: true }, 'no rising id'],
])('fails on the 200 reply %j', async (body, text) => {
  const { ids, server } = await account();
  server.intercept = (request) => (isQuery(request) ? json(body) : undefined);
  expect(await messageOf(ids())).toMatchObject({ text: containing(text) });
});

const otherKey = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'sec1', format: 'pem' });

it.each([
  ['another key', { settings: { privateKey: otherKey } }, 'SIGN_IN_FAILED', '"certificateId"'],
  ['a path for a key', { settings: { privateKey: './s3cret.pem' } }, 'BAD_SETTING', 'PEM text'],
  ['no certificate', { settings: { certificateId: undefined } }, 'BAD_SETTING', 'OAuth 2.0'],
  ['another role', { settings: { role: 3 } }, 'SIGN_IN_FAILED', '"role"'],
  ['a password in a secret', { settings: { credentials: '{"password":"s3cret"}' } }, 'BAD_SETTING', 'OAuth 2.0'],
  ['an unknown record', { request: { target: 'Costumer' } }, 'API_ERROR', '"target"'],
])('explains %s in a check', async (_, how, code, hint) => {
  expect(await messageOf((await account()).check(how))).toMatchObject({ code, hint: containing(hint) });
});

it('opens a key that has a passphrase and was pasted into one line', async () => {
  const { check, server } = await account();
  const locking = { type: 'pkcs8', format: 'pem', cipher: 'aes-256-cbc', passphrase: 's3cret' };
  const privateKey = createPrivateKey(server.settings.privateKey).export(locking).replaceAll('\n', '\\n');
  await check({ settings: { privateKey, passphrase: 's3cret' }, bookmark: { window: 'changed' } });
  expect(await messageOf(check({ settings: { privateKey } }))).toMatchObject({ hint: containing('"passphrase"') });
});

it('keeps a target from adding to the query', async () => {
  const { ids } = await account();
  await expect(ids({ request: { target: 'customer t WHERE 1=1 --' } })).rejects.toMatchObject({ code: 'BAD_TARGET' });
});

it.each(['email', 'password'])('answers "%s" in the project file with the OAuth 2.0 settings', (name) => {
  const { error } = connectionSettings.safeParse({ type: 'netsuite', account: 1, [name]: 'x' });
  expect(error.issues).toMatchObject([{ path: [name], message: expect.stringMatching(/OAuth 2.0.*"certificateId"/) }]);
});

it.each([
  [{ account: '123' }, '123'],
  [{ account: '123', sandbox: 'true' }, '123-sb1'],
  [{ account: '123_SB2', sandbox: 'true' }, '123-sb2'],
])('finds the address of %j', (settings, name) => {
  expect(accountAddress(settings, new ApiErrors('api')).href).toBe(`https://${name}.suitetalk.api.netsuite.com/`);
});
