import { asDogearError } from '../../base/errors.ts';
import { own } from '../../base/maps.ts';
import { sizeText } from '../../base/messages.ts';
import { later, type Scope } from '../../base/scope.ts';
import type { Head } from '../../bookmarks/head.ts';
import { using } from '../../connectors/connectors.ts';
import { dropSlot, logPositions, releaseLog } from '../../inputs/log/release-slot.ts';
import { hasLogInput } from '../../project/input-traits.ts';
import type { Alert } from '../../project/model.ts';
import { getGate, listHeads } from '../../state/heads.ts';
import { forgetSlot, listSlots, type SlotRecord, updateSlot } from '../../state/slots.ts';
import { endpointOf, findPipeline } from '../definition.ts';
import type { Services } from '../host.ts';
import { pipelineOf, type StepContext } from '../step.ts';
import { slotUse, type Vouched } from './slot-use.ts';

// A slot keeps the source's log on its disk. Here each is moved up to its bookmarks, measured, or dropped.

const USUAL_LIMIT = 2 ** 30;

const RECENT_MS = 60_000;

interface Occasion extends Vouched {
  /** The caller asks again and again, and can do with a recent figure. */
  isPoll?: boolean;
}

/** Does nothing on a host that can't reach sources, and throws nothing if one is down. */
export async function tendSlots(services: Services, scope?: Scope, occasion: Occasion = {}): Promise<void> {
  if (services.readOnly || services.isCutOff) return;
  for (const record of await listSlots(services, scope)) {
    await tendSlot(services, record, occasion).catch((error: unknown) =>
      services.log('slot not tended', { slot: record.slot, code: asDogearError(error).code }),
    );
  }
}

/** After a run's last use of the head. */
export async function tendSlotsAfter(context: StepContext, head: Head | undefined): Promise<void> {
  const { services, run } = context;
  const pipeline = findPipeline(services.project, run.pipeline);
  const positions = Object.values(head?.slots ?? {}).map(({ position }) => position);
  // A refresh may just have put another kind of position in a log's place.
  const mayHaveSlot = hasLogInput(pipeline) || logPositions(positions).length > 0 || run.job?.kind === 'refresh';
  if (head?.claim?.run === run.id && mayHaveSlot)
    await tendSlots(services, run, { meant: await pipelineOf(context), run: run.id });
}

async function tendSlot(services: Services, record: SlotRecord, { meant, run, isPoll }: Occasion): Promise<void> {
  if (isPoll) {
    const polledAt = services.clock.now();
    if ([record.seen?.at, record.polledAt].some((at) => at !== undefined && later(at, RECENT_MS) > polledAt)) return;
    // Noted first, so that a database that is out of reach holds up one poll a minute and no more.
    await updateSlot(services, record, { polledAt });
  }
  // The record was read before these, so a run that noted it still has its claim, or has left a batch or a bookmark.
  const heads = await listHeads(services, record);
  const gate = await getGate(services, record);
  const now = services.clock.now();
  const facts = { project: services.project, gate, heads, now, meant, run };
  const { positions, isBusy, unusedSince, isPastGrace } = slotUse(record, facts);
  if (unusedSince !== record.unusedSince) await updateSlot(services, record, { unusedSince });
  if (isPastGrace && !own(services.project.connections, record.connection)) return forgetSlot(services, record);

  const opening = services.connectors.database(endpointOf(services.project, record.connection, record.environment));
  await using(opening, async (database) => {
    if (positions.length === 0 && !isBusy) {
      // One that is out of reach is warned of for a while.
      if ((await dropSlot(database, record)) || isPastGrace) await forgetSlot(services, record);
      return;
    }
    const slot = await releaseLog(database, record, isBusy ? [] : positions, run !== undefined);
    const isLost = (slot === undefined || slot.isInvalid) && positions.length > 0;
    await updateSlot(services, record, {
      seen: { heldBytes: slot?.heldBytes ?? 0, at: now, isLost: isLost || undefined },
    });
  });
}

/** Whether the slot holds back more than an alert allows, or with none, more than is usual. */
export function holdsTooMuch({ seen }: SlotRecord, alert?: Alert): boolean {
  return seen !== undefined && seen.heldBytes > (alert?.over ?? USUAL_LIMIT);
}

export function heldLogText({ pipeline, connection, slot, seen }: SlotRecord): string {
  return `The slot ${slot} of ${pipeline} holds back ${sizeText(seen?.heldBytes ?? 0)} of the log on ${connection}'s disk`;
}
