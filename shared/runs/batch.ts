import type { Instant, Values } from '../base/scope.ts';
import { stampHolds } from '../bookmarks/guards.ts';
import type { Bookmark, Head } from '../bookmarks/head.ts';
import { withBookmarks } from '../bookmarks/head.ts';
import { clearHints, type HintsUsed } from '../bookmarks/hints.ts';
import type { Position } from '../bookmarks/position.ts';
import type { InputPlan } from '../inputs/input.ts';
import type { Delivery } from '../outputs/output.ts';
import { runOfBatch, stagingPrefix } from '../state/keys.ts';
import type { RunRecord, RunResult } from '../state/run-records.ts';
import type { BatchFacts } from './contexts.ts';

/** An input's bookmark as a plan found it. */
export interface Standing {
  id: string;
  stamp: number;
  generation: number;
  bookmark?: Bookmark;
}

/** A run's work, frozen. */
export interface Plan {
  id: string;
  at: Instant;
  values: Values;
  /** The head's turn when the plan read it. */
  turn: number;
  /** By input name. `standing` is there if the run keeps the input's position. */
  inputs: Record<string, InputPlan & { standing?: Standing }>;
  shares: { input: string; share: number }[];
  hints?: HintsUsed;
  /** Whether the run does its session's work, and the batch whose files it then replaces. */
  session?: { replaces?: string };
}

export interface Move extends Standing {
  input: string;
  after: Position;
  /** If not, only what no person sees has changed, and the last move stands. */
  moved: boolean;
  /** See `Bookmark`. */
  outputs?: Bookmark['outputs'];
}

/** All that a run delivers and moves. Immutable once a head points at it. */
export interface Batch extends BatchFacts, Pick<Plan, 'values' | 'hints' | 'session'> {
  definition: string;
  moves: Move[];
  deliveries: Delivery[];
  result: RunResult;
  left: RunRecord['left'];
  /** The object that lists the files read, if there are actions. */
  files?: string;
  /** By output: the earlier batch of this session whose rows a table holds, so that this one left it out. */
  kept?: Record<string, KeptRows>;
}

export interface KeptRows extends Pick<Delivery, 'location' | 'rows'> {
  batch: string;
  at: Instant;
}

export function planPrefix(plan: string): string {
  return `${stagingPrefix(runOfBatch(plan))}${plan.slice(plan.lastIndexOf('-') + 1)}/`;
}

/** A change may have set or reset a bookmark while its batch lay unfinished. The change stands. */
export function stillApplies(head: Head, move: Move, generation: number | undefined): boolean {
  return stampHolds(head, move.id, move.stamp) && generation === move.generation;
}

/** A Set stands over an unfinished batch, but NULL rows lie after no position, so the batch's count as delivered. */
export function withNullRows(head: Head, move: Move): Head {
  const slot = head.slots[move.id];
  const [position, { after }] = [slot?.position, move];
  if (slot?.generation !== move.generation || position?.kind !== 'rows' || after.kind !== 'rows') return head;
  if (head.batch?.overruled?.includes(move.id) || position.columns.join('\0') !== after.columns.join('\0')) return head;
  return withBookmarks(head, { [move.id]: { ...slot, position: { ...position, nullEdge: after.nullEdge } } });
}

/** The head once a plan has been used up. `moved` says who is credited with the moves that count. */
export function afterPlan(head: Head, plan: Pick<Plan, 'id' | 'hints'>, moves: Move[], moved: Bookmark['moved']): Head {
  const bookmarks = moves.map(({ id, generation, bookmark, after, outputs, ...move }): [string, Bookmark] => [
    id,
    move.moved ? { generation, position: after, moved, outputs } : { ...bookmark, generation, position: after },
  ]);
  return {
    ...withBookmarks(head, Object.fromEntries(bookmarks)),
    turn: head.turn + 1,
    lastPlan: plan.id,
    firstDay: undefined,
    hints: plan.hints === undefined ? head.hints : clearHints(head.hints, plan.hints),
  };
}
