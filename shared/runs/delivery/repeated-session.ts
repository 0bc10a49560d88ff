import { Refused } from '../../base/errors.ts';
import { counted, type Message, warning } from '../../base/messages.ts';
import { resetCommand } from '../../bookmarks/refusals.ts';
import { decidedFor, writerOf } from '../../outputs/destinations/guard.ts';
import { outputKind, outputNamed } from '../../outputs/kinds.ts';
import type { Delivery } from '../../outputs/output.ts';
import { modeOf } from '../../project/output-place.ts';
import type { BatchContext } from '../../staging/staged.ts';
import type { Batch, KeptRows } from '../batch.ts';

export interface Deliveries extends Pick<Batch, 'deliveries' | 'kept'> {
  messages: Message[];
}

/**
 * A session that runs again replaces its files, but its rows can't be told from others in a table that is appended
 * to. So a table that has them is left out. `reread` names the outputs whose inputs have no bookmark.
 */
export async function withoutRepeats(
  context: BatchContext,
  prepared: Delivery[],
  earlier: Batch | undefined,
  reread: string[],
): Promise<Deliveries> {
  if (earlier === undefined) return { deliveries: prepared, messages: [] };
  const kept: Record<string, KeptRows> = {};
  const messages: Message[] = [];
  for (const node of reread) {
    const output = outputNamed(context, node);
    const destination = outputKind(output).destination?.(context, output);
    if (destination?.tableId === undefined || modeOf(output) !== 'append') continue;
    const writer = writerOf(context, output, destination);
    const held = rowsGiven(earlier, node);
    if (held?.location !== writer.location || held.at <= (await decidedFor(context, writer))) continue;
    // It lacks them if it was skipped.
    const has = await destination.open(async ({ table }) => (await table?.exists()) && table?.hasBatch(held.batch));
    if (!has) continue;
    const rows = prepared.find((delivery) => delivery.output === node)?.rows ?? 0;
    const text = `${held.location} already has this session's ${counted(held.rows, 'row')}`;
    const hint = `To update them, give ${node} "mode: merge" and a "key". Or delete them, run "${resetCommand(writer.subject)}", and run the session again.`;
    if (rows !== held.rows)
      throw new Refused(
        'SESSION_IN_TABLE',
        `${text}, and appending its ${counted(rows, 'row')} of today would repeat them`,
        { node, hint },
      );
    kept[node] = held;
    messages.push(warning('SESSION_IN_TABLE', `${text}, so it was left as it is`, { node, hint }));
  }
  return { deliveries: prepared.filter(({ output }) => !Object.hasOwn(kept, output)), kept, messages };
}

function rowsGiven({ id, at, deliveries, kept = {} }: Batch, output: string): KeptRows | undefined {
  if (Object.hasOwn(kept, output)) return kept[output];
  const delivery = deliveries.find((one) => one.output === output && one.rows > 0);
  return delivery && { batch: id, at, location: delivery.location, rows: delivery.rows };
}
