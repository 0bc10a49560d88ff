import { addDays } from '../base/time-text.ts';
import type { Days } from './position.ts';

/** The days that a dated input reads on `date`: those left from before, and any in between. */
export function daysToRead(left: Days | undefined, date: string): Days {
  if (left === undefined) return { from: date, to: date };
  return { from: left.from < date ? left.from : date, to: left.to > date ? left.to : date };
}

export function eachDay({ from, to }: Days): string[] {
  const days: string[] = [];
  for (let day = from; day <= to; day = addDays(day, 1)) days.push(day);
  return days;
}

/** What is left after a complete read. Without a better guide, the day before stays open for stragglers. */
export function daysLeft(read: Days, firstOpen: string = addDays(read.to, -1)): Days {
  const [, from = read.from] = [read.from, firstOpen, read.to].sort();
  return { from, to: read.to };
}
