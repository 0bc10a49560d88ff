import { expect, it, onTestFinished, vi } from 'vitest';
import { scenario } from '../../support/scenario.ts';
import { table } from '../../support/scenario-postgres.ts';
import { startProxy } from '../../support/servers/proxy.ts';

/** A project that reads `orders` by its id, in which no run pauses for long. */
export async function ordersAt(url, bookmark = { column: 'id' }) {
  const app = await scenario(
    { inputs: { rows: table(bookmark) } },
    { shop: { type: new URL(url).protocol.slice(0, -1), url } },
  );
  const { clock } = app.services;
  const sleep = clock.sleep;
  const spy = vi
    .spyOn(clock, 'sleep')
    .mockImplementation((ms, ...rest) => sleep(ms % 50 === 0 && ms <= 1000 ? 1 : ms, ...rest));
  onTestFinished(() => spy.mockRestore());
  return app;
}

export function atPort(url, port) {
  return Object.assign(new URL(url), { port }).href;
}

export const ADD = 'insert into orders (n) values (0)';

/** Id 2 commits after a run has read id 3. `arrived(count)` waits until the reader's server has that many rows. */
export async function expectLateCommitOnce(app, primary, arrived, meanwhile = async () => {}) {
  await primary.query(ADD);
  await arrived(1);
  await app.load();
  await meanwhile();
  const late = await primary.session();
  await late(`begin; ${ADD}`);
  await primary.query(ADD);
  await arrived(2);
  await app.load();
  await app.load();
  expect(app.ids()).toEqual([1, 3]);
  await late('commit');
  await arrived(3);
  await app.load();
  await app.load();
  expect(app.ids()).toEqual([1, 2, 3]);
}

export function rowsReach(query) {
  const count = () =>
    query('select id from orders').then(
      (rows) => rows.length,
      () => -1,
    );
  return (wanted) => expect.poll(count, { timeout: 30_000 }).toBe(wanted);
}

/**
 * `open()` gives a primary with an empty `orders`, and two servers behind one address: `ahead`, and `behind`, which
 * can `pause` and `resume`. Each has a `port`, and `arrived`.
 */
export function readerEndpoint(open, { comparable = true } = {}) {
  async function planned() {
    const { primary, ahead, behind } = await open();
    const route = { to: () => ahead.port };
    const proxy = await startProxy(() => route.to());
    onTestFinished(() => proxy.stop());
    const app = await ordersAt(atPort(primary.url, proxy.port), { column: 'id', lookback: 100 });
    await primary.query(ADD);
    await behind.arrived(1);
    await behind.pause();
    onTestFinished(() => behind.resume());
    await primary.query(`${ADD}; ${ADD}`);
    await ahead.arrived(3);
    return { app, held: await app.hold('Load'), route, ahead, behind };
  }

  it('leaves a replica that lags behind Plan for one that does not', async () => {
    const { app, held, route, ahead, behind } = await planned();
    const ports = [behind.port, behind.port];
    route.to = () => ports.shift() ?? ahead.port;
    expect((await held.release()).status).toBe('succeeded');
    expect(app.ids()).toEqual([1, 2, 3]);
  });

  if (!comparable) return;

  it('waits for a replica to catch up with Plan', async () => {
    const { app, held, route, behind } = await planned();
    let connections = 0;
    route.to = () => {
      if (++connections === 3) behind.resume();
      return behind.port;
    };
    expect((await held.release()).status).toBe('succeeded');
    expect(app.ids()).toEqual([1, 2, 3]);
  });

  it('forgets no row when the next run begins on a replica that lags', async () => {
    const { app, held, route, ahead, behind } = await planned();
    await held.release();
    const ports = [behind.port, behind.port];
    route.to = () => ports.shift() ?? ahead.port;
    await app.load();
    route.to = () => ahead.port;
    await app.load();
    expect(app.ids()).toEqual([1, 2, 3]);
  });

  it('moves nothing if none ever does', async () => {
    const { app, held, route, behind } = await planned();
    route.to = () => behind.port;
    expect((await held.release()).messages.at(-1).code).toBe('REPLICA_BEHIND');
    await behind.resume();
    await behind.arrived(3);
    await app.load();
    expect(app.ids()).toEqual([1, 2, 3]);
  });
}
