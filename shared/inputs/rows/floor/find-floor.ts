import type { Instant } from '../../../base/scope.ts';
import type { Clock } from '../../../base/surroundings.ts';
import { shiftTime, timeAs } from '../../../base/time-text.ts';
import { compareValues } from '../../../bookmarks/cursor.ts';
import { below, type FloorFacts, nextFloor } from '../../../bookmarks/floor.ts';
import type { Bound, RowsPosition, Tuple } from '../../../bookmarks/position.ts';
import type { Subject } from '../../../bookmarks/refusals.ts';
import type { RowSource, SourceColumn } from '../../../connectors/databases/database.ts';
import type { RowsBookmark } from '../../../project/model.ts';
import { changesClocks } from '../../../project/time-zone.ts';
import { MOST_EDGE_ROWS } from '../../../state/edge/edge.ts';
import { edgeBounds } from '../edge/comparison.ts';
import { edgeTooLarge } from '../edge/edge-too-large.ts';
import type { OpenedRows } from '../open-rows.ts';
import { kindsOf } from '../rows-position.ts';
import { lookbackFrom } from './lookback.ts';
import { nextOverlap, repeatedHour } from './overlap.ts';

type FloorAndOverlap = Pick<RowsPosition, 'floor' | 'pending' | 'overlap'>;

export interface FloorSearch {
  clock: Clock;
  subject: Subject;
  rows: RowSource;
  opened: Pick<OpenedRows, 'cursor' | 'neverTies' | 'reusesIds'>;
  bookmark: RowsBookmark;
  /** Whether there may be writers that Dogear can't see. */
  overlaps: boolean;
}

/** How far a run reads. */
export interface Reach {
  top: Tuple;
  /** The source's largest value. It is `top` itself, unless the run stops short. */
  last: Tuple;
  /** A time before any row is read. */
  began: Instant;
}

/** Short transactions end within these pauses, and then needn't hold the floor down. */
const SHORT_WAIT_MS = [30, 120, 350];
/** Where holding the floor down would make a large edge, it is cheaper to wait for up to a minute. */
const LONG_WAIT_MS = Array.from({ length: 30 }, () => 2_000);
const LARGE_EDGE = 2_000_000;
/** With further bookmark columns, this many rows of the last instant are still remembered. */
const MOST_IN_AN_INSTANT = 10_000;
/** The largest offset of any time zone behind UTC. */
const WESTMOST_MS = 12 * 3_600_000;

/** Where the run after this one starts reading. Call it after reading `top`, and before reading any row. */
export async function findFloor(search: FloorSearch, before: RowsPosition, reach: Reach): Promise<FloorAndOverlap> {
  const trailing = await nextOverlap(search, before, reach);
  if (trailing === undefined) return behindWriters(search, before, reach);
  const { tracked: was = before.floor } = before.overlap ?? {};
  const { floor: tracked, pending } = await behindWriters(search, { ...before, floor: was }, reach);
  const overlap = { ...trailing.overlap, tracked };
  if (tracked === null || overlap.floor === null) return { floor: before.floor, pending, overlap };

  const kind = kindsOf(search.opened.cursor, reach.top)[0] ?? 'text';
  const facts: FloorFacts = { kind, top: overlap.floor, limits: trailing.limits, writers: [] };
  if (kind === 'number' || kind === 'date-time') {
    const [value = '', trailed = ''] = [tracked.values[0], overlap.floor.values[0]];
    const mayBeLower = pending !== undefined || tracked.values.length < overlap.floor.values.length;
    if (mayBeLower || compareValues(kind, value, trailed) < 0) facts.limits.push(value);
  } else if (pending !== undefined && (await search.rows.nth([overlap.floor, below(tracked)], 0)) === undefined) {
    // Only the database can order text, and it has no row to show that the overlap's floor is the lower.
    return { floor: before.floor, pending, overlap };
  }
  return { floor: nextFloor(before, facts).floor, pending, overlap };
}

/** The floor that ties, a lookback and the transactions that can be seen call for. */
async function behindWriters(search: FloorSearch, before: RowsPosition, reach: Reach): Promise<FloorAndOverlap> {
  const { rows, opened, bookmark } = search;
  const { top } = reach;
  const [kind = 'text'] = kindsOf(opened.cursor, top);
  const limit = lookbackFrom(top, opened.cursor[0] as SourceColumn, bookmark) ?? (await lastInstant(search, top));
  const op = opened.neverTies ? '>' : '>=';
  const facts: FloorFacts = { kind, top: { op, values: top }, limits: limit === undefined ? [] : [limit], writers: [] };
  const repeats = repeatedHour(opened.cursor[0] as SourceColumn, top);
  if (repeats > 0 && changesClocks(bookmark.timezone)) facts.limits.push(shiftTime(top[0] ?? '', -repeats));
  const unhindered = nextFloor(before, facts);
  if (bookmark.openTransactions === 'ignore' || unhindered.floor === before.floor) return unhindered;

  const { writers: open = [], since } = (await rows.openTransactions()) ?? {};
  if (since !== undefined && kind === 'date-time') facts.limits.push(await earliestStamp(search, since, reach));
  if (top === before.top) return nextFloor(before, { ...facts, writers: open });
  const writers = await outlasting(search, open, SHORT_WAIT_MS);
  const held = nextFloor(before, { ...facts, writers });
  const holdsOver = (count: number): Promise<boolean> => hasMoreThan(rows, count, held.floor, top);
  if (writers.length === 0 || before.pending !== undefined || !(await holdsOver(LARGE_EDGE))) return held;
  if ((await outlasting(search, writers, LONG_WAIT_MS)).length === 0) return nextFloor(before, facts);
  if (await holdsOver(MOST_EDGE_ROWS)) throw edgeTooLarge(search.subject, opened.cursor.length);
  return held;
}

/** The lowest value that a transaction which began at `since` could stamp a row with. */
async function earliestStamp({ rows, opened }: FloorSearch, since: string, { last }: Reach): Promise<string> {
  const column = opened.cursor[0] as SourceColumn;
  // A column may keep only whole seconds, and so stamp a row a little before its transaction began.
  const began = since.replace(/\.\d+/, '');
  if (column.time === 'zoned') return began;
  // The writer's zone is unknown, but its clock has passed the largest value, and ran for as long as ours did.
  const anywhere = timeAs(shiftTime(began, -WESTMOST_MS), column.time ?? 'wall', 'UTC');
  if (column.time === 'day') return anywhere;
  const age = Date.parse(await rows.now()) - Date.parse(began) + 1_000;
  const byAge = shiftTime(last[0] ?? '', -age - repeatedHour(column, last));
  return compareValues('date-time', byAge, anywhere) > 0 ? byAge : anywhere;
}

/** With `[updated_at, id]`, a row with a smaller id can still be updated within the instant of the last row. */
async function lastInstant({ rows, opened }: FloorSearch, top: Tuple): Promise<string | undefined> {
  const [first, second] = opened.cursor;
  if (second === undefined || first?.kind !== 'date-time' || first.time === 'day') return undefined;
  const instant: Bound = { op: '>=', values: top.slice(0, 1) };
  return (await hasMoreThan(rows, MOST_IN_AN_INSTANT, instant, top)) ? undefined : top[0];
}

async function hasMoreThan(rows: RowSource, count: number, floor: Bound | null, top: Tuple): Promise<boolean> {
  return (await rows.nth(edgeBounds({ floor }, top), count)) !== undefined;
}

/** Those of the transactions that are still open after the pauses. */
async function outlasting({ rows, clock }: FloorSearch, transactions: string[], pauses: number[]): Promise<string[]> {
  let open = transactions;
  for (const pause of pauses) {
    if (open.length === 0) break;
    await clock.sleep(pause);
    const still = (await rows.openTransactions())?.writers ?? open;
    open = open.filter((id) => still.includes(id));
  }
  return open;
}
