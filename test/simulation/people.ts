import { localOperations } from '../../shared/admin/local-operations.ts';
import { isOver } from './auditor.ts';
import { Deployment, ENVIRONMENT, SPLITS } from './deployment.ts';
import { SECOND } from './scheduler.ts';
import { cellText, wholeSecond } from './source-table.ts';
import { LIMITS, LOOKBACKS, reachOf } from './world.ts';

/** Every command comes from a person of its own, so that the Timeline and the records say whose it was. */
function command(world, what, detail, work) {
  const user = `person-${world.tick()}`;
  const where = { pipeline: world.deployment.name, environment: ENVIRONMENT };
  world.note(what, `${user} ${JSON.stringify(detail)}`);
  world.host.spawn(user, (services) =>
    work(localOperations(services, { user, names: [user], production: 'always' }), where, services.clock),
  );
  return user;
}

const someValues = ({ random, deployment }) => random.pick(deployment.allValues());

export function startRun(world) {
  const { random } = world;
  const request = { parameters: someValues(world), test: random.chance(0.04), wait: random.chance(0.9) };
  const cancelAfter = random.chance(0.12) ? random.below(1.5 * SECOND) : undefined;
  command(world, 'run asked for', request, async (operations, where, clock) => {
    const { id } = await operations.startRun({ ...where, ...request });
    if (cancelAfter === undefined) return;
    await clock.sleep(cancelAfter);
    await operations.cancel({ id });
  });
}

export function compact(world) {
  command(world, 'compaction asked for', '', (operations, where) => operations.compact(where));
}

export function cancelRun(world) {
  const run = world.random.pick([...world.auditor.runs.values()].filter((one) => !isOver(one)));
  if (run !== undefined) command(world, 'cancel asked for', run.id, (operations) => operations.cancel({ id: run.id }));
}

export function withdrawChange(world) {
  const change = world.random.pick([...world.auditor.changes.values()].filter(({ status }) => status === 'waiting'));
  if (change === undefined) return;
  command(world, 'withdrawal asked for', change.id, (operations) => operations.cancel({ id: change.id }));
}

/** `change` is for the engine, and `wish` is the same thing for the model. */
function ask(world, change, wish) {
  const polls = world.random.chance(0.4);
  const user = command(world, 'change asked for', change, async (operations, where, clock) => {
    const { id, status } = await operations.requestChange({ ...where, change });
    world.accepted.push(id);
    if (status !== 'waiting' || !polls) return;
    await clock.sleep(SECOND);
    await (world.random.chance(0.4) ? operations.cancel({ id }) : operations.getChange({ id }));
  });
  world.wishes.set(user, { ...change, ...wish });
}

export function set(world, values = someValues(world)) {
  const { table, random, deployment, scheduler } = world;
  const now = { id: table.lastId, at: wholeSecond(scheduler.now) };
  const after = random.pick([...table.rows, {}])?.position ?? table.bookmark.map((name) => now[name]);
  const texts = table.bookmark.map((name, index) => cellText(name, after[index]));
  const change = { kind: 'set', input: deployment.nameOf('rows'), parameters: values, after: texts };
  ask(world, change, { input: 'rows', values, after });
}

export function reset(world, input = world.random.pick(world.model.inputs), all = world.random.chance(0.5)) {
  const values = all || world.deployment.settings.split.length === 0 ? undefined : someValues(world);
  ask(world, { kind: 'reset', input: world.deployment.nameOf(input), parameters: values }, { input, values });
}

export function carryOn(world) {
  ask(world, { kind: 'carry-on', input: world.deployment.nameOf('files') }, { input: 'files' });
}

export function rewind(world) {
  const [to, wish] = world.random.pick([...world.auditor.successes]) ?? [];
  if (to !== undefined) ask(world, { kind: 'rewind', to }, wish);
}

export function skipOutput(world) {
  const { random, model } = world;
  const batch = random.pick(model.unfinished());
  const output = world.deployment.pickOutput(random);
  if (batch !== undefined) ask(world, { kind: 'skip', batch: batch.id, output }, {});
}

/** Takes one of the ways out wherever a parameter is gone, and says whether there was such a place. */
export function decideWhatIsUndecided(world) {
  const { random, model, deployment } = world;
  const undecided = model.inputs.flatMap((input) => {
    const all = deployment.allValues().filter((values) => model.memoriesOf(values)[input] === undefined);
    return all.length === 0 ? [] : [{ input, all }];
  });
  for (const { input, all } of undecided) {
    world.count('stop for a person');
    if (random.chance(0.3)) reset(world, input, true);
    else if (input === 'files') carryOn(world);
    else for (const values of all) set(world, values);
  }
  return undecided.length > 0;
}

export function redeploy(world) {
  const { random } = world;
  const { settings } = world.deployment;
  const edits = {
    parameters: { split: random.pick(SPLITS.filter((split) => split.join() !== settings.split.join())) },
    lookback: { lookback: random.pick(LOOKBACKS) },
    limits: { limit: random.pick(LIMITS) },
    'input names': { renames: Math.min(settings.renames + 1, 2) },
    'pipeline name': { pipelineRenames: 1 },
  };
  const what = random.chance(0.4) ? 'parameters' : random.pick(Object.keys(edits));
  world.deployment = new Deployment({ ...settings, ...edits[what] });
  if (what === 'parameters') world.splitEditedAt = world.tick();
  world.shortestLookback = Math.min(world.shortestLookback, reachOf(world.deployment.settings.lookback));
  world.note(`redeploy of ${what}`, JSON.stringify(edits[what]));
}
