import { addDays } from '../../base/time-text.ts';
import { daysLeft, eachDay } from '../../bookmarks/days.ts';
import type { Days, FilesPosition, LookBack, SourceNote } from '../../bookmarks/position.ts';
import { pathMatcher } from '../../project/file-match.ts';
import { Ledger } from '../../state/ledger/ledger.ts';
import { wasEdited } from '../source-note.ts';
import type { FilesContext } from './files-work.ts';
import { daysOfValue, valueKey, withValueDays } from './value-days.ts';

const DAYS_BACK = 31;
const MOST_NAMED_DAYS = 200;

interface DaysListed {
  days: Days;
  source: SourceNote;
  dropped?: string[];
}

/** Which days before `days` may hold files that are late, or whose value hasn't been run since. */
export async function lookBackFrom(
  context: FilesContext,
  before: FilesPosition | undefined,
  listing: DaysListed,
): Promise<LookBack> {
  const late = await lateDays(context, before, listing);
  const key = valueKey(context);
  if (key === undefined) return late;
  const values = before?.lookBack?.values;
  const { from: left = late.since, listedOn } = daysOfValue(context, values) ?? {};
  // Another value's run may close `days` and clear `named` before this one has read them all.
  const [from = left] = [left, listing.days.from, ...(late.named ?? [])].sort();
  return { since: late.since, listedOn, values: withValueDays(values, { key, from, listedOn }) };
}

/** Which days before `days` may hold late files, including the days of the `dropped` paths. */
async function lateDays(
  context: FilesContext,
  before: FilesPosition | undefined,
  { days, source, dropped = [] }: DaysListed,
): Promise<LookBack> {
  // The earlier days of another folder were never this bookmark's.
  if (before?.days === undefined || wasEdited(before.source, source)) return { since: days.from };
  const kept = before.lookBack ?? { since: (await firstDayIn(context, before)) ?? days.from };
  const [since = days.from] = [kept.since, days.from].sort();
  const droppedDays = dropped.length === 0 ? [] : dropped.map(dayReader(context));
  const named = [...new Set([...(kept.named ?? []), ...droppedDays])]
    .filter((day): day is string => day !== undefined && day >= since && day < days.from)
    .slice(-MOST_NAMED_DAYS);
  return { since, listedOn: kept.listedOn, named: named.length > 0 ? named : undefined };
}

/**
 * The days before `days` that a listing takes in: those that drops named, those that only other values have listed,
 * and once a day the last month's.
 */
export function earlierDays(context: FilesContext, lookBack: LookBack, days: Days): string[] {
  const { since, listedOn, named = [], values } = lookBack;
  const daysFrom = (from: string): string[] => eachDay({ from, to: addDays(days.from, -1) });
  const [, from = since] = [since, addDays(days.to, -DAYS_BACK)].sort();
  const recent = listedOn === today(context) ? [] : daysFrom(from);
  return [...new Set([...named, ...daysFrom(daysOfValue(context, values)?.from ?? days.from), ...recent])];
}

/** The look-back after a listing of `days` whose files were all read. */
export function lookedBack(context: FilesContext, { since, values }: LookBack, days: Days): LookBack {
  const [key, listedOn] = [valueKey(context), today(context)];
  if (key === undefined) return { since, listedOn };
  return { since, listedOn, values: withValueDays(values, { key, from: daysLeft(days).from, listedOn }) };
}

/** The look-back of a start from now, which has listed `days`. */
export function lookBackFromNow(context: FilesContext, { from }: Days): LookBack {
  const key = valueKey(context);
  return { since: from, values: key === undefined ? undefined : [{ key, from }] };
}

/** A start from now skips one value's files. The others keep the days that they have yet to list. */
export function lookBackOnceSet(set: LookBack | undefined, before: LookBack | undefined): LookBack | undefined {
  return set?.values === undefined ? set : { ...set, values: set.values.reduce(withValueDays, before?.values ?? []) };
}

/** A run may be given any date, so the clock counts too. */
function today({ date, clock }: FilesContext): string {
  return `${date} ${clock.now().slice(0, 10)}`;
}

export function dayReader({ pipeline, input, variables }: FilesContext): (path: string) => string | undefined {
  const { date: _, ...fixed } = variables;
  const match = pathMatcher(pipeline, input, fixed);
  return (path) => match(path)?.date;
}

/** For a position that doesn't say when it began: the first day with a file, or that of the last start from now. */
async function firstDayIn(context: FilesContext, { segments }: FilesPosition): Promise<string | undefined> {
  const dayOf = dayReader(context);
  const firstDays = new Map<string, string>();
  for await (const versions of new Ledger(context, segments).paths()) {
    const day = dayOf(versions[0]?.path ?? '');
    if (day === undefined) continue;
    for (const start of ['', ...versions.filter(({ skipped }) => skipped).map(({ run }) => run)]) {
      if (day <= (firstDays.get(start) ?? day)) firstDays.set(start, day);
    }
  }
  return [...firstDays.values()].sort().at(-1);
}
