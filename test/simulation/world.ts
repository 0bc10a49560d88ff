import { Auditor } from './auditor.ts';
import { Deployment, SPLITS } from './deployment.ts';
import { Destinations } from './destinations.ts';
import { Host } from './host.ts';
import { Lakehouse } from './lakehouse.ts';
import { Mart } from './mart.ts';
import { MartModel, STANDING_LISTS } from './mart-model.ts';
import { Model } from './model.ts';
import { Random } from './random.ts';
import { Scheduler } from './scheduler.ts';
import { SourceFiles } from './source-files.ts';
import { LAYOUTS, SourceTable } from './source-table.ts';
import { Items, Objects } from './stores.ts';

const CALL_FAULTS = ['crash', 'stall', 'failed call', 'lost reply', 'write that lands late'];
const MOST_CALLS = 200_000;

export const LOOKBACKS = [0, 0, 3, 20];
/** How many seconds late a row may be. With no lookback, it is the automatic overlap. */
export const reachOf = (lookback) => (lookback === 0 ? 15 * 60 : lookback);
export const LIMITS = [undefined, undefined, 2, 3];
export const CALM = { callFaults: 0, stepFaults: 0, slowCalls: 0, shortDeadlines: 0, faults: [] };

/** Everything in one simulation. Each seed has a project and a mixture of faults of its own. */
export class World {
  failure;
  counts = {};
  trace = [];
  /** What each person asked for, by their name. */
  wishes = new Map();
  /** The ids of the changes whose askers were told that they had been taken. */
  accepted = [];
  /** The tick at which the text parameters in use were last edited. */
  splitEditedAt = 0;
  scheduler = new Scheduler();
  #ticks = 0;
  #calls = 0;

  /** `fixed`: settings of the deployment that aren't left to the seed. */
  constructor(seed, scratch, fixed = {}) {
    const random = new Random(seed);
    const inputs = fixed.inputs ?? random.pick([['rows'], ['rows'], ['files'], ['rows', 'files']]);
    const { layout = random.pick(Object.keys(LAYOUTS)), lookback = random.pick(LOOKBACKS) } = fixed;
    const hasKeys = inputs.includes('rows') && layout !== 'keyless';
    this.random = random;
    this.scratch = scratch;
    this.deployment = new Deployment({
      inputs,
      layout,
      lookback,
      scheduled: inputs.includes('rows') || random.chance(0.4),
      deletes: inputs.includes('files') && random.chance(0.3),
      split: random.pick([[], ...SPLITS]),
      limit: random.pick(LIMITS),
      mart: random.pick([undefined, undefined, hasKeys ? 'merge' : undefined, 'replace']),
      renames: 0,
      pipelineRenames: 0,
      ...fixed,
    });
    this.shortestLookback = reachOf(lookback);
    this.weather = {
      callFaults: random.pick([0, 0.004, 0.01, 0.025]),
      stepFaults: random.pick([0, 0.04, 0.12]),
      slowCalls: random.pick([0, 0.01, 0.05]),
      shortDeadlines: random.pick([0, 0.6]),
      faults: [random.pick(CALL_FAULTS), ...CALL_FAULTS.filter(() => random.chance(0.6))],
    };
    this.items = new Items(this);
    this.objects = new Objects(this);
    this.table = new SourceTable(this, layout);
    this.inbox = new SourceFiles(this, random.chance(0.5));
    this.prices = new SourceFiles(this, true);
    for (const path of STANDING_LISTS) this.prices.put(path, 0);
    this.mart = new Mart(this);
    this.lakehouse = new Lakehouse(this);
    this.martModel = new MartModel(this);
    this.destinations = new Destinations(this);
    this.model = new Model(this, inputs);
    this.auditor = new Auditor(this);
    const share = { rows: 2 + random.below(3), files: 2, bytes: 1000 };
    this.host = new Host(this, random.chance(0.5) ? { sliceRows: 1 + random.below(2), share } : {});
    this.note('begin', JSON.stringify(this.deployment.settings));
  }

  /** A number that orders the things that ask for one. */
  tick() {
    return ++this.#ticks;
  }

  count(what) {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  countCall() {
    if (++this.#calls > MOST_CALLS) this.fail('the work never ends');
  }

  note(what, detail = '') {
    if (this.failure !== undefined) return;
    this.count(what);
    this.trace.push({ at: this.scheduler.now, what, detail });
  }

  /** It doesn't throw, because the engine would catch that. */
  fail(reason) {
    this.failure ??= reason;
    this.scheduler.halted = true;
  }

  require(holds, reason) {
    if (!holds) this.fail(reason);
  }
}
