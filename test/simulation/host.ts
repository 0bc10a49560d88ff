import { DogearError } from '../../shared/base/errors.ts';
import { StepFailure } from '../../shared/runs/failure.ts';
import { runStep } from '../../shared/runs/run-step.ts';
import { walk } from '../../shared/runs/walk.ts';
import { DAY, never, SECOND } from './scheduler.ts';
import { openFileReader, openStager } from './staging.ts';
import { LEASE_MS, passingFault, Worker } from './worker.ts';

const ignore = () => {};

/** Runs the engine as AWS would: each step in a process of its own, on the project that is deployed when it starts. */
export class Host {
  #started = new Set();
  #world;
  #limits;

  constructor(world, limits) {
    this.#world = world;
    const waitSeconds = (waits) => Math.min(1 + waits * waits, 20);
    this.#limits = { leaseMs: LEASE_MS, waitSeconds, mostWaits: 7, keptRuns: 2, ...limits };
  }

  /** Starts a command, a trigger or a sweep. It may be refused or meet a fault, but never throws anything else. */
  spawn(name, work) {
    work(this.#servicesFor(new Worker(this.#world, name))).catch((error) => {
      if (error instanceof DogearError && error.code !== 'UNEXPECTED')
        this.#world.note('gave up', `${name} ${error.code}`);
      else this.#world.fail(`${name} threw ${(error.cause ?? error).stack}`);
    });
  }

  #servicesFor(worker) {
    const world = this.#world;
    const { random, scratch } = world;
    const deadline = random.chance(world.weather.shortDeadlines) ? random.below(16) : Number.POSITIVE_INFINITY;
    const [sources, stores] = [
      { inbox: world.inbox, prices: world.prices },
      { lake: world.destinations, copies: world.mart, lakehouse: world.lakehouse },
    ];
    const files = (name) => sources[name]?.openFor(worker) ?? stores[name].fileStoreFor(worker);
    return {
      project: world.deployment.project,
      items: world.items.openFor(worker),
      objects: world.objects.openFor(worker),
      clock: worker.clock,
      randomId: () => random.id(),
      log: ignore,
      connectors: {
        files: async ({ name }) => files(name),
        database: async () => world.table.openFor(worker),
        tableWriter: async ({ name }) => (name === 'mart' ? world.mart : world.destinations).tableWriterFor(worker),
      },
      openFileReader,
      openStager,
      limits: this.#limits,
      startWorkflow: (state) => worker.write(() => this.#startWorkflow(state)),
      scratchRoot: scratch.root,
      withScratch: (work) => scratch.lend(work),
      outOfTime: () => worker.calls > deadline,
    };
  }

  #startWorkflow(state) {
    if (this.#started.has(state.run)) return;
    this.#started.add(state.run);
    const { clock } = new Worker(this.#world, 'workflow');
    walk(state, { clock }, { retryMs: SECOND, invoke: (step, given) => this.#invoke(step, given) }).catch(ignore);
  }

  /** A step as its workflow sees it. A step that the workflow has given up on may still be running. */
  #invoke(step, state) {
    const world = this.#world;
    const { random, scheduler, weather } = world;
    if (random.chance(weather.stepFaults)) this.#repeat(step, state);
    return new Promise((resolve, reject) => {
      const giveUp = () => reject(random.chance(0.7) ? new StepFailure(passingFault()) : new Error('Task timed out'));
      const worker = this.#workerFor(step, state, '');
      worker.onCrash = () => (random.chance(0.4) ? world.note('workflow killed', state.run) : giveUp());
      worker.onStall = () => random.chance(0.5) && scheduler.at(scheduler.now + random.below(2 * SECOND), giveUp);
      this.#run(worker, step, state).then((next) => {
        if (next.next === step) world.count(`${step} resumed`);
        if (step === 'Plan' && next.shares.length > 2) world.count('plan cut into shares');
        if (!random.chance(weather.stepFaults)) return resolve(JSON.parse(JSON.stringify(next)));
        world.note('lost result', worker.name);
        giveUp();
      }, reject);
    });
  }

  #repeat(step, state) {
    const world = this.#world;
    const delay = world.random.below(world.random.pick([100, 100, 3 * SECOND, 4 * LEASE_MS, 40 * DAY]));
    world.scheduler.at(world.scheduler.now + delay, () => {
      const worker = this.#workerFor(step, state, ' (again)');
      world.note(delay > LEASE_MS ? 'very late step' : 'repeated step', worker.name);
      this.#run(worker, step, state).catch(ignore);
    });
  }

  #workerFor(step, state, remark) {
    return new Worker(this.#world, `${step} of ${state.run}${remark}`, state);
  }

  async #run(worker, step, state) {
    const world = this.#world;
    world.note('step', worker.name);
    try {
      return await runStep(step, state, this.#servicesFor(worker));
    } catch (error) {
      const { code, cause } = error.cause;
      world.note('step failed', `${worker.name} ${code}`);
      if (code !== undefined && code !== 'UNEXPECTED') throw error;
      world.fail(`${worker.name} threw ${(cause ?? error.cause).stack}`);
      return never();
    }
  }
}
