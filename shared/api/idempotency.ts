import { Refused } from '../base/errors.ts';
import { TASKS } from '../state/keys.ts';
import type { State } from '../state/state.ts';
import { createItem, keyHash } from '../state/stored.ts';
import type { Caller, CallName } from './calls.ts';

function sortedKeys(_key: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/**
 * Turns an Idempotency-Key into one that no other caller or route shares, and refuses it with a different request:
 * answering with the first request's run would look like success.
 */
export async function claimKey(
  state: State,
  { caller, name, request, header }: { caller: Caller; name: CallName; request: object; header: string },
): Promise<string> {
  if (!/^[\x20-\x7e]{1,255}$/.test(header)) {
    throw new Refused('BAD_REQUEST', 'An Idempotency-Key must be 1 to 255 printable ASCII characters', {
      hint: 'A UUID makes a good key.',
    });
  }
  const key = keyHash(JSON.stringify([caller.principal, name, header]));
  const digest = keyHash(JSON.stringify(request, sortedKeys));
  const first = await createItem(state, { partition: TASKS, sort: `key-${key}` }, { at: state.clock.now(), digest });
  if (first.digest === digest) return key;
  throw new Refused('IDEMPOTENCY_KEY_REUSED', 'This Idempotency-Key was already used for a different request', {
    hint: 'Use a new key for each request, and the same key only to repeat it.',
  });
}
