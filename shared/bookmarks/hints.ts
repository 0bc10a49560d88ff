import type { Instant } from '../base/scope.ts';

export interface Hint {
  input: string;
  path: string;
}

/** Dropped files that no successful run has looked at yet. */
export interface Hints {
  /** Raised by every addition, so that a run clears only what it saw. */
  count: number;
  paths: (Hint & { count: number })[];
  /** Set, to the `count` at the time, when hints may be missing, so that the next run lists the folder. */
  listAt?: number;
  /** The last successful listing, and how many changes the gate had seen by then. */
  listed?: { at: Instant; changes: number };
}

/** Which hints a plan covered. */
export interface HintsUsed {
  count: number;
  listed?: Hints['listed'];
  /** A file was left for a later run. */
  listAgain: boolean;
}

export const noHints: Hints = { count: 0, paths: [] };

/** Every write to a head is billed by its size. */
const MOST_BYTES = 16_000;

export function addHints(hints: Hints, added: Hint[]): Hints {
  if (added.length === 0) return hints;
  const count = hints.count + 1;
  const all = [...hints.paths, ...added.map((hint) => ({ ...hint, count }))];
  const paths = [...new Map(all.map((hint) => [`${hint.input}/${hint.path}`, hint])).values()];
  const fit = (kept: Hint[]): boolean => Buffer.byteLength(JSON.stringify(kept)) <= MOST_BYTES;
  if (hints.listAt === undefined && fit(paths)) return { ...hints, count, paths };
  // A listing takes in an old day only if a hint names it, and one path is enough to name a folder.
  const oneEach = [
    ...new Map(paths.map((hint) => [`${hint.input}/${hint.path}`.replace(/[^/]*$/, ''), hint])).values(),
  ];
  return listEverything({ ...hints, paths: [paths, oneEach].find(fit) ?? hints.paths });
}

export function listEverything(hints: Hints): Hints {
  const count = hints.count + 1;
  return { ...hints, count, listAt: count };
}

export function mustList(hints: Hints, changes: number): boolean {
  return hints.listAt !== undefined || hints.listed?.changes !== changes;
}

export function hasWork(hints: Hints): boolean {
  return hints.paths.length > 0 || hints.listAt !== undefined;
}

export function clearHints(hints: Hints, used: HintsUsed): Hints {
  const covered = used.listed !== undefined && (hints.listAt ?? 0) <= used.count;
  const cleared: Hints = {
    count: hints.count,
    paths: hints.paths.filter((hint) => hint.count > used.count),
    listAt: covered ? undefined : hints.listAt,
    listed: used.listed ?? hints.listed,
  };
  return used.listAgain ? listEverything(cleared) : cleared;
}
