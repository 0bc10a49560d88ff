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
