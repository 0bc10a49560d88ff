const FILES_AT_ONCE = 8;
/** On this machine's disk a group shares its flushes, and needs no connections. */
export const LOCAL_FILES_AT_ONCE = 32;

/**
 * Works through `items` from the index `from`, a few at a time, and gives the index that it reached. It stops early
 * only after some progress. When it throws, no work is still under way.
 */
export async function inGroups<T>(
  items: T[],
  work: (item: T) => Promise<void>,
  { from = 0, stop = (): boolean => false, atOnce = FILES_AT_ONCE } = {},
): Promise<number> {
  let next = from;
  while (next < items.length && (next === from || !stop())) {
    const group = items.slice(next, next + atOnce);
    for (const result of await Promise.allSettled(group.map((item) => work(item)))) {
      if (result.status === 'rejected') throw result.reason;
    }
    next += group.length;
  }
  return next;
}
