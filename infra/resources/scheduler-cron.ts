import { CronPattern } from 'croner';
import { Refused } from '../../shared/base/errors.ts';

/** The bits with which croner marks a weekday's first to fifth and last time in a month. */
const OCCURRENCES = ['#1', '#2', '#3', '#4', '#5', 'L'];
const EVERY_WEEK = 63;

/** A cron field that lists the set flags, numbered from `first`, with neighbours joined into ranges. */
function field(flags: boolean[], first: number): string {
  if (flags.every(Boolean)) return '*';
  const ranges = flags.flatMap((flag, start) => {
    if (!flag || flags[start - 1]) return [];
    const end = [...flags, false].indexOf(false, start) - 1;
    return [end === start ? `${start + first}` : `${start + first}-${end + first}`];
  });
  return ranges.join(',');
}

const isSet = (flags: number[]): boolean[] => flags.map(Boolean);

function daysOfMonth(pattern: CronPattern): string[] {
  const nearest = pattern.nearestWeekdays.flatMap((flag, day) => (flag ? [`${day + 1}W`] : []));
  return [field(isSet(pattern.day), 1), pattern.lastDayOfMonth ? 'L' : '', ...nearest].filter(Boolean);
}

/** Scheduler counts weekdays from Sunday as 1. */
function daysOfWeek(pattern: CronPattern): string[] {
  const weekly = pattern.dayOfWeek.map((bits) => bits === EVERY_WEEK);
  const monthly = pattern.dayOfWeek.flatMap((bits, day) =>
    OCCURRENCES.filter((_, bit) => bits !== EVERY_WEEK && bits & (1 << bit)).map((suffix) => `${day + 1}${suffix}`),
  );
  return [field(weekly, 1), ...monthly].filter(Boolean);
}

function unsupported(pattern: CronPattern): string | undefined {
  if (field(isSet(pattern.second), 0) !== '0') return 'it has no seconds';
  if (!pattern.starYear) return 'Dogear gives it no year';
  if (pattern.lastWeekday) return 'it has no "LW"';
  return pattern.useAndLogic ? "it can't require both a day of the month and a weekday" : undefined;
}

/**
 * The EventBridge Scheduler expressions that together fire when a Unix cron pattern does. Each takes one rule for the
 * day, so a pattern with both a day of the month and a weekday needs two. A tick that both fire starts one run.
 */
export function schedulerCron(cron: string): string[] {
  const pattern = new CronPattern(cron);
  const reason = unsupported(pattern);
  if (reason !== undefined) {
    throw new Refused('BAD_SCHEDULE', `EventBridge Scheduler can't follow the schedule "${cron}": ${reason}`, {
      hint: 'Use five plain fields: minute, hour, day of the month, month and weekday.',
    });
  }
  const time = `${field(isSet(pattern.minute), 0)} ${field(isSet(pattern.hour), 0)}`;
  const month = field(isSet(pattern.month), 1);
  const byDay = pattern.starDOM && !pattern.starDOW ? [] : daysOfMonth(pattern);
  const byWeekday = pattern.starDOW ? [] : daysOfWeek(pattern);
  return [
    ...byDay.map((day) => `cron(${time} ${day} ${month} ? *)`),
    ...byWeekday.map((weekday) => `cron(${time} ? ${month} ${weekday} *)`),
  ];
}
