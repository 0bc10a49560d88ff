import pg from 'pg';
import { expect, it, onTestFinished, vi } from 'vitest';
import { locate, snapshot } from '../../../shared/admin/lookup.ts';
import { foreseenMemory } from '../../../shared/admin/plan.ts';
import { later } from '../../../shared/base/scope.ts';
import { makePlan } from '../../../shared/runs/steps/make-plan.ts';
import { factsOf } from '../../../shared/runs/triggers/start-run.ts';
import { sendAlerts } from '../../../shared/runs/upkeep/alerts.ts';
import { sweep } from '../../../shared/runs/upkeep/sweeper.ts';
import { codesIn, here, inbox, messageIn, scenario } from '../../support/scenario.ts';
import { command, follow } from '../../support/scenario-command.ts';
import { needs } from '../../support/servers/needs.ts';
import { freshPostgres, startPostgres } from '../../support/servers/postgres.ts';
import { appended, BOTH, impatient, LOGICAL, logged, loggedShop, ORDERS, shopOn } from './logged-shop.ts';

const OURS = 'from pg_replication_slots where database = current_database()';
const PUBLICATION = 'publication dogear_load_staging';
const until = (condition) => vi.waitUntil(condition, { timeout: 60_000 });
const published = (app) =>
  app.sql('select tablename from pg_publication_tables order by 1').then((rows) => rows.map((row) => row.tablename));
const checked = (app) => app.operations.check({ ...here, connect: true });
const statementsIn = ({ hint }) => /(?:run:? "?)(.*;)/.exec(hint)[1];

async function ownServer(options) {
  const server = await startPostgres(options);
  onTestFinished(() => server.stop());
  return server;
}

needs('postgres')('a log that is gone', () => {
  const shop = loggedShop();

  it.each([
    ['a dropped slot', `select pg_drop_replication_slot(slot_name) ${OURS}`, 'is gone'],
    ['an overtaken slot', `select pg_replication_slot_advance(slot_name, pg_current_wal_lsn()) ${OURS}`, 'moved past'],
    ['a dropped publication', `drop ${PUBLICATION}`, 'publication'],
    [
      'a table that left it for a while',
      `alter ${PUBLICATION} drop table orders; delete from orders where id = 2; alter ${PUBLICATION} add table orders`,
      'publication',
    ],
    [
      'a publication that was narrowed for a while',
      `alter ${PUBLICATION} set (publish = 'insert'); delete from orders where id = 2; alter ${PUBLICATION} set (publish = 'insert, update, delete, truncate')`,
      'publication',
    ],
  ])('stops runs until a refresh: %s', async (_, damage, text) => {
    const app = await shop(ORDERS);
    await app.load();
    await app.sql("insert into orders values (3, 'c')");
    await app.sql(damage);
    await app.sql("insert into orders values (4, 'd')");
    expect(await app.recovers()).toContain(text);
    await app.sql("insert into orders values (5, 'e')");
    await app.load();
    expect([app.changes().at(-1), (await app.slots()).length]).toEqual(['insert 5 e', 1]);
  });

  it('is found by a check, until a refresh or a reset', async () => {
    const app = await shop(ORDERS);
    const drop = () => app.sql(`select pg_drop_replication_slot(slot_name) ${OURS}`);
    await app.load();
    expect(codesIn(await checked(app))).toEqual([]);
    await drop();
    const lost = messageIn(await checked(app), 'LOG_LOST');
    expect(lost).toMatchObject({ level: 'error', node: 'orders', text: expect.stringContaining('is gone') });
    await follow(app, lost, /refresh/);
    expect(codesIn(await checked(app))).toEqual([]);
    await drop();
    await app.change({ kind: 'reset', input: 'orders' });
    expect(codesIn(await checked(app))).toEqual([]);
  });

  it('stops runs once the server has given up on the slot, and status says so', async () => {
    const app = await shopOn(await ownServer({ settings: [...LOGICAL, 'max_slot_wal_keep_size=0'] }), ORDERS);
    await app.load();
    for (const id of [3, 4, 5])
      await app.sql(`insert into orders values (${id})`).then(() => app.sql('select pg_switch_wal()'));
    await app.sql('checkpoint');
    expect(await app.status()).toMatchObject({ health: 'attention', logs: [{ isLost: true }] });
    expect(messageIn(await checked(app), 'LOG_LOST').text).toContain('is invalid');
    expect(await app.recovers()).toContain('is invalid');
    expect(await app.status()).toMatchObject({ health: 'fresh', logs: [{ connection: 'shop' }] });
  });

  it('stops runs on a promoted standby', async () => {
    const primary = await ownServer({ settings: LOGICAL });
    const app = await shopOn(primary, ORDERS);
    await app.load();
    await app.sql("insert into orders values (3, 'c')");
    const standby = await ownServer({ settings: LOGICAL, standbyOf: primary.url });
    const url = app.database.url.replace(`:${primary.port}/`, `:${standby.port}/`);
    await app.edit({ connections: { shop: { type: 'postgres', url } }, pipelines: { load: BOTH } });
    expect((await app.stopped('LOG_UNAVAILABLE')).text).toContain('standby');
    const client = new pg.Client(url);
    await client
      .connect()
      .then(() => client.query('select pg_promote()'))
      .finally(() => client.end());
    expect(await app.recovers()).toContain('promoted');
  });

  it('is not what a crash leaves, though that moves the slot back', async () => {
    const server = await ownServer({ settings: LOGICAL });
    const app = await shopOn(server, ORDERS);
    await app.load();
    await app.sql("insert into orders values (3, 'c')");
    await app.load();
    const [before] = await app.slots();
    await app.sql("insert into orders values (4, 'd')");
    await server.crash();
    const [after] = await (await app.database.session())(`select confirmed_flush_lsn < $1 as is_behind ${OURS}`, [
      before.confirmed_flush_lsn,
    ]);
    expect(after.is_behind).toBe(true);
    await app.load();
    expect(app.changes()).toEqual(['read 1 a', 'read 2 b', 'insert 3 c', 'insert 4 d']);
  });

  it('is not what a commit that waits for a standby is, though no later one is delivered before it', async () => {
    const settings = [...LOGICAL, 'synchronous_standby_names=absent', 'synchronous_commit=local'];
    const app = await shopOn(await ownServer({ settings }), ORDERS);
    await app.load();
    const waiting = (await app.database.session())("set synchronous_commit = on; insert into orders values (3, 'c')");
    const stuck = "from pg_stat_activity where wait_event = 'SyncRep'";
    await until(async () => (await app.sql(`select ${stuck}`)).length > 0);
    await app.sql("insert into orders values (4, 'd')");
    impatient(app);
    expect(await app.load()).toMatchObject({ batchId: null, more: false, messages: [{ code: 'OPEN_TRANSACTIONS' }] });
    await app.sql(`select pg_cancel_backend(pid) ${stuck}`).then(() => waiting);
    await app.load();
    expect(app.changes().slice(2)).toEqual(['insert 3 c', 'insert 4 d']);
  });
});

needs('postgres')('setting up a log', () => {
  const shop = loggedShop();
  const asUser = ({ url, name }) => ({ shop: { type: 'postgres', url, user: name } });

  it('names the setting that an ordinary server lacks', async () => {
    const app = await shopOn({ url: process.env.DOGEAR_TEST_POSTGRES }, ORDERS);
    expect((await app.stopped('LOG_UNAVAILABLE')).hint).toContain('ALTER SYSTEM SET wal_level = logical;');
    expect(codesIn(await checked(app))).toEqual(['LOG_UNAVAILABLE']);
  });

  it('gives a user with few rights the very statements that make it work', async () => {
    const project = {
      inputs: { orders: logged(), lines: logged('Order Lines') },
      outputs: { a: appended('changes', { from: 'orders' }), b: appended('b', { from: 'lines' }) },
    };
    const app = await shop(`${ORDERS} create table "Order Lines" (id int primary key)`, project, asUser);
    await app.sql(
      `create role ${app.database.name} login; grant select on orders, "Order Lines" to ${app.database.name}`,
    );
    for (const wanted of [/^ALTER ROLE \w+ REPLICATION;$/, /^CREATE PUBLICATION .*"orders".*"Order Lines"/]) {
      const statements = statementsIn(await app.stopped('GRANT_MISSING'));
      expect(statements).toMatch(wanted);
      expect((await checked(app)).messages.map(statementsIn)).toEqual([statements]);
      await app.sql(statements);
    }
    await app.load();
    await app.sql('delete from orders where id = 1');
    await app.load();
    expect(app.changes()).toEqual(['read 1 a', 'read 2 b', 'delete 1']);
    await app.change({ kind: 'reset', input: 'orders' }).then(() => app.change({ kind: 'reset', input: 'lines' }));
    expect([await app.slots(), await published(app)]).toEqual([[], ['Order Lines', 'orders']]);
  });

  const parts = 'partition by list (id); create table part partition of orders default';
  it.each([
    ['no key', 'create table orders (id int, note text)'],
    ['a deferrable key', 'create table orders (id int primary key deferrable, note text)'],
    ['no identity', 'create table orders (id int primary key, note text); alter table orders replica identity nothing'],
    [
      'a partition with none',
      `create table orders (id int primary key, note text) ${parts}; alter table part replica identity nothing`,
    ],
    [
      'partitions and no key',
      `create table orders (id int, note text) ${parts}; alter table orders replica identity full; alter table part replica identity full`,
    ],
    ['heirs', 'create table orders (id int primary key, note text); create table heir () inherits (orders)'],
    ['no log', 'create unlogged table orders (id int primary key, note text)'],
    ['a view in its place', 'create table base (id int primary key, note text); create view orders as table base'],
  ])('publishes no table with %s, whose writes go on working', async (_, setup) => {
    const app = await shop(`${setup}; insert into orders values (1, 'a')`);
    await app.stopped('TABLE_NOT_PUBLISHABLE');
    expect(codesIn(await checked(app))).toEqual(['TABLE_NOT_PUBLISHABLE']);
    await app.sql("update orders set note = 'b'; delete from orders");
    expect([await app.slots(), await published(app)]).toEqual([[], []]);
  });

  it.each(['stored', 'virtual'])('breaks no update to a whole-row identity with a %s column', async (kind) => {
    const app = await shop(`${ORDERS} alter table orders replica identity full`);
    const [{ version }] = await app.sql("select current_setting('server_version_num')::int as version");
    const isVirtual = kind === 'virtual' && version >= 180000;
    await app.sql(`alter table orders add twice int generated always as (id * 2) ${isVirtual ? kind : 'stored'}`);
    if (isVirtual) await app.sql(statementsIn(await app.stopped('TABLE_NOT_PUBLISHABLE')));
    await app.load();
    await app.sql('update orders set id = 5 where id = 1');
    await app.load();
    expect(app.rows('changes').at(-1)).toMatchObject({ id: 5, twice: 10 });
  });

  it('stops publishing a table that loses its key', async () => {
    const app = await shop(ORDERS);
    await app.load();
    await app.sql('alter table orders drop constraint orders_pkey');
    await app.stopped('TABLE_NOT_PUBLISHABLE');
    await app.sql("update orders set note = 'works'");
    await app.sql('alter table orders add primary key (id)');
    await app.recovers();
  });

  it("follows no table whose rows a policy hides, as the log wouldn't", async () => {
    const app = await shop(ORDERS, BOTH, asUser);
    await app.sql(`create role ${app.database.name} login replication; grant select on orders to ${app.database.name}`);
    await app.sql(statementsIn(await app.stopped('GRANT_MISSING')));
    await app.load();
    await app.sql("alter table orders enable row level security; insert into orders values (3, 'private')");
    expect((await app.stopped('TABLE_NOT_PUBLISHABLE')).text).toContain('row-level security');
  });

  it('makes nothing in a Test run, in development, or for a plan', async () => {
    const app = await shop(ORDERS);
    const run = await app.load({ test: true });
    expect(run.inputs.orders.rows).toBe(2);
    await app.load({ environment: 'development' });
    expect((await app.operations.plan(here)).inputs.orders.rows).toBe(2);
    expect([await app.slots(), await published(app), app.changes()]).toEqual([[], [], ['read 1 a', 'read 2 b']]);
  });

  it('says which transaction it waits for, and leaves nothing behind', async () => {
    const app = await shop(ORDERS);
    const open = await app.database.session();
    const [{ pid }] = await open('select pg_backend_pid() as pid');
    await open("begin; insert into orders values (3, 'c')");
    impatient(app);
    expect((await app.stopped('OPEN_TRANSACTIONS')).text).toContain(`process ${pid} (admin, since `);
    expect([await app.slots(), await published(app)]).toEqual([[], []]);
    await open('commit');
    await app.load();
    expect(app.ids('changes')).toEqual([1, 2, 3]);
  });

  it('says what to do when every slot is taken', async () => {
    const app = await shopOn(await ownServer({ settings: ['wal_level=logical', 'max_replication_slots=1'] }), ORDERS);
    await app.load();
    expect((await app.stopped('LOG_UNAVAILABLE', { environment: 'production' })).hint).toContain(
      'max_replication_slots = 11;',
    );
  });
});

needs('postgres')('the log that a slot holds back', () => {
  const shop = loggedShop();
  const MB = 2 ** 20;
  const held = async (app) => (await app.status()).logs[0].heldBytes;

  async function busyNeighbour() {
    const other = await freshPostgres(shop.server.url);
    onTestFinished(() => other.close());
    await other.query('create table noise (n int)');
    return async () => {
      await other.query('checkpoint');
      await other.query('insert into noise select generate_series(1, 100000)');
      await other.query('checkpoint');
    };
  }

  it("is let go by an idle run, though it is another database's", async () => {
    const app = await shop(ORDERS);
    await app.load();
    await (await busyNeighbour())();
    expect(await held(app)).toBeGreaterThan(4 * MB);
    expect(await app.load()).toMatchObject({ batchId: null });
    expect(await held(app)).toBeLessThan(MB);
  });

  it('is asked for once a minute by a poll, even of a database that is down, and always by status', async () => {
    const app = await shop(ORDERS);
    await app.load();
    const { services } = app;
    let now = (await app.status()).logs[0].at;
    services.clock = { ...services.clock, now: () => now };
    const connect = vi.spyOn(services.connectors, 'database').mockRejectedValue(new Error('Down'));
    onTestFinished(() => connect.mockRestore());
    const triesAfter = async (ms, request) => {
      now = later(now, ms);
      expect((await app.operations.status(request)).pipelines[0].logs).toHaveLength(1);
      return connect.mock.calls.length;
    };
    const tries = [];
    for (const ms of [59_000, 1000, 59_000, 1000]) tries.push(await triesAfter(ms, { recent: true }));
    expect([...tries, await triesAfter(0, {})]).toEqual([0, 1, 1, 2, 3]);
  });

  it('shows in status and in one alert for each incident, even while the pipeline is paused', async () => {
    const app = await shop(ORDERS, { ...BOTH, alerts: [{ when: 'logHeld', over: '2MB', to: 'team@example.com' }] });
    const write = await busyNeighbour();
    const mailsAfterSweep = () => sweep(app.services, ['staging']).then(() => Object.values(app.files('.dogear/mail')));
    await app.load();
    expect(await mailsAfterSweep()).toEqual([]);
    await app.operations.setPaused({ ...here, paused: true });
    await write();
    expect(await mailsAfterSweep()).toEqual([expect.stringContaining("holds back its source's log")]);
    expect(await mailsAfterSweep()).toHaveLength(1);
    expect(messageIn(await command(app, 'dogear status'), 'LOG_HELD').text).toMatch(/holds back [\d.]+ MB/);
    await app.operations.setPaused({ ...here, paused: false });
    await app.load();
    expect([(await app.status()).health, (await mailsAfterSweep()).length]).toEqual(['fresh', 1]);
    await write();
    expect(await mailsAfterSweep()).toHaveLength(2);
  });

  it('goes with a Reset, after which the table is copied again', async () => {
    const app = await shop(ORDERS);
    await app.load();
    await app.change({ kind: 'reset', input: 'orders' });
    expect([await app.slots(), await published(app), (await app.status()).logs]).toEqual([[], [], undefined]);
    expect((await app.load()).inputs.orders.rows).toBe(2);
  });

  it('goes with the last input that follows it, and no removed table stays published', async () => {
    const project = (inputs) => ({ inputs: { files: { connection: 'inbox', bookmark: true }, ...inputs } });
    const app = await shop(
      `${ORDERS} create table lines (id int primary key)`,
      project({ orders: logged(), lines: logged('lines') }),
    );
    await app.load();
    await app.edit(project({ orders: logged() }));
    await app.load();
    expect([(await app.slots()).length, await published(app)]).toEqual([1, ['orders']]);
    await app.edit(project({}));
    await app.load();
    expect([await app.slots(), await published(app)]).toEqual([[], []]);
  });

  it('is warned of once its connection leads to another database', async () => {
    const [app, other] = [await shop(ORDERS), await shop(ORDERS)];
    await app.load();
    await app.edit({ connections: { shop: { type: 'postgres', url: other.database.url } }, pipelines: { load: BOTH } });
    await app.recovers();
    await app.sql(/run there: (.*)/.exec(messageIn(await app.operations.status({}), 'SLOT_UNUSED').hint)[1]);
    expect([await app.slots(), (await other.slots()).length]).toEqual([[], 1]);
  });

  it('outlasts a forgotten "formerly", and by a day a removed pipeline, even one with an unfinished batch', async () => {
    const app = await shop(ORDERS, { inputs: { orders: logged() } });
    await app.load();
    await app.edit({ inputs: { renamed: logged() } });
    await app.stopped('INPUT_RENAMED');
    await app.edit({ inputs: { renamed: logged('orders', { formerly: 'orders' }) } });
    await app.load();
    await app.sql("insert into orders values (3, 'c')");
    const { files } = app.services.connectors;
    const held = await app.hold('Deliver');
    app.services.connectors.files = () => Promise.reject(new Error('The lake is down'));
    expect(codesIn(await held.release())).toContain('UNFINISHED_BATCH');
    app.services.connectors.files = files;
    await app.edit({ pipelines: {} });
    expect(messageIn(await app.operations.status({}), 'SLOT_UNUSED').hint).toContain('pg_drop_replication_slot');
    expect(await app.slots()).toHaveLength(1);
    const { clock } = app.services;
    app.services.clock = { ...clock, now: () => new Date(Date.now() + 25 * 3_600_000).toISOString() };
    await sweep(app.services, ['staging']);
    expect(await app.slots()).toEqual([]);
  });
});

needs('postgres')('a log that is in order', () => {
  const shop = loggedShop();

  async function loaded() {
    const app = await shop(ORDERS);
    await app.load();
    return { services: app.services, state: await snapshot(app.services, await locate(app.services, here)) };
  }

  it('costs its alerts one read of the health record', async () => {
    const { services, state } = await loaded();
    const get = vi.spyOn(services.items, 'get');
    await sendAlerts(services, state.pipeline, state.scope);
    expect(get.mock.calls.filter(([{ sort }]) => sort === 'pulse')).toHaveLength(1);
  });

  it('has its bookmark looked up once for a plan', async () => {
    const { services, state } = await loaded();
    const run = factsOf(services, { ...here, pipeline: state.pipeline, trigger: 'manual' }, state.scope.pipelineId);
    const memory = await foreseenMemory(services, state, {});
    const find = vi.spyOn(memory, 'find');
    await makePlan(services, state.pipeline, run, memory, true);
    expect(find).toHaveBeenCalledTimes(1);
  });
});

it('lists no slots for a failed run that follows no log', async () => {
  const app = await scenario({ inputs: { rows: inbox() }, outputs: { out: appended() } });
  app.put('bad.csv', 'id\n1,2\n');
  const list = vi.spyOn(app.services.items, 'list');
  await app.stopped('BAD_FILE');
  await app.idle();
  expect(list.mock.calls.map(([partition]) => partition)).not.toContain('slots');
});
