import type { Instant } from '../base/scope.ts';
import type { Claim, Head } from './head.ts';
import { listEverything } from './hints.ts';

/** A lease only says when a claim may be taken away. The token is what shuts the old run out. */
export function hasLapsed(
  claim: Pick<Claim, 'leaseUntil' | 'process'>,
  now: Instant,
  isDead?: (process: string) => boolean,
): boolean {
  return claim.leaseUntil < now || (claim.process !== undefined && isDead?.(claim.process) === true);
}

/** A run that asks again for a claim that it holds keeps its token. A busy head is returned as it is. */
export function takeClaim(head: Head, claimant: Omit<Claim, 'token' | 'delivering'>): Head {
  if (head.claim !== undefined) return head;
  const token = head.token + 1;
  const waiting = head.waiting?.run === claimant.run ? undefined : head.waiting;
  return { ...head, token, waiting, claim: { ...claimant, token, delivering: head.batch && true } };
}

/** Takes a run off the head. What it planned and didn't commit is found again by listing. */
export function withoutRun(head: Head, run: string, failed: boolean): Head {
  const held = head.claim?.run === run;
  return {
    ...head,
    claim: held ? undefined : head.claim,
    waiting: head.waiting?.run === run ? undefined : head.waiting,
    hints: held && failed ? listEverything(head.hints) : head.hints,
  };
}
