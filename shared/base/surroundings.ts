import type { Instant } from './scope.ts';

/** Time is passed in, so that a simulation can own it. */
export interface Clock {
  now(): Instant;
  sleep(milliseconds: number): Promise<void>;
  /** Calls `tick` repeatedly until the returned function is called. Never keeps the process alive. */
  every(milliseconds: number, tick: () => void): () => void;
}

/** Lower-case letters and digits that no other call returns. */
export type RandomId = () => string;

/** Fields hold ids and counts, never secrets or row contents. */
export type Log = (event: string, fields?: Record<string, unknown>) => void;

/** What every layer may ask of its host. */
export interface Surroundings {
  clock: Clock;
  randomId: RandomId;
  log: Log;
}

/** Tries `work` again after each of the pauses, for as long as it fails in a way that `mayPass`. */
export async function retrying<T>(
  clock: Pick<Clock, 'sleep'>,
  pauses: number[],
  mayPass: (error: unknown) => boolean,
  work: () => Promise<T>,
): Promise<T> {
  for (const pause of pauses) {
    try {
      return await work();
    } catch (error) {
      if (!mayPass(error)) throw error;
    }
    await clock.sleep(pause);
  }
  return work();
}
