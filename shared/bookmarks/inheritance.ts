import { pick, type Values } from '../base/scope.ts';
import { currentSplit, type Gate, type Shape } from './gate.ts';
import type { Bookmark, Head, HeadIdentity } from './head.ts';

/** A bookmark was kept under parameters that are gone, and only a person can say what it is worth now. */
export interface Undecided {
  dropped: string[];
}

export type Found = Bookmark | Undecided | undefined;

export function isUndecided(found: Found): found is Undecided {
  return found !== undefined && 'dropped' in found;
}

/** The heads that a value's bookmarks may come from, its own first. */
export function lineage(gate: Gate, values: Values): HeadIdentity[] {
  return gate.splits
    .flatMap(({ names }, split) => (isCovered(names, values) ? [{ split, values: pick(values, names) }] : []))
    .reverse();
}

/**
 * Walks back through the splits to the nearest bookmark of the current generation. Heads of earlier splits never
 * move again, so a value gets the same answer whenever it first runs.
 */
export function findBookmark(gate: Gate, inputId: string, values: Values, heads: Head[]): Found {
  const input = gate.inputs[inputId];
  if (input === undefined) return undefined;
  for (const [number, split] of [...gate.splits.entries()].reverse()) {
    if (!isCovered(split.names, values)) {
      if (split.kept[inputId] !== input.generation) continue;
      return { dropped: split.names.filter((name) => !Object.hasOwn(values, name)) };
    }
    const slot = heads.find((head) => head.split === number)?.slots[inputId];
    if (slot?.generation !== input.generation) continue;
    const { stamp: _, ...bookmark } = slot;
    return number === currentSplit(gate) ? bookmark : { ...bookmark, inherited: true };
  }
  return input.seed && { ...input.seed, inherited: true };
}

/** Whether this head has a bookmark of its own for the input. */
export function keepsBookmark(gate: Gate, head: Head, inputId: string): boolean {
  const slot = head.slots[inputId];
  if (slot === undefined || head.backfill !== undefined || slot.inherited) return false;
  return slot.generation === gate.inputs[inputId]?.generation && slot.position !== null && slot.moved !== undefined;
}

/** The gate after the text parameters in use have changed. */
export function withSplit(gate: Gate, shape: Shape, heads: Head[]): Gate {
  const closing = currentSplit(gate);
  const kept = Object.entries(gate.inputs)
    .filter(([id]) => heads.some((head) => head.split === closing && keepsBookmark(gate, head, id)))
    .map(([id, input]) => [id, input.generation]);
  const closed = gate.splits.map((split, number) =>
    number === closing ? { ...split, kept: Object.fromEntries(kept) } : split,
  );
  return { ...gate, splits: [...closed, { names: shape.splitBy, kept: {} }] };
}

function isCovered(names: string[], values: Values): boolean {
  return names.every((name) => Object.hasOwn(values, name));
}
