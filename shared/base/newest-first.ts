/** Merges lists that each run from their largest key down. */
export async function* newestFirst<T>(
  lists: AsyncGenerator<T, undefined>[],
  keyOf: (item: T) => string,
): AsyncIterable<T> {
  const fronts = await Promise.all(lists.map(async (list) => ({ list, item: (await list.next()).value })));
  const key = (item: T | undefined): string => (item === undefined ? '' : keyOf(item));
  for (;;) {
    const newest = fronts.reduce((a, b) => (key(b.item) > key(a?.item) ? b : a), fronts[0]);
    if (newest?.item === undefined) return;
    yield newest.item;
    newest.item = (await newest.list.next()).value;
  }
}
