import { hasLogInput } from '../../project/input-traits.ts';
import { getHead } from '../../state/heads.ts';
import { findPipeline } from '../definition.ts';
import { noteTooSlow } from '../delivery/batch-size.ts';
import { recordCommits } from '../delivery/follow-ups.ts';
import { performPendingActions } from '../delivery/pending-actions.ts';
import { endRun } from '../end-run.ts';
import { failureMessages, isTimeOut } from '../failure.ts';
import type { Step } from '../step.ts';
import { startFollowers } from '../triggers/followers.ts';
import { removeOldUndoRows } from '../upkeep/clean-up.ts';
import { tendSlots, tendSlotsAfter } from '../upkeep/held-logs.ts';

/** The run keeps its claim until its actions are done, so that the next run finds moved files gone. */
export const followUp: Step = async (context) => {
  const { services, state, run } = context;
  const head = await getHead(services, state, state.head);
  await recordCommits(services, state, head);
  const messages = head?.hadActions ? await performPendingActions(services, state, state.head) : [];
  messages.push(...(await startFollowers(services, run)));
  await tendSlotsAfter(context, head);
  await endRun(services, state, state.run, { status: 'succeeded', messages });
  await removeOldUndoRows(services, state);
  return { next: 'End' };
};

export const release: Step = async ({ services, state, run }) => {
  await endRun(services, state, state.run, { status: 'succeeded', messages: await startFollowers(services, run) });
  return { next: 'End' };
};

/** Frees the claim and records why. A sealed batch stays on the head for the next run. */
export const abandon: Step = async (context) => {
  const { services, state, run } = context;
  const error = state.error ?? { Error: 'an unknown error' };
  const tooSlow = state.next === 'Deliver' && isTimeOut(error) ? await noteTooSlow(context) : [];
  await endRun(services, state, state.run, {
    status: 'failed',
    messages: [...tooSlow, ...failureMessages(error)],
    refused: error.Error === 'Refused',
  });
  // A first run that fails has no use for the slot that it made.
  if (hasLogInput(findPipeline(services.project, run.pipeline))) await tendSlots(services, state);
  return { next: 'End' };
};
