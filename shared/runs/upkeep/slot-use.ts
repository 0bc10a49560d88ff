import { own } from '../../base/maps.ts';
import { DAY_MS, type Instant, later } from '../../base/scope.ts';
import { currentSplit, type Gate, matchInputs } from '../../bookmarks/gate.ts';
import type { Head } from '../../bookmarks/head.ts';
import type { LogPosition } from '../../bookmarks/position.ts';
import { logPositions } from '../../inputs/log/release-slot.ts';
import type { Pipeline, Project } from '../../project/model.ts';
import type { SlotRecord } from '../../state/slots.ts';
import { findPipeline, shapeOf } from '../definition.ts';

/** An input or pipeline may be missing by mistake, so without a run or a person's word its slot is kept this long. */
const GRACE_MS = DAY_MS;

export interface Vouched {
  /** The pipeline's inputs are known to be the ones that are meant. */
  meant?: Pipeline;
  /** The run that holds the claim, and has nothing more to read. */
  run?: string;
}

interface SlotFacts extends Vouched {
  project: Project;
  gate: Gate | undefined;
  heads: Head[];
  now: Instant;
}

export interface SlotUse {
  /** The positions that keep the slot. */
  positions: LogPosition[];
  /** A run or an unfinished batch may need more of the log than they do. */
  isBusy: boolean;
  unusedSince: Instant | undefined;
  isPastGrace: boolean;
}

/** What still needs the slot. */
export function slotUse(record: SlotRecord, { project, gate, heads, now, meant, run }: SlotFacts): SlotUse {
  const pipeline = meant ?? findPipeline(project, record.pipeline);
  // Nothing will finish the batch of a pipeline that is gone.
  const isBusy = heads.some(({ claim, batch }) => (pipeline && batch) || (claim !== undefined && claim.run !== run));
  const used = gate && pipeline ? Object.values(matchInputs(gate, shapeOf(pipeline)).ids) : [];
  const hasErrors = own(project.invalid ?? {}, record.pipeline) !== undefined;
  const kept = gate === undefined ? [] : positionsIn(record.slot, gate, heads);
  const needed = kept.filter(({ id }) => hasErrors || used.includes(id));
  const unusedSince = needed.length > 0 || isBusy ? undefined : (record.unusedSince ?? now);
  const isPastGrace = unusedSince !== undefined && later(unusedSince, GRACE_MS) <= now;
  const positions = (meant !== undefined || isPastGrace ? needed : kept).map(({ position }) => position);
  return { positions, isBusy, unusedSince, isPastGrace };
}

/** Those that no later split or Reset has set aside, each with its input's id. */
function positionsIn(slot: string, gate: Gate, heads: Head[]): { id: string; position: LogPosition }[] {
  return heads
    .filter(({ split }) => split === currentSplit(gate))
    .flatMap(({ slots }) => Object.entries(slots))
    .filter(([id, { generation }]) => generation === gate.inputs[id]?.generation)
    .flatMap(([id, bookmark]) => logPositions([bookmark.position], slot).map((position) => ({ id, position })));
}
