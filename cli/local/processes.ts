import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { attempt } from 'es-toolkit';
import type { Services } from '../../shared/runs/host.ts';
import { keyHash } from '../../shared/state/stored.ts';

export type Processes = NonNullable<Services['processes']>;

/** How long past its lease a living process may still wake. There is a limit because process ids are reused. */
const LONGEST_PAUSE_MS = 600_000;

/**
 * A process is named by a hash of its machine and PID namespace, and its id. One from another machine or namespace is
 * never called dead. `isWalking` says whether this process is carrying out the run.
 */
export function localProcesses(isWalking: (run: string) => boolean): Processes {
  const here = keyHash(`${hostname()} ${orNothing(() => readlinkSync('/proc/self/ns/pid'))}`).slice(0, 8);
  const self = `${here}-${process.pid}`;
  return {
    self,
    mayWake(run, { process: name, leaseUntil }) {
      if (name === self) return isWalking(run);
      const [place, pid] = name?.split('-') ?? [];
      return place === here && isAlive(Number(pid)) && Date.now() < Date.parse(leaseUntil) + LONGEST_PAUSE_MS;
    },
    isDead(name) {
      const [place, pid] = name.split('-');
      return place === here && !isAlive(Number(pid));
    },
  };
}

function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
  // A killed process still answers until its parent collects it.
  return !/\) Z /.test(orNothing(() => readFileSync(`/proc/${pid}/stat`, 'utf8')));
}

const orNothing = (read: () => string): string => attempt(read)[1] ?? '';
