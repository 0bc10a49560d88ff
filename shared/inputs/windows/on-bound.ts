import type { Instant } from '../../base/scope.ts';

const TIME_WITH_OFFSET = /\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?[+-]\d\d:?\d\d/g;
/** A shorter text, such as an hour, could stand in a record by chance. */
const SHORTEST_MARK = 7;

/**
 * Tells whether a record names the second at which its window ends, or holds that bound as it was `sent`. An API that
 * includes both bounds gives such a record in the next window too. Two equal totals that name no time are not repeats.
 */
export function onBound(end: Instant, sent: string[]): (record: string) => boolean {
  const second = secondOf(end);
  const utc = end.slice(0, 19);
  const asSent = new Set(sent).size === 1 ? sent.filter((text) => text.length >= SHORTEST_MARK) : [];
  const marks = [utc, utc.replace('T', ' '), String(second), ...asSent];
  return (record) =>
    marks.some((mark) => record.includes(mark)) ||
    (record.match(TIME_WITH_OFFSET) ?? []).some((time) => secondOf(time) === second);
}

function secondOf(time: string): number {
  return Math.floor(Date.parse(time) / 1000);
}
