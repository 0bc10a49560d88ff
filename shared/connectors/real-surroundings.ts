import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Clock } from '../base/surroundings.ts';

export const systemClock: Clock = {
  now: () => new Date().toISOString(),
  sleep: (milliseconds) => sleep(milliseconds),
  every(milliseconds, tick) {
    const timer = setInterval(tick, milliseconds).unref();
    return () => clearInterval(timer);
  },
};

/** Twenty hex digits: the wholly random ends of a UUID, which Node draws ahead of time. */
export function systemRandomId(): string {
  const id = randomUUID();
  return id.slice(0, 8) + id.slice(-12);
}
