import { onSchedule } from '../../shared/runs/triggers/triggers.ts';
import { sweep } from '../../shared/runs/upkeep/sweeper.ts';
import { ENVIRONMENT } from './deployment.ts';
import { STANDING_LISTS } from './mart-model.ts';
import * as people from './people.ts';
import { DAY, SECOND } from './scheduler.ts';
import { dropFiles, slowTransaction, writeRows } from './source-events.ts';

export function startSweep(world) {
  world.note('sweep');
  world.host.spawn('sweep', (services) => sweep(services, [ENVIRONMENT]));
}

/** Ticks within one minute are repeats of the same tick. */
export function tickSchedule(world) {
  const tick = {
    pipeline: world.deployment.name,
    environment: ENVIRONMENT,
    trigger: 0,
    time: world.scheduler.instant(),
  };
  world.note('tick');
  world.host.spawn('tick', (services) => onSchedule(services, tick));
}

function breakOutput(world) {
  const { random, scheduler } = world;
  const output = world.deployment.pickOutput(random);
  const until = scheduler.now + random.below(random.pick([5, 60, 200]) * SECOND);
  world.destinations.troubles.set(output, { how: random.pick(['down', 'flaky', 'refusing']), until });
}

function changePrices(world) {
  const { random, prices } = world;
  const path = random.pick([...STANDING_LISTS, 'prices/c.csv', 'prices/d.csv']);
  if (!STANDING_LISTS.includes(path) && prices.files.delete(path)) world.note('price list deleted', path);
  else world.note('price list written', prices.put(path, world.tick()));
}

async function letWeeksPass(world) {
  await world.scheduler.until(world.scheduler.now + world.random.pick([2, 35]) * DAY);
  world.note('weeks passed');
  startSweep(world);
  if (world.random.chance(0.5)) people.rewind(world);
}

/** Each thing that may happen, with how often it does. Each seed leaves out some of the rarer ones, and dwells on others. */
function happenings({ model, deployment, random }) {
  const [rows, files] = [model.inputs.includes('rows'), model.inputs.includes('files')];
  const sometimes = (weight) => weight * random.pick([0, 0, 1, 1, 3]);
  return [
    [writeRows, rows ? 10 : 0],
    [(world) => void slowTransaction(world), rows ? sometimes(4) : 0],
    [dropFiles, files ? 4 : 0],
    [changePrices, deployment.settings.mart === 'replace' ? 4 : 0],
    [people.compact, deployment.settings.mart === 'iceberg' ? 2 : 0],
    [people.startRun, 8],
    [tickSchedule, deployment.settings.scheduled ? 2 : 0],
    [startSweep, 1.5],
    [people.cancelRun, sometimes(1.5)],
    [people.set, rows ? sometimes(2) : 0],
    [people.reset, sometimes(1.5)],
    [people.carryOn, files ? sometimes(1) : 0],
    [people.rewind, sometimes(2)],
    [people.skipOutput, sometimes(3)],
    [people.withdrawChange, sometimes(1.5)],
    [people.redeploy, sometimes(2.5)],
    [people.decideWhatIsUndecided, 3],
    [breakOutput, sometimes(2.5)],
    [letWeeksPass, sometimes(1)],
  ];
}

/** Lets things happen one after another, most of them before the last has finished. */
export async function tellStory(world) {
  const { random, scheduler } = world;
  const choices = happenings(world);
  const weights = choices.map(([, weight]) => weight);
  const gaps = random.pick([
    [0.1, 1, 1, 4, 4, 50],
    [0.05, 0.05, 0.3, 0.3, 1, 1, 1, 40],
  ]);
  for (let left = 8 + random.below(random.pick([8, 28])); left > 0; left--) {
    await choices[random.weighted(weights)][0](world);
    await scheduler.until(scheduler.now + random.below(random.pick(gaps) * SECOND));
  }
}
