import { setImmediate } from 'node:timers/promises';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export const never = () => new Promise(() => {});

/** Virtual time. Whatever is woken runs until it next waits, and only then does time move on. */
export class Scheduler {
  now = Date.parse('2026-03-01T09:00:00Z');
  halted = false;
  /** Resolves once all that was woken is waiting again. */
  quiet = setImmediate;
  /** The soonest is last. */
  #timers = [];
  #spelled = {};

  instant() {
    if (this.#spelled.time !== this.now) this.#spelled = { time: this.now, text: new Date(this.now).toISOString() };
    return this.#spelled.text;
  }

  /** Returns a function that takes the timer back. */
  at(time, wake) {
    const timer = { time, wake };
    this.#timers.splice(this.#timers.findLastIndex((other) => other.time > time) + 1, 0, timer);
    return () => {
      const index = this.#timers.indexOf(timer);
      if (index >= 0) this.#timers.splice(index, 1);
    };
  }

  until(time) {
    return new Promise((wake) => this.at(time, wake));
  }

  /** Moves straight to `time` if nothing else happens before then, which saves a turn of the event loop. */
  skipTo(time) {
    if (this.halted || (this.#timers.at(-1)?.time ?? Number.POSITIVE_INFINITY) <= time) return false;
    this.now = Math.max(this.now, time);
    return true;
  }

  /** Runs until nothing is left to happen. */
  async drain() {
    await this.quiet();
    while (this.#timers.length > 0 && !this.halted) {
      const { time, wake } = this.#timers.pop();
      this.now = Math.max(this.now, time);
      wake();
      await this.quiet();
    }
  }
}
