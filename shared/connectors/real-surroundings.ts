import { randomBytes } from 'node:crypto';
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

export function systemRandomId(): string {
  return randomBytes(10).toString('hex');
}
