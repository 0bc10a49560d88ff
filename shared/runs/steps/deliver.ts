import { isDeepStrictEqual } from 'node:util';
import { type Head, remainingOutputs } from '../../bookmarks/head.ts';
import { listEverything } from '../../bookmarks/hints.ts';
import type { Message } from '../../bookmarks/messages.ts';
import { type DeliverOptions, deliver } from '../../outputs/deliver.ts';
import { isDestinationStop } from '../../outputs/guard-destination.ts';
import type { DeliveryOutcome } from '../../outputs/outputs.ts';
import { pinnedDefinition } from '../../state/definitions.ts';
import { retireFiles } from '../../state/destinations.ts';
import { stagingPrefix } from '../../state/keys.ts';
import { updateRun, withMessages } from '../../state/run-records.ts';
import { deleteObjects, getJson } from '../../state/stored.ts';
import type { Batch } from '../batch.ts';
import { batchContext, withScratch } from '../contexts.ts';
import { type Attempt, correction, hooksOf, isUntouched, takeBackIfLate } from '../delivery-attempt.ts';
import { updateHeld } from '../lease.ts';
import type { Step, StepContext } from '../step.ts';

/** A place to go on from holds the output's number too, in case an earlier attempt has finished that output. */
const PLACES_PER_OUTPUT = 1_000_000_000;

/** `void`: the batch has left the head, so no other output is to get it. */
type Progress = Extract<DeliveryOutcome, { status: 'paused' }> | { status: 'done' | 'void' };

const ENDED: Progress = { status: 'void' };

export const deliverBatch: Step = async (context) => {
  const { services, state, heartbeat } = context;
  const { batch: sealed, turn } = await updateHeld(services, state);
  if (sealed?.id !== state.batch) return { next: 'Commit' };
  const batch = await getJson<Batch>(services, sealed.object);
  const pipeline = await pinnedDefinition(services, batch.definition);

  for (const [index, delivery] of batch.deliveries.entries()) {
    if (!remainingOutputs(sealed).includes(delivery.output)) continue;
    heartbeat.report({ step: 'Deliver', node: delivery.output });
    const base = index * PLACES_PER_OUTPUT;
    const options = { first: index === 0, resume: Math.max(0, state.resume - base) };
    const outcome = await withScratch(services, (scratch) =>
      attemptDelivery(
        { step: context, context: batchContext(services, pipeline, batch, scratch), batch, delivery, turn },
        options,
      ),
    );
    if (outcome.status === 'paused') return { next: 'Deliver', resume: base + outcome.resume };
    if (outcome.status === 'void') break;
    if (services.outOfTime()) return { next: 'Deliver' };
  }
  // With the parts gone, a Deliver that runs late finds nothing to write.
  await deleteObjects(services, stagingPrefix(sealed.run));
  return { next: 'Commit' };
};

/** Delivers, and notes on the head what came of it. */
async function attemptDelivery(attempt: Attempt, options: DeliverOptions): Promise<Progress> {
  const { step, context, batch, delivery } = attempt;
  const { services, state, run } = step;
  try {
    const outcome = await deliver(context, delivery, { ...options, hooks: hooksOf(attempt) });
    if (outcome.status !== 'paused') await note(step, outcome.messages);
    if (outcome.status === 'void') {
      await note(step, [
        { node: delivery.output, ...outcome.message, level: batch.run.id === run.id ? 'error' : 'warning' },
      ]);
      await updateHeld(services, state, (head) => dropped(head, batch.id));
    } else {
      await updateHeld(services, state, (head) =>
        outcome.status === 'done' ? delivered(head, batch.id, delivery.output) : head,
      );
    }
    return outcome;
  } catch (error) {
    await takeBackIfLate(attempt);
    return dropOrRethrow(attempt, error);
  }
}

/** A batch that no output has is dropped if its destination stops it, or if the project now sends it elsewhere. */
async function dropOrRethrow(attempt: Attempt, error: unknown): Promise<Progress> {
  const { step, batch, turn } = attempt;
  const { services, state } = step;
  const head = await updateHeld(services, state);
  if (head.batch?.id !== batch.id) return ENDED;
  if (head.batch.delivered.length > 0) throw error;
  const message = await correction(attempt, head);
  if (message === undefined && !(isDestinationStop(error) && isUntouched(head))) throw error;
  const after = await updateHeld(services, state, (now) =>
    isDeepStrictEqual(now.batch, head.batch) ? dropped(now, batch.id) : now,
  );
  if (after.batch?.id === batch.id || after.lastPlan === batch.id) throw error;
  await retireFiles(services, state, batch.id, turn + 1);
  if (message === undefined) {
    await deleteObjects(services, stagingPrefix(batch.run.id));
    throw error;
  }
  await note(step, [message]);
  return ENDED;
}

function delivered(head: Head, id: string, output: string): Head {
  const { batch } = head;
  if (batch?.id !== id || batch.delivered.includes(output)) return head;
  return { ...head, batch: { ...batch, delivered: [...batch.delivered, output] } };
}

/** No output has any of the batch, and the first never will, so its rows are read afresh. */
function dropped(head: Head, id: string): Head {
  if (head.batch?.id !== id) return head;
  return { ...head, batch: undefined, turn: head.turn + 1, hints: listEverything(head.hints) };
}

async function note({ services, run }: StepContext, messages: Message[]): Promise<void> {
  if (messages.length > 0) await updateRun(services, run, run.id, (now) => withMessages(now, messages));
}
