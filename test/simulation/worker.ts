import { Transient } from '../../shared/base/errors.ts';
import { DAY, never, SECOND } from './scheduler.ts';

export const LEASE_MS = 30 * SECOND;

/** The longest is a laptop that was closed. */
const STALLS_MS = [SECOND, 5 * SECOND, 5 * SECOND, 2 * LEASE_MS, 3 * LEASE_MS, 8 * LEASE_MS, 60 * DAY];

export const passingFault = () => new Transient('SIMULATED', 'The connection was lost');

/** One process: a step, a command, a trigger or a sweep. Every call that it makes may be delayed, fail, or be its last. */
export class Worker {
  calls = 0;
  dead = false;
  onCrash = () => {};
  onStall = () => {};
  #world;
  #frozenUntil = 0;

  /** `task`: the step and its state, if it runs one. */
  constructor(world, name, task) {
    this.#world = world;
    this.name = name;
    this.task = task;
    this.clock = {
      now: () => world.scheduler.instant(),
      sleep: (milliseconds) => this.#wait(milliseconds),
      every: (milliseconds, tick) => this.#every(milliseconds, tick),
    };
  }

  read(effect) {
    return this.#call(effect, false);
  }

  write(effect) {
    return this.#call(effect, true);
  }

  async #call(effect, writes) {
    const world = this.#world;
    const { random, scheduler } = world;
    const fault = this.dead ? undefined : this.#fault(writes);
    this.calls++;
    world.countCall();
    const delay = random.chance(world.weather.slowCalls) ? random.below(3 * SECOND) : random.below(20);
    if (this.#frozenUntil > scheduler.now || !scheduler.skipTo(scheduler.now + delay)) await this.#wait(delay);
    if (this.dead) return never();
    if (fault === 'failed call') throw passingFault();
    if (fault === 'write that lands late') {
      scheduler.at(scheduler.now + random.below(2 * LEASE_MS), () => effect());
      throw passingFault();
    }
    const result = effect();
    if (fault === 'lost reply') throw passingFault();
    return result;
  }

  #fault(writes) {
    const world = this.#world;
    const { random, weather } = world;
    if (!random.chance(weather.callFaults * (writes ? 2 : 1))) return undefined;
    const fault = random.pick(weather.faults);
    if (!writes && (fault === 'lost reply' || fault === 'write that lands late')) return undefined;
    world.note(fault, this.name);
    if (fault === 'crash') {
      this.dead = true;
      this.onCrash();
    } else if (fault === 'stall') {
      this.#frozenUntil = world.scheduler.now + random.below(random.pick(STALLS_MS));
      if (this.#frozenUntil > world.scheduler.now + LEASE_MS) world.count('stall past the lease');
      this.onStall();
    }
    return fault;
  }

  async #wait(milliseconds) {
    const { scheduler } = this.#world;
    await scheduler.until(scheduler.now + milliseconds);
    while (this.#frozenUntil > scheduler.now) await scheduler.until(this.#frozenUntil);
    if (this.dead) await never();
  }

  #every(milliseconds, tick) {
    const { scheduler } = this.#world;
    const arm = () =>
      scheduler.at(Math.max(scheduler.now + milliseconds, this.#frozenUntil), () => {
        if (this.dead) return;
        cancel = arm();
        tick();
      });
    let cancel = arm();
    return () => cancel();
  }
}
