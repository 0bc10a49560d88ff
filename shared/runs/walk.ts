import { caught, type StepFailure } from './failure.ts';
import type { Services } from './host.ts';
import { runStep } from './run-step.ts';
import { type RunState, retryRule, type StepName, stepTable } from './step-table.ts';

interface WalkOptions {
  /** The pause before the first retry. */
  retryMs: number;
  /** Stands in for `runStep`, to watch steps or disturb them. */
  invoke?: typeof runStep;
}

/** Walks the step table in this process, as the state machine does on AWS. Rejects only if Abandon fails. */
export async function walk(
  first: RunState,
  services: Services,
  { retryMs, invoke = runStep }: WalkOptions,
): Promise<void> {
  async function attempt(step: StepName, state: RunState, retries = 0): Promise<RunState> {
    try {
      return await invoke(step, state, services);
    } catch (error) {
      const isRetried = retryRule.errors.some((name) => name === (error as Error).name);
      if (!isRetried || retries === retryRule.attempts) throw error;
      await services.clock.sleep(retryMs * retryRule.backoffRate ** retries);
      return attempt(step, state, retries + 1);
    }
  }

  async function advance(step: StepName, state: RunState): Promise<RunState> {
    const { afterShares } = stepTable[step];
    if (afterShares === undefined) return attempt(step, state);
    for (const share of state.shares) {
      for (let own: RunState = { ...state, share }; own.next === step; ) own = await attempt(step, own);
    }
    return { ...state, next: afterShares };
  }

  let state = first;
  try {
    while (state.next !== 'End') {
      if (state.next === 'Wait') await services.clock.sleep(state.waitSeconds * 1000);
      state = await advance(state.next === 'Wait' ? 'Claim' : state.next, state);
    }
  } catch (error) {
    await attempt('Abandon', { ...state, error: caught(error as StepFailure) });
  }
}
