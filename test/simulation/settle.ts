import { startRun } from '../../shared/runs/triggers/start-run.ts';
import { isOver } from './auditor.ts';
import { ENVIRONMENT } from './deployment.ts';
import { decideWhatIsUndecided } from './people.ts';
import { DAY, HOUR, MINUTE } from './scheduler.ts';
import { startSweep, tickSchedule } from './story.ts';
import { CALM } from './world.ts';

const MOST_ROUNDS = 5;

/** With the faults over, sweeps and ticks alone must finish everything. A person only answers a stop that asks. */
export async function settle(world) {
  const { scheduler } = world;
  const after = async (milliseconds, start) => {
    scheduler.now += milliseconds;
    start(world);
    await scheduler.drain();
  };
  world.weather = CALM;
  world.destinations.troubles.clear();
  world.note('faults over');
  await scheduler.drain();

  for (let round = 0; !scheduler.halted; round++) {
    const [owed] = unfinishedWork(world);
    if (owed === undefined) break;
    if (round === MOST_ROUNDS) return world.fail(`it never settles: ${owed}`);
    await after(0, decideWhatIsUndecided);
    await after(HOUR + MINUTE, startSweep);
    if (world.deployment.settings.scheduled && unfinishedWork(world).length > 0) await after(MINUTE, tickSchedule);
  }
  if (world.deployment.settings.mart === 'replace') await checkCopies(world, after);
  else if (world.random.chance(0.15)) await checkIdleRuns(world, after);
  world.model.checkAtEnd(world.items.valuesUnder('timeline/'));
}

async function checkCopies(world, after) {
  const { name: pipeline } = world.deployment;
  for (const parameters of world.scheduler.halted ? [] : world.deployment.allValues()) {
    const order = ({ project }) => ({
      pipeline: project.pipelines[pipeline],
      environment: ENVIRONMENT,
      trigger: 'manual',
      parameters,
    });
    await after(MINUTE, () => world.host.spawn('person', (services) => startRun(services, order(services))));
    world.martModel.checkCopies(parameters);
  }
}

/** The first idle run may still shrink an edge, or learn a file's tag. */
async function checkIdleRuns(world, after) {
  const start = world.deployment.settings.scheduled ? tickSchedule : startSweep;
  await after(200 * DAY, start);
  await after(HOUR + MINUTE, start);
  const before = world.objects.written;
  await after(HOUR + MINUTE, start);
  world.count('idle runs checked');
  world.require(world.objects.written === before, 'an idle run wrote an object');
}

function unfinishedWork(world) {
  const { auditor, items, objects } = world;
  const heads = [...auditor.heads.values()];
  return [
    ...[...auditor.runs.values()].filter((run) => !isOver(run)).map(({ id }) => `run ${id} has not ended`),
    ...items.under('open-runs').flatMap(({ sort }) => (auditor.runs.has(sort) ? `run ${sort} is still open` : [])),
    ...heads.flatMap(({ claim }) => (claim ? `run ${claim.run} still has a claim` : [])),
    ...heads.flatMap(({ batch }) => (batch ? `batch ${batch.id} is unfinished` : [])),
    ...heads.flatMap(({ owed }) => owed.map(({ batch }) => `batch ${batch} is not followed up`)),
    ...(auditor.gate?.queue ?? []).map(({ id }) => `change ${id} is still queued`),
    ...world.accepted.filter((id) => auditor.changes.get(id).status === 'waiting').map((id) => `change ${id} waits`),
    ...items.under('owed-actions/').map(({ sort }) => `the actions of ${sort} are still owed`),
    ...(world.deployment.settings.deletes ? world.model.leftBehind() : []).map((line) => `${line} was never removed`),
    ...objects.keysUnder('staging/').map((key) => `${key} is left over`),
    ...world.deployment.allValues().flatMap((values) => undelivered(world, values)),
  ];
}

function undelivered({ model }, values) {
  return Object.entries(model.memoriesOf(values)).flatMap(([input, memory]) =>
    memory === undefined
      ? `${input} waits for a person`
      : model.missing(input, values, memory).map((line) => `loss: ${JSON.stringify(values)} never got ${line}`),
  );
}
