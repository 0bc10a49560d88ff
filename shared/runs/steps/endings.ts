import { getHead } from '../../state/heads.ts';
import { settleOwed } from '../delivery/follow-ups.ts';
import { performOwedActions } from '../delivery/pending-actions.ts';
import { endRun } from '../end-run.ts';
import { failureMessages } from '../failure.ts';
import type { Step } from '../step.ts';

/** The run keeps its claim until its actions are done, so that the next run finds moved files gone. */
export const followUp: Step = async ({ services, state }) => {
  const head = await getHead(services, state, state.head);
  await settleOwed(services, state, head);
  const messages = head?.hadActions ? await performOwedActions(services, state, state.head) : [];
  await endRun(services, state, state.run, { status: 'succeeded', messages });
  return { next: 'End' };
};

export const release: Step = async ({ services, state }) => {
  await endRun(services, state, state.run, { status: 'succeeded' });
  return { next: 'End' };
};

/** Frees the claim and records why. A sealed batch stays on the head for the next run. */
export const abandon: Step = async ({ services, state }) => {
  const error = state.error ?? { Error: 'an unknown error' };
  await endRun(services, state, state.run, {
    status: 'failed',
    messages: failureMessages(error),
    refused: error.Error === 'Refused',
  });
  return { next: 'End' };
};
