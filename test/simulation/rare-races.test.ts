import { expect, it, onTestFinished } from 'vitest';
import { localOperations } from '../../shared/admin/local-operations.ts';
import { onDrops } from '../../shared/runs/triggers/triggers.ts';
import { Deployment, ENVIRONMENT } from './deployment.ts';
import { DAY, MINUTE, SECOND } from './scheduler.ts';
import { ScratchFolders } from './staging.ts';
import { startSweep } from './story.ts';
import { CALM, World } from './world.ts';

// Orders of events that few seeds come upon, played by hand under the same auditor and model.

const PLAIN = {
  layout: 'keyless',
  lookback: 0,
  split: [],
  limit: undefined,
  scheduled: true,
  deletes: false,
  mart: undefined,
};
const where = { pipeline: 'shop', environment: ENVIRONMENT };

function calmWorld(inputs) {
  const scratch = new ScratchFolders();
  onTestFinished(() => scratch.remove());
  return Object.assign(new World(1, scratch, { ...PLAIN, inputs }), { weather: CALM });
}

/** Runs a command, and all that follows from it. */
async function play(world, work, hold) {
  let result: unknown;
  world.host.spawn('person', async (services) => {
    const identity = { user: 'person', names: [], production: 'always' };
    result = await work(localOperations(hold?.(services) ?? services, identity));
  });
  await world.scheduler.drain();
  expect(world.failure).toBeUndefined();
  return result;
}

const run = (world) => play(world, (operations) => operations.startRun(where));

/** Holds a command up before its first write to one of the stores, lets `meanwhile` play out, and then lets it go. */
async function interrupt(world, store, command, meanwhile) {
  let letGo: (value?: unknown) => void;
  const held = new Promise((resolve) => {
    letGo = resolve;
  });
  const put =
    (services) =>
    (...write) =>
      held.then(() => services[store].put(...write));
  await play(world, command, (services) => ({ ...services, [store]: { ...services[store], put: put(services) } }));
  await meanwhile();
  letGo();
  await world.scheduler.drain();
  expect(world.failure).toBeUndefined();
}

function insert(world, row) {
  const transaction = world.table.begin();
  const { line } = world.table.write(transaction, row);
  world.table.end(transaction, true);
  return line;
}

function delivered({ model, destinations }, output) {
  return [...model.batches.keys()].flatMap((batch) => destinations.received(batch, output));
}

it('delivers a late commit that a column of whole seconds stamps before its transaction began', async () => {
  const world = calmWorld(['rows']);
  world.scheduler.now += 400;
  const slow = world.table.begin();
  world.scheduler.now += 5 * SECOND;
  const early = insert(world);
  await run(world);
  const { line: late } = world.table.write(slow);
  world.table.end(slow, true);
  await run(world);
  expect(delivered(world, 'row_table')).toEqual([early, late]);
});

it.each([
  ['once after a Set', { kind: 'set', after: ['2026-01-01T00:00:00Z'] }, { after: [Date.parse('2026-01-01Z')] }, 1],
  ['again after a rewind', { kind: 'rewind' }, {}, 2],
])("delivers an unfinished batch's NULL row %s", async (_, change, wish, times) => {
  const world = calmWorld(['rows']);
  const { id } = await run(world);
  const line = insert(world, { at: null });
  world.destinations.troubles.set('row_files', { how: 'down', until: world.scheduler.now + MINUTE });
  await run(world);
  world.destinations.troubles.clear();

  world.wishes.set('person', { ...world.auditor.successes.get(id), ...change, ...wish, input: 'rows' });
  await play(world, (operations) =>
    operations.requestChange({ ...where, change: { ...change, input: 'orders', to: id } }),
  );
  await run(world);
  expect(delivered(world, 'row_table')).toEqual(Array(times).fill(line));
});

it('refuses a rewind whose run is cleaned up while it is being asked for', async () => {
  const world = calmWorld(['files']);
  const runs = [];
  for (const name of ['a', 'b', 'c']) {
    world.inbox.put(`in/${name}.csv`, 1);
    runs.push(await run(world));
  }
  world.scheduler.now += 31 * DAY;
  const rewind = (operations) => operations.requestChange({ ...where, change: { kind: 'rewind', to: runs[0].id } });
  await interrupt(world, 'objects', rewind, () => play(world, async () => startSweep(world)));

  const change = [...world.auditor.changes.values()].find(({ kind }) => kind === 'rewind');
  expect(change).toMatchObject({ status: 'refused', messages: [{ code: 'POSITION_EXPIRED' }] });
  await run(world);
  expect(delivered(world, 'file_table')).toHaveLength(3);
});

it('keeps one bookmark for a pipeline that is renamed while its first run is being started', async () => {
  const world = calmWorld(['rows']);
  const line = insert(world);
  await interrupt(
    world,
    'items',
    (operations) => operations.startRun(where),
    () => {
      world.deployment = new Deployment({ ...world.deployment.settings, pipelineRenames: 1 });
      return run(world);
    },
  );
  expect(world.auditor.successes.size).toBe(2);
  expect(delivered(world, 'row_table')).toEqual([line]);
});

it('keeps one bookmark for an input whose new name is seen before its old one', async () => {
  const world = calmWorld(['rows']);
  const versions = [1, 0, 1].map((renames) => new Deployment({ ...world.deployment.settings, renames }));
  const lines = [];
  for (const deployment of versions) {
    world.deployment = deployment;
    await run(world);
    lines.push(insert(world));
  }
  expect(delivered(world, 'row_table')).toEqual(lines.slice(0, 2));
});

it('loads a file that is dropped under a new input name while a run from before the rename is starting', async () => {
  const world = calmWorld(['files']);
  await run(world);
  const before = world.deployment;
  world.deployment = new Deployment({ ...before.settings, renames: 1 });
  const line = world.inbox.put('in/a.csv', 1);
  const event = { connection: 'inbox', environment: ENVIRONMENT, path: 'in/a.csv' };
  world.host.spawn('drop event', (services) => onDrops(services, [event]));
  // The event has been handed the new definition, and the run that it starts gets the old one.
  world.deployment = before;
  await world.scheduler.drain();
  expect(delivered(world, 'file_table')).toEqual([line]);
});
