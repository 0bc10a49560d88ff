import { join } from 'node:path';
import Database from 'libsql';
import { describe, expect, it, vi } from 'vitest';
import { sweep } from '../../shared/runs/upkeep/sweeper.ts';
import { codesIn } from '../support/scenario.ts';
import { timedScenario } from './timed.ts';

const reading = (...connections) => ({
  triggers: [{ schedule: '* * * * *' }],
  inputs: Object.fromEntries(
    connections.map((connection) => [connection, { connection, table: 'rows', bookmark: { column: 'id' } }]),
  ),
});

/** Pipelines by name, each with the databases that it reads. They are empty, so that runs are quick. */
async function sharing(uses, { maxRuns, defersStarts }) {
  const database = (path) => ({ type: 'sqlite', path, maxRuns });
  const pipelines = Object.entries(uses).map(([name, connections]) => {
    const outputs = connections.map((from) => [`${from}_out`, { from, connection: 'lake', path: `${name}/${from}` }]);
    return [name, { ...reading(...connections), outputs: Object.fromEntries(outputs) }];
  });
  const connections = { shop: database('shop.db'), crm: database('crm.db') };
  const app = await timedScenario({ pipelines: Object.fromEntries(pipelines) }, connections);
  for (const { path } of Object.values(connections))
    new Database(join(app.folder, path)).exec('create table rows (id integer primary key)');
  Object.assign(app.services.limits, { defersStarts, waitSeconds: () => 0.01 });
  const show = (id) => app.operations.getRun({ id });
  const waits = (id, obstacle) => vi.waitFor(async () => expect((await show(id)).waitingFor).toEqual(obstacle), 60_000);
  return Object.assign(app, {
    show,
    waits,
    async queue(pipeline, connection = 'shop') {
      const id = await app.start({ pipeline });
      await waits(id, { connection });
      return id;
    },
  });
}

const onShop = (...names) => Object.fromEntries(names.map((name) => [name, ['shop']]));

describe.each([
  ['where runs ask again and again', false],
  ['where a run is started by the one before it', true],
])('turns on a connection, %s', (_, defersStarts) => {
  const oneAtATime = (uses) => sharing(uses, { maxRuns: 1, defersStarts });

  it('go to four runs at once by default, and a Test run needs none', async () => {
    const app = await sharing(onShop('a', 'b', 'c', 'd', 'e'), { defersStarts });
    const held = [];
    for (const pipeline of 'abcd') held.push(await app.hold('Plan', { pipeline }));
    const fifth = await app.queue('e');
    await app.load({ pipeline: 'e', test: true });
    await held[2].release();
    expect((await app.finished(fifth)).status).toBe('succeeded');
  });

  it('come in the order of asking, even for a pipeline that asks again at once', async () => {
    const app = await oneAtATime(onShop('a', 'b', 'c'));
    let holder = await app.hold('Plan', { pipeline: 'a' });
    const line = [await app.queue('c'), await app.queue('b')];
    for (const again of 'acb') {
      const next = app.holdNext('Plan');
      holder.release();
      const id = await next.reached;
      expect(id).toBe(line.shift());
      line.push(await app.queue(again));
      holder = next;
    }
  });

  it('are taken on each connection of a run, and two runs never wait for each other', async () => {
    const app = await oneAtATime({ a: ['shop'], both: ['shop', 'crm'], reversed: ['crm', 'shop'] });
    const held = await app.hold('Plan', { pipeline: 'a' });
    const ids = [await app.queue('both'), await app.queue('reversed', 'crm')];
    await held.release();
    await app.idle();
    for (const id of ids) expect((await app.show(id)).status).toBe('succeeded');
  });

  it('are not kept by a run that waits for its bookmark', async () => {
    const app = await sharing(onShop('a', 'b'), { maxRuns: 2, defersStarts });
    const held = await app.hold('Plan', { pipeline: 'a' });
    await app.waits(await app.start({ pipeline: 'a' }), { run: held.id });
    await app.load({ pipeline: 'b', wait: false });
  });

  it('are given up by a run that is cancelled, or that would rather not wait', async () => {
    const app = await oneAtATime(onShop('a', 'b', 'c'));
    const held = await app.hold('Plan', { pipeline: 'a' });
    expect((await app.stopped('BUSY', { pipeline: 'b', wait: false })).text).toMatch(/connection shop .* "maxRuns"/);
    const [cancelled, last] = [await app.queue('b'), await app.queue('c')];
    await app.operations.cancel({ id: cancelled });
    await held.release();
    await app.idle();
    expect([(await app.show(cancelled)).status, (await app.show(last)).status]).toEqual(['cancelled', 'succeeded']);
  });

  it('are taken from a run that has gone silent', async () => {
    const app = await oneAtATime(onShop('a', 'b'));
    await app.hold('Plan', { pipeline: 'a' });
    app.pass(1);
    await app.load({ pipeline: 'b' });
  });
});

describe('a run whose start is deferred', () => {
  const deferring = () => sharing(onShop('a', 'b'), { maxRuns: 1, defersStarts: true });

  it('outlives its lease while the sweeper tends it, and later ticks join it', async () => {
    const app = await deferring();
    app.services.limits.leaseMs = 3_600_000;
    const held = await app.hold('Plan', { pipeline: 'a' });
    app.services.limits.leaseMs = 60_000;
    const tick = (minute) => app.fire(`2090-03-01T00:0${minute}:00Z`, { pipeline: 'b' });
    const [id] = await tick(0);
    for (const _ of [1, 2, 3]) {
      app.pass(3);
      await sweep(app.services, ['staging']);
    }
    expect([await tick(9), (await app.show(id)).steps]).toEqual([[id], []]);
    await held.release();
    expect((await app.finished(id)).status).toBe('succeeded');
  });

  it('is started by the sweeper if the run before it fails to', async () => {
    const app = await deferring();
    const held = await app.hold('Plan', { pipeline: 'a' });
    const id = await app.queue('b');
    const start = vi.spyOn(app.services, 'startWorkflow').mockResolvedValueOnce();
    await held.release();
    expect([start.mock.calls.length, (await app.show(id)).status]).toEqual([1, 'waiting']);
    await app.sweep();
    const run = await app.show(id);
    expect([run.status, codesIn(run)]).toEqual(['succeeded', []]);
  });
});

describe('a sweep that finds two deferred runs whose turns have come', () => {
  /** `started` lists the runs that the sweep tries to start. Each try calls `onStart` in place of a workflow. */
  async function stranded(onStart) {
    const app = await sharing({ a: ['shop', 'crm'], b: ['shop'], c: ['crm'] }, { maxRuns: 1, defersStarts: true });
    const held = await app.hold('Plan', { pipeline: 'a' });
    const ids = [await app.queue('b')];
    app.pass(0.001);
    ids.push(await app.queue('c', 'crm'));
    const start = vi.spyOn(app.services, 'startWorkflow').mockResolvedValue();
    await held.release();
    start.mockClear().mockImplementation(onStart);
    return { app, ids, started: () => start.mock.calls.map(([{ run }]) => run) };
  }

  it("tries the second though the first can't be started, and then fails", async () => {
    const { app, ids, started } = await stranded(() => Promise.reject(new Error('Down')));
    await expect(sweep(app.services, ['staging'])).rejects.toThrow('Down');
    expect(started()).toEqual(ids);
  });

  it('leaves the second once it is out of time', async () => {
    const { app, ids, started } = await stranded(async () => {});
    app.services.outOfTime = () => started().length > 0;
    await sweep(app.services, ['staging']);
    expect(started()).toEqual([ids[0]]);
  });
});
