import { isThrottlingError, isTransientError } from '@smithy/core/retry';

/** Errors that pass with time, but that the SDK doesn't retry. */
const ALSO_PASSING = /^KMSThrottl|Timeout|ConcurrentModification|NotReady|TransactionConflict|ExecutionLimitExceeded/i;

/** Whether an AWS call that failed like this may succeed later. */
export function mayPassOnAws(error: unknown): boolean {
  const failure = error as Parameters<typeof isTransientError>[0] & { code?: string };
  if (failure.$fault === 'server' || isThrottlingError(failure) || isTransientError(failure)) return true;
  return ALSO_PASSING.test(failure.name) || /^E[A-Z]/.test(failure.code ?? '');
}
