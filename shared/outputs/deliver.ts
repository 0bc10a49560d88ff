import { atNode } from '../base/errors.ts';
import type { Message } from '../base/messages.ts';
import type { FilesOutput, Output, TableOutput } from '../project/model.ts';
import type { BatchContext } from '../staging/staged.ts';
import { type DeliveryHooks, deliverFiles } from './files/deliver-files.ts';
import { deliverToFunction } from './function/deliver-function.ts';
import { rememberColumns } from './known-columns.ts';
import { outputNamed } from './locate.ts';
import type { Delivery, DeliveryOutcome } from './output.ts';
import { deliverToTable } from './table/deliver-table.ts';
import { withDestination } from './writers/destination.ts';
import { accumulates, guardDestination } from './writers/guard-destination.ts';

export interface DeliverOptions {
  /** No other output has any of the batch, so a database that refuses the data may void it. */
  first: boolean;
  /** 0, or what a paused call gave. */
  resume: number;
  hooks?: DeliveryHooks;
}

/** Gives one output its share of a batch. It may be repeated, run late, or run twice at once. */
export function deliver(context: BatchContext, delivery: Delivery, options: DeliverOptions): Promise<DeliveryOutcome> {
  return atNode(delivery.output, async () => {
    const output = outputNamed(context, delivery.output);
    const outcome = await deliverTo(context, output, delivery, options);
    if (outcome.status !== 'done') return outcome;
    await rememberColumns(context, output, delivery.columns);
    return { status: 'done', messages: [...(delivery.messages ?? []), ...outcome.messages] };
  });
}

async function deliverTo(
  context: BatchContext,
  output: Output,
  delivery: Delivery,
  options: DeliverOptions,
): Promise<DeliveryOutcome> {
  if (output.kind === 'files') return guardedFiles(context, output, delivery, options);
  if (output.kind === 'table') return guardedTable(context, output, delivery, options);
  await options.hooks?.beforeWriting();
  return deliverToFunction(context, output, delivery);
}

/** Files appear one by one, so the mark goes first. */
async function guardedFiles(
  context: BatchContext,
  output: FilesOutput,
  delivery: Delivery,
  { resume, hooks }: DeliverOptions,
): Promise<DeliveryOutcome> {
  const messages =
    resume === 0 && accumulates(output)
      ? await withDestination(context, output, async (folder) =>
          (await guardDestination(context, output, folder)).record(folder),
        )
      : [];
  return withMessages(await deliverFiles(context, output, delivery, resume, hooks), messages);
}

/** A table may refuse the whole batch, so the mark follows the rows. */
async function guardedTable(
  context: BatchContext,
  output: TableOutput,
  delivery: Delivery,
  { first, hooks }: DeliverOptions,
): Promise<DeliveryOutcome> {
  const cleared = await withDestination(context, output, async (destination) => {
    // A schema that can't keep a receipt fails here, while the batch may still be dropped.
    await destination.table?.hasBatch(context.batchId);
    return guardDestination(context, output, destination);
  });
  await hooks?.beforeWriting();
  const outcome = await deliverToTable(context, output, delivery, first);
  if (outcome.status !== 'done' || delivery.parts.length === 0 || !accumulates(output)) return outcome;
  return withMessages(outcome, await withDestination(context, output, cleared.record));
}

function withMessages(outcome: DeliveryOutcome, messages: Message[]): DeliveryOutcome {
  return outcome.status === 'done' ? { ...outcome, messages: [...messages, ...outcome.messages] } : outcome;
}
