import { describe, expect, it } from 'vitest';
import { codesIn, csv, here, inbox } from '../support/scenario.ts';
import { copies, copying, timedScenario } from './timed.ts';

const NINE = '2090-03-01T09:00:00.000Z';
const FIVE_PAST = '2090-03-01T09:05:00.000Z';
const schedule = '*/5 * * * *';
const dropped = (input = {}, more = {}) => ({
  triggers: [{ drop: 'files' }],
  inputs: { files: inbox(input) },
  ...copying(),
  ...more,
});
const byRegion = (trigger, region = {}) =>
  dropped({ folder: 'in/${region}' }, { parameters: { region }, triggers: [trigger] });
const regionsOf = (runs) => runs.map(({ parameters }) => parameters.region).sort();

/** A first run has listed the folder, so that drops are now taken as hints. */
async function listed(pipeline = dropped()) {
  const app = await timedScenario(pipeline);
  await app.sweep();
  return app;
}

describe('a schedule', () => {
  it('starts a run for each of its values, once for each tick', async () => {
    const app = await timedScenario(byRegion({ schedule, parameters: { region: ['EU', 'US'] } }));
    expect(regionsOf(await app.tick(NINE))).toEqual(['EU', 'US']);
    expect(await app.tick(NINE)).toEqual([]);
    expect(await app.tick(FIVE_PAST, { trigger: 7 })).toEqual([]);
  });

  it("gives a run its tick's date, in the pipeline's zone, however late it starts", async () => {
    const app = await timedScenario({
      timezone: 'Asia/Tokyo',
      triggers: [{ schedule: '59 23 * * *' }],
      inputs: { files: { connection: 'inbox', folder: '${date}' } },
      ...copying(),
    });
    for (const day of ['2090-03-01', '2090-03-02']) app.put(`${day}/a.txt`, day);
    app.setTime('2090-03-01T15:00:10Z');
    await app.runsOf(() => app.fire('2090-03-01T14:59:00Z'));
    expect(copies(app)).toEqual(['2090-03-01']);
  });

  it("discovers its values from the input's folders, among the choices", async () => {
    const choices = ['EU', 'a b', 'US'];
    const app = await timedScenario(byRegion({ schedule, parameters: { region: 'discover' } }, { choices }));
    for (const path of ['in/EU/a', 'in/a b/deep/b', 'in/XX/c', 'in/US/d.part', 'in/e', 'out/US/f']) app.put(path, path);
    expect(regionsOf(await app.tick(NINE))).toEqual(['EU', 'a b']);
    app.put('in/US/d', 'in/US/d');
    expect(regionsOf(await app.tick(FIVE_PAST))).toEqual(['EU', 'US', 'a b']);
    expect(copies(app)).toEqual(['in/EU/a', 'in/US/d', 'in/a b/deep/b']);
  });

  it("shows a failed run when it can't list the folders to discover", async () => {
    const app = await timedScenario(byRegion({ schedule, parameters: { region: 'discover' } }));
    app.remove('inbox');
    expect(await app.tick(NINE)).toMatchObject([{ status: 'failed', messages: [{ level: 'error', node: 'files' }] }]);
    const { pipelines } = await app.operations.status(here);
    expect(pipelines).toMatchObject([{ health: 'failed', lastRun: { status: 'failed' } }]);
  });

  it('runs each pipeline of a forEach by itself', async () => {
    const each = dropped({ folder: '${each}' }, { forEach: ['a', 'b'], triggers: [{ schedule }, { drop: 'files' }] });
    const app = await timedScenario({ pipelines: { load: each } });
    for (const name of ['a', 'b']) app.put(`${name}/1.txt`, name);
    await app.operations.setPaused({ ...here, pipeline: 'load_b', paused: true });
    for (const pipeline of ['load_a', 'load_b']) await app.tick(NINE, { pipeline });
    expect(copies(app)).toEqual(['a']);
    await app.operations.setPaused({ ...here, pipeline: 'load_b', paused: false });
    expect(await app.notify('b/1.txt')).toMatchObject([{ pipeline: 'load_b' }]);
    expect(copies(app)).toEqual(['a', 'b']);
  });
});

describe('a drop', () => {
  it('starts a run that looks at just that file, and the hourly listing finds the rest', async () => {
    const app = await listed();
    for (const name of ['told', 'lost']) app.put(name, name);
    await app.notify('told', 'told');
    await app.notify('told');
    app.pass(59);
    expect([await app.sweep(), copies(app)]).toEqual([[], ['told']]);
    app.pass(2);
    expect(await app.sweep()).toMatchObject([{ trigger: 'sweeper' }]);
    expect(copies(app)).toEqual(['lost', 'told']);
  });

  it("starts nothing for a file that the input wouldn't read", async () => {
    const app = await listed(dropped({ folder: 'in', pattern: '*.csv' }));
    expect(await app.notify('in/a.txt', 'in/a.csv.part', 'in/.a.csv', 'inside/a.csv', 'in/')).toEqual([]);
  });

  it('takes a value from its path, and the hourly listing finds values that no event named', async () => {
    const app = await listed(byRegion({ drop: 'files' }));
    for (const region of ['EU', 'US']) app.put(`in/${region}/a`, region);
    expect(regionsOf(await app.notify('in/EU/a'))).toEqual(['EU']);
    app.pass(61);
    await app.sweep();
    expect(copies(app)).toEqual(['EU', 'US']);
  });

  it('is not overlooked when its path holds a number, whose values share a bookmark', async () => {
    const app = await listed(dropped({ folder: '${shop}' }, { parameters: { shop: { type: 'number' } } }));
    await app.load({ parameters: { shop: '1' } });
    for (const shop of ['1', '2']) app.put(`${shop}/a`, shop);
    await app.notify('1/a', '2/a');
    expect(copies(app)).toEqual(['1', '2']);
  });

  it("is loaded from an earlier day's folder", async () => {
    const app = await listed(dropped({ folder: '${date:%Y/%m/%d}' }));
    app.put('2090/02/20/late', 'late');
    await app.notify('2090/02/20/late');
    expect(copies(app)).toEqual(['late']);
  });

  it.each([
    ['a change', (app) => app.change({ kind: 'reset', input: 'files' })],
    ['a cancelled run', async (app) => cancel(app, await app.hold('Plan'))],
    ['a hint of a file that is not there', (app) => app.hint('gone')],
  ])('lists the folder after %s', async (_, happen) => {
    const app = await listed();
    for (const name of ['told', 'lost']) app.put(name, name);
    await app.runsOf(() => happen(app));
    await app.notify('told');
    expect(copies(app)).toEqual(['lost', 'told']);
  });

  async function cancel(app, held) {
    await app.operations.cancel({ id: held.id });
    await held.release();
  }

  it('that is too young is loaded by a later sweep', async () => {
    const app = await listed(dropped({ minAge: '2m' }));
    app.put('young', 'young', app.services.clock.now());
    expect((await app.notify('young')).flatMap(codesIn)).toContain('FILES_DEFERRED');
    app.pass(5);
    await app.sweep();
    expect([copies(app), await app.sweep()]).toEqual([['young'], []]);
  });

  it('of many files loads them all, in runs of maxFiles', async () => {
    const app = await listed(dropped({}, { maxFiles: 2 }));
    const names = ['a', 'b', 'c', 'd', 'e'];
    for (const name of names) app.put(name, name);
    expect(await app.notify(...names)).toHaveLength(3);
    expect(copies(app)).toEqual(names);
  });
});

describe('a triggered start', () => {
  it('merges into the run that waits, which then lists if a schedule was among them', async () => {
    const app = await listed(dropped({}, { triggers: [{ schedule }, { drop: 'files' }] }));
    app.setTime(NINE);
    const held = await app.hold('Release');
    for (const name of ['a', 'b', 'untold']) app.put(name, name);
    const started = [await app.hint('a'), await app.hint('b'), await app.fire(NINE)];
    expect(new Set(started.flat()).size).toBe(1);
    await held.release();
    await app.idle();
    expect(copies(app)).toEqual(['a', 'b', 'untold']);
  });

  it('with other text values goes side by side', async () => {
    const app = await listed(byRegion({ drop: 'files' }));
    await app.hold('Plan', { parameters: { region: 'EU' } });
    app.put('in/US/a', 'US');
    expect((await app.finished((await app.hint('in/US/a'))[0])).status).toBe('succeeded');
  });

  it('does not merge into a run that was cancelled while it waited', async () => {
    const app = await listed();
    const held = await app.hold('Release');
    app.put('a', 'a');
    const [first] = await app.hint('a');
    await app.operations.cancel({ id: first });
    expect(await app.hint('a')).not.toEqual([first]);
    await held.release();
    await app.idle();
    expect(copies(app)).toEqual(['a']);
  });

  it('does not merge into a run whose process has died', async () => {
    const app = await listed(dropped({}, { triggers: [{ schedule }] }));
    app.setTime(NINE);
    const { processes, startWorkflow } = app.services;
    Object.assign(app.services, { processes: { ...processes, self: 'killed' }, startWorkflow: async () => {} });
    const [dead] = await app.fire('2090-03-01T08:55:00Z');
    Object.assign(app.services, { processes: { ...processes, isDead: (name) => name === 'killed' }, startWorkflow });
    expect(await app.fire(NINE)).not.toEqual([dead]);
  });
});

describe('a paused pipeline', () => {
  it('starts no run, and loads the drops of the pause when it is resumed', async () => {
    const triggers = [{ schedule, parameters: { region: 'EU' } }, { drop: 'files' }];
    const app = await listed({ ...byRegion({}), triggers });
    await app.operations.setPaused({ ...here, paused: true });
    for (const region of ['EU', 'US', 'untold']) app.put(`in/${region}/a`, region);
    expect([await app.notify('in/EU/a', 'in/US/a'), await app.tick(NINE), await app.sweep()]).toEqual([[], [], []]);

    await app.runsOf(() => app.operations.setPaused({ ...here, paused: false }));
    expect(copies(app)).toEqual(['EU', 'US']);
    await app.sweep();
    expect(copies(app)).toEqual(['EU', 'US', 'untold']);
  });

  it('still runs by hand, and in other environments', async () => {
    const app = await timedScenario(
      dropped({}, { triggers: [{ schedule, environment: 'production' }], ...copying('files', '${environment}') }),
    );
    await app.operations.setPaused({ ...here, paused: true });
    app.put('a.csv', csv(1));
    expect(codesIn(await app.load())).toContain('PAUSED');
    expect(await app.tick(NINE, { environment: 'production' })).toMatchObject([{ status: 'succeeded' }]);
  });
});
