import type { Instant } from '../../base/scope.ts';
import type { RecordsRef, WindowPosition } from '../../bookmarks/position.ts';
import type { State } from '../../state/state.ts';
import { getJson, putJson } from '../../state/stored.ts';

/** How many identical records were delivered, and the end of the last window known to hold them. */
export interface Remembered {
  count: number;
  until: Instant;
}

/** By fingerprint. */
export type RecordMemory = Map<string, Remembered>;

/** Fingerprints and counts, grouped by `until`. */
type Stored = Record<Instant, [string, number][]>;

export async function loadRecords(state: State, ref: RecordsRef | undefined): Promise<RecordMemory> {
  const memory: RecordMemory = new Map();
  if (ref === undefined) return memory;
  for (const [until, entries] of Object.entries(await getJson<Stored>(state, ref.object))) {
    for (const [fingerprint, count] of entries) memory.set(fingerprint, { count, until });
  }
  return memory;
}

export async function holdsItsRecords(state: State, { delivered, undated }: WindowPosition): Promise<boolean> {
  for (const ref of [delivered, undated])
    if ((await loadRecords(state, ref)).size !== (ref?.records ?? 0)) return false;
  return true;
}

export async function saveRecords(state: State, object: string, memory: RecordMemory): Promise<void> {
  const stored: Stored = {};
  for (const [fingerprint, { count, until }] of memory) {
    stored[until] ??= [];
    stored[until].push([fingerprint, count]);
  }
  await putJson(state, object, stored);
}
