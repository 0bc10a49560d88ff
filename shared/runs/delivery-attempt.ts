import { Stopped } from '../bookmarks/errors.ts';
import type { Head, SealedBatch } from '../bookmarks/head.ts';
import { type Message, warning } from '../bookmarks/messages.ts';
import { canonical } from '../bookmarks/scope.ts';
import type { DeliveryHooks } from '../outputs/deliver-files.ts';
import { locateOutput, outputNamed } from '../outputs/locate.ts';
import type { BatchContext, Delivery } from '../outputs/outputs.ts';
import { disclaims, withdrawFiles } from '../outputs/withdraw.ts';
import { areRetired, retireFiles } from '../state/destinations.ts';
import type { Batch } from './batch.ts';
import { batchContext } from './contexts.ts';
import { pipelineNamed } from './definition.ts';
import { updateHeld } from './lease.ts';
import type { StepContext } from './step.ts';

/** One worker's try at giving one output its share of a sealed batch. */
export interface Attempt {
  step: StepContext;
  context: BatchContext;
  batch: Batch;
  delivery: Delivery;
  /** The head's turn while the batch is on it. */
  turn: number;
}

const SEVERAL = 'several';

/** A worker says on the head that it is about to write, so a batch that none has touched is safe to drop. */
export function hooksOf(attempt: Attempt): DeliveryHooks {
  const { services, state } = attempt.step;
  const self = services.randomId();
  async function setWriter(next: (writer: SealedBatch['writer']) => SealedBatch['writer']): Promise<void> {
    await updateHeld(services, state, (head) => {
      if (head.batch?.id !== attempt.batch.id)
        throw new Stopped('BATCH_ENDED', `Another worker has ended batch ${attempt.batch.id}`);
      return { ...head, batch: { ...head.batch, writer: next(head.batch.writer) } };
    });
  }
  const isFirst = attempt.batch.deliveries[0] === attempt.delivery;
  return {
    beforeWriting: () =>
      setWriter((writer) => (!isFirst ? writer : writer === null || writer === self ? self : SEVERAL)),
    wroteNothing: () => setWriter((writer) => (writer === self ? null : writer)),
    async beforeReplacing() {
      await retireFiles(services, state, replacedPlace(attempt), attempt.turn);
      await setWriter((writer) => writer);
    },
  };
}

/** What a batch's files take the place of: all in the folder, or those of its own session. */
function replacedPlace({ step, context, batch, delivery }: Attempt): string {
  const output = outputNamed(context, delivery.output);
  const { session, parameters } = batch.run;
  const isWhole = output.kind === 'files' && output.mode === 'replace';
  const share = isWhole ? [] : [output.name, session?.time, canonical(parameters)];
  return JSON.stringify([step.state.head, delivery.location, ...share]);
}

/**
 * An upload that was under way can't be fenced, so a late worker takes its files back if they have been replaced or
 * dropped meanwhile. It looks after writing, and files are retired before they are removed, so one of the two acts.
 */
export async function takeBackIfLate(attempt: Attempt): Promise<void> {
  const { context, batch, delivery, turn } = attempt;
  if (delivery.kind !== 'files') return;
  for (const place of [replacedPlace(attempt), batch.id])
    if (await areRetired(context, context.scope, place, turn)) return withdrawFiles(context, delivery);
}

export function isUntouched({ batch }: Head): boolean {
  return batch?.writer === null && batch.delivered.length + batch.skipped.length === 0;
}

/** After a failure: why the batch may be dropped, if its first output has been corrected and has none of it. */
export async function correction(attempt: Attempt, head: Head): Promise<Message | undefined> {
  const { step, context, batch, delivery } = attempt;
  const { services, run } = step;
  if (batch.deliveries[0] !== delivery || batch.run.id === run.id) return undefined;
  const pipeline = pipelineNamed(services.project, run.pipeline);
  const today = batchContext(services, pipeline, { ...batch, places: undefined }, context.scratch);
  if ((await locateOutput(today, delivery.output)) === delivery.location) return undefined;
  // A destination that can't be asked may have the batch.
  if (!isUntouched(head) && !(await disclaims(context, delivery).catch(() => false))) return undefined;
  const text = `Batch ${batch.id} never reached ${delivery.location}, where ${delivery.output} no longer writes. It was dropped, and its rows are read afresh`;
  return warning('OUTPUT_MOVED', text, { node: delivery.output });
}
