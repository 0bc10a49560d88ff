import { Refused } from '../../../base/errors.ts';
import { info, type Message } from '../../../base/messages.ts';
import { later } from '../../../base/scope.ts';
import { shiftTime } from '../../../base/time-text.ts';
import { sameBound } from '../../../bookmarks/floor.ts';
import type { Bound, Overlap, RowsPosition, Tuple } from '../../../bookmarks/position.ts';
import type { BlindSpot, RowSource, SourceColumn } from '../../../connectors/databases/database.ts';
import type { RowsBookmark } from '../../../project/model.ts';
import { REUSED_IDS } from '../plan/reused-ids.ts';
import type { FloorSearch, Reach } from './find-floor.ts';

const MINUTE = 60_000;
const OVERLAP_MS = 15 * MINUTE;
/** Positions that are closer in time than this are remembered as one. */
const STEP_MS = 3 * MINUTE;
/** With no recent run to go by, this many of the last rows count as recent. A date-time's values tell more, so it needs fewer. */
const NEWEST_ROWS = { dateTime: 1_000, other: 100_000 };
/** A quiet source's last minutes are checked at every run, unless they hold more rows than this. */
const MOST_WHEN_QUIET = 10_000;
/** A value this far behind now is old, whatever its time zone. */
const LONG_AGO_MS = 27 * 60 * MINUTE;

/** Why Dogear keeps an overlap by itself, if it does. Throws where no overlap would do. */
export async function reasonForOverlap(rows: RowSource, bookmark: RowsBookmark): Promise<BlindSpot | undefined> {
  if (bookmark.lookback !== undefined || bookmark.openTransactions === 'ignore') return undefined;
  const spot = await rows.blindSpot();
  if (spot?.unbounded !== true) return spot;
  throw new Refused('LATE_COMMITS_UNSEEN', `Rows could be lost, because ${spot.reason}`, {
    hint: `${spot.hint ?? ''} Or give the bookmark a "lookback" that covers them, or accept the loss with "openTransactions: ignore".`.trim(),
  });
}

export function overlapNote({ reason, hint = '' }: BlindSpot): Message {
  const text = `Late commits can't all be seen, because ${reason}. So each run also checks at least the last 15 minutes for rows that it hasn't delivered`;
  return info('AUTOMATIC_OVERLAP', text, { hint: `${hint} Set "lookback" for another length.`.trim() });
}

/** How far the floor may rise, and values of the first column that it must not pass. */
interface Trailing {
  overlap: Omit<Overlap, 'tracked'>;
  limits: string[];
}

/** Undefined where no overlap is kept. */
export async function nextOverlap(
  search: FloorSearch,
  before: RowsPosition,
  reach: Reach,
): Promise<Trailing | undefined> {
  if (!search.opened.reusesIds) return search.overlaps ? trail(search, before, reach) : undefined;
  const { floor = before.floor } = before.overlap ?? {};
  const newest = reach.top === before.top ? undefined : await newestRows(search.rows, floor, reach, REUSED_IDS);
  return { overlap: { floor: newest === undefined ? floor : { op: '>=', values: newest }, steps: [] }, limits: [] };
}

/** The position as it stood 15 minutes ago, and for a date-time column no later than 15 minutes before its last value. */
async function trail(search: FloorSearch, before: RowsPosition, reach: Reach): Promise<Trailing> {
  const { rows, opened, clock } = search;
  const column = opened.cursor[0] as SourceColumn;
  const at = (values: Tuple): Bound => ({ op: opened.neverTies ? '>' : '>=', values });
  const length = OVERLAP_MS + repeatedHour(column, reach.last);
  const { floor = before.floor, steps = [] } = before.overlap ?? {};
  const young = steps.filter((step) => step.at > later(reach.began, -length));
  const aged = steps[steps.length - young.length - 1];
  const moved = reach.top !== before.top;

  let safe = aged === undefined ? floor : at(aged.top);
  const hasTimeOfDay = column.kind === 'date-time' && column.time !== 'day';
  if (moved && young.length === 0) {
    const count = hasTimeOfDay ? NEWEST_ROWS.dateTime : NEWEST_ROWS.other;
    const newest = await newestRows(rows, safe, reach, count);
    if (newest !== undefined) safe = { op: '>=', values: newest };
  }
  // A run that stops short of the last row is catching up, so its position says nothing of the present.
  const step = moved && reach.top === reach.last ? { at: clock.now(), top: reach.top } : undefined;
  const overlap = { floor: safe, steps: step === undefined ? young : withStep(young, step) };
  if (!hasTimeOfDay) return { overlap, limits: [] };

  const limit = shiftTime(reach.last[0] ?? '', -length);
  const quiet = (!moved && young.length === 0) || limit < later(reach.began, -LONG_AGO_MS);
  const span: Bound[] = [
    { op: '>=', values: [limit] },
    { op: '<=', values: reach.last },
  ];
  const mayRise = safe !== null && !sameBound(safe, before.floor);
  const tooMany = quiet && mayRise && (await rows.nth(span, MOST_WHEN_QUIET)) !== undefined;
  return { overlap, limits: tooMany ? [] : [limit] };
}

/** Where the last `count` rows of the source begin, or the top if that is lower. Undefined if that is below `from`. */
async function newestRows(
  rows: RowSource,
  from: Bound | null,
  { top, last }: Reach,
  count: number,
): Promise<Tuple | undefined> {
  const upToLast: Bound = { op: '<=', values: last };
  if (top !== last && (await rows.nth([{ op: '>', values: top }, upToLast], count - 1)) !== undefined) return top;
  return rows.nthLast(from === null ? [upToLast] : [from, upToLast], count);
}

function withStep(steps: Overlap['steps'], step: Overlap['steps'][number]): Overlap['steps'] {
  const slot = (at: string): number => Math.floor(Date.parse(at) / STEP_MS);
  return [...steps.filter(({ at }) => slot(at) !== slot(step.at)), step];
}

/** Wall clocks may be put back an hour, and that is always done at night. Their zone needn't be known. */
export function repeatedHour({ time }: SourceColumn, [value = '']: Tuple): number {
  return time === 'wall' && /^\S{10}[T ](2[23]|0[0-3])/.test(value) ? 60 * MINUTE : 0;
}
