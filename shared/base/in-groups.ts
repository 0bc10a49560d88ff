const FILES_AT_ONCE = 8;

/**
 * Works through `items` from the index `from`, a few at a time, and gives the index that it reached. It stops early
 * only after some progress. When it throws, no work is still under way.
 */
export async function inGroups<T>(
  items: T[],
  work: (item: T) => Promise<void>,
  { from = 0, stop = (): boolean => false } = {},
): Promise<number> {
  let next = from;
  while (next < items.length && (next === from || !stop())) {
    const group = items.slice(next, next + FILES_AT_ONCE);
    for (const result of await Promise.allSettled(group.map((item) => work(item)))) {
      if (result.status === 'rejected') throw result.reason;
    }
    next += group.length;
  }
  return next;
}
