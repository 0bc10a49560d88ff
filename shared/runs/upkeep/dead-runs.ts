import { asDogearError } from '../../base/errors.ts';
import { DAY_MS, later, type Scope } from '../../base/scope.ts';
import { hasLapsed } from '../../bookmarks/claim.ts';
import type { Claim, Head } from '../../bookmarks/head.ts';
import { listHeads } from '../../state/heads.ts';
import { timePrefix } from '../../state/keys.ts';
import { closeRun, getRun, hasEnded, listOpenRuns, type RunRecord } from '../../state/run-records.ts';
import { recordCommits } from '../delivery/follow-ups.ts';
import { died, endRun, freeIfLapsed } from '../end-run.ts';
import type { Services } from '../host.ts';

/**
 * Ends runs that have shown no sign of life, and repeats what should have followed a run's end. Every run is tried
 * before the first failure is thrown.
 */
export async function endDeadRuns(services: Services): Promise<void> {
  if (services.readOnly) return;
  const errors: unknown[] = [];
  for await (const { sort: id, value: scope } of listOpenRuns(services)) {
    await tendOpenRun(services, scope, id).catch((error: unknown) => {
      services.log('run not ended', { run: id, code: asDogearError(error).code });
      errors.push(error);
    });
  }
  if (errors.length > 0) throw errors[0];
}

async function tendOpenRun(services: Services, scope: Scope, id: string): Promise<void> {
  const run = await getRun(services, scope, id);
  if (run === undefined && id < timePrefix(later(services.clock.now(), -DAY_MS))) await closeRun(services, id);
  if (run !== undefined && isDead(services, run)) await endAsDead(services, run);
}

export async function endIfDead(services: Services, run: RunRecord): Promise<RunRecord> {
  return services.readOnly || hasEnded(run) || !isDead(services, run) ? run : endAsDead(services, run);
}

function isDead(services: Services, run: RunRecord): boolean {
  return isPastWaking(services, run.id, run);
}

/** A run whose lease has lapsed may only be suspended, as on a sleeping laptop. That one isn't beyond waking. */
function isPastWaking(
  { clock, processes }: Services,
  run: string,
  lease: Pick<Claim, 'leaseUntil' | 'process'>,
): boolean {
  return hasLapsed(lease, clock.now(), processes?.isDead) && processes?.mayWake?.(run, lease) !== true;
}

async function endAsDead(services: Services, run: RunRecord): Promise<RunRecord> {
  return (await endRun(services, run, run.id, { ...died, onlyIf: (now) => isDead(services, now) })) ?? run;
}

/** Frees dead claims, records unrecorded commits and returns the heads. It touches no source or output. */
export async function tidyHeads(services: Services, scope: Scope): Promise<Head[]> {
  if (services.readOnly) return listHeads(services, scope);
  const heads: Head[] = [];
  for (const listed of await listHeads(services, scope)) {
    const { claim } = listed;
    const head =
      claim && isPastWaking(services, claim.run, claim) ? await freeIfLapsed(services, scope, listed) : listed;
    await recordCommits(services, scope, head);
    heads.push(head);
  }
  return heads;
}
