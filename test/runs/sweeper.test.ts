import { describe, expect, it, vi } from 'vitest';
import { openLocalHost } from '../../cli/local-host.ts';
import { endDeadRuns } from '../../shared/runs/upkeep/dead-runs.ts';
import { sweep } from '../../shared/runs/upkeep/sweeper.ts';
import { findRun } from '../../shared/state/run-records.ts';
import { writeIn } from '../support/folder-host.ts';
import { codesIn, here, inbox } from '../support/scenario.ts';
import { copies, copying, timedScenario } from './timed.ts';

const DAY = 24 * 60;
const plain = { inputs: { files: inbox({ folder: 'in' }) }, ...copying() };
const move = { type: 'move', from: 'files', destination: 'done', environments: ['staging'] };

describe('the sweeper', () => {
  it('ends a run that has gone silent, and removes what it staged', async () => {
    const app = await timedScenario(plain);
    app.put('in/a', 'a');
    const held = await app.hold('Seal');
    app.pass(1);
    await sweep(app.services, ['staging']);
    expect(codesIn(await app.operations.getRun({ id: held.id }))).toEqual(['RUN_DIED']);
    expect(app.files('.dogear/objects/staging')).toEqual({});
    await app.load();
    await held.release();
    expect(copies(app)).toEqual(['a']);
  });

  it("ends the other silent runs when one can't be ended, and then fails", async () => {
    const app = await timedScenario({ pipelines: { load: plain, other: { ...plain, ...copying('files', 'others') } } });
    app.put('in/a', 'a');
    const bad = await app.hold('Seal');
    app.pass(0.1);
    const later = await app.hold('Seal', { pipeline: 'other' });
    app.pass(1);
    const { items } = app.services;
    const get = items.get.bind(items);
    const reading = vi
      .spyOn(items, 'get')
      .mockImplementation((key) => (key.sort.includes(bad.id) ? Promise.reject(new Error('Unreadable')) : get(key)));
    await expect(endDeadRuns(app.services)).rejects.toThrow('Unreadable');
    reading.mockRestore();
    const statusOf = async ({ id }) => (await findRun(app.services, id)).status;
    expect([await statusOf(bad), await statusOf(later)]).toEqual(['running', 'failed']);
  });

  it('finishes a batch that was left unfinished, and keeps its parts until then', async () => {
    const app = await timedScenario(plain);
    app.put('in/a', 'a');
    const held = await app.hold('Deliver');
    writeIn(app.folder, 'lake', 'A file is in the way');
    await held.release();
    app.pass(40 * DAY);
    expect(await app.sweep()).toMatchObject([{ trigger: 'sweeper', status: 'failed' }]);
    app.remove('lake');
    app.pass(61);
    expect(await app.sweep()).toMatchObject([{ trigger: 'sweeper', status: 'succeeded' }]);
    expect([copies(app), await app.sweep()]).toEqual([['a'], []]);
  });

  it('tries a failing drop at every sweep for an hour, and then once an hour', async () => {
    const app = await timedScenario({ inputs: plain.inputs, triggers: [{ drop: 'files' }] });
    app.put('in/bad.csv', 'id\n1,2\n');
    const tries = [];
    for (const minutes of [0, 5, 5, 60, 5, 5, 60]) {
      app.pass(minutes);
      tries.push((await app.sweep()).length);
    }
    expect(tries).toEqual([1, 1, 1, 1, 0, 0, 1]);
  });

  it('performs an action that is owed, and the file is not read again meanwhile', async () => {
    const app = await timedScenario({ ...plain, actions: { move } });
    app.put('in/a', 'a');
    app.put('done', 'A file is in the way');
    for (const _ of [1, 2]) expect(codesIn(await app.load())).toContain('ACTION_OWED');
    app.remove('inbox/done');
    app.pass(5);
    await app.sweep();
    expect([app.files('inbox/in'), app.files('inbox/done'), copies(app)]).toEqual([{}, { a: 'a' }, ['a']]);
    expect(codesIn(await app.load())).toEqual([]);
  });

  it("goes on to other pipelines when one's source is down", async () => {
    const dropped = (connection) => ({
      parameters: { region: {} },
      triggers: [{ drop: 'files' }],
      inputs: { files: inbox({ connection, folder: '${region}' }) },
      ...copying(),
    });
    const connections = { gone: { type: 'folder', path: 'gone' } };
    const app = await timedScenario({ connections, pipelines: { down: dropped('gone'), up: dropped('inbox') } });
    app.put('EU/a', 'a');
    await app.sweep();
    expect(copies(app)).toEqual(['a']);
  });
});

describe('clean-up', () => {
  const runIds = async (app) => (await app.operations.listRuns({ ...here, limit: 1000 })).runs.map(({ id }) => id);

  /** Gives the runs' ids, newest first. Each loads a file, and there are enough for ledger segments to be merged. */
  async function history(app) {
    app.services.limits.keptRuns = 2;
    for (let count = 0; count < 12; count++) {
      app.put(`in/${count}`, `${count}`);
      app.pass(1);
      await app.load();
    }
    return runIds(app);
  }

  it('removes runs after 30 days, but for the latest, and nothing that a bookmark or a rewind needs', async () => {
    const app = await timedScenario(plain);
    const runs = await history(app);
    const segments = () => Object.keys(app.files('.dogear/objects/bookmarks')).length;
    const before = segments();
    app.pass(29 * DAY);
    await app.sweep();
    expect(await runIds(app)).toEqual(runs);

    app.pass(2 * DAY);
    await app.sweep();
    expect(await runIds(app)).toEqual(runs.slice(0, 2));
    expect(Object.keys(app.files('.dogear/objects/runs'))).toHaveLength(2);
    expect(segments()).toBeLessThan(before);
    expect((await app.load()).inputs.files.files).toBe(0);
    await app.change({ kind: 'rewind', to: runs[1] });
    expect((await app.load()).inputs.files.files).toBe(1);
    expect((await app.operations.timeline({ ...here, kind: 'moved' })).events).toHaveLength(13);
  });

  it('is done by a single command too, where no sweeper runs', async () => {
    const app = await timedScenario(plain);
    await history(app);
    app.pass(31 * DAY);
    const host = await openLocalHost(app.services.project);
    Object.assign(host.services, { clock: app.services.clock, limits: app.services.limits });
    await host.finished((await host.operations.startRun(here)).id).finally(() => host.close());
    expect(await runIds(app)).toHaveLength(2);
  });
});
