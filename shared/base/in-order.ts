import { awaitedLater } from './awaited-later.ts';

const AT_ONCE = 16;

/**
 * Works on several items at once, and gives the results in the items' order. Beyond the first, items are started
 * only while their weights add up to at most 1.
 */
export async function* inOrder<Item, Result>(
  items: Item[],
  work: (item: Item) => Promise<Result>,
  weigh: (item: Item) => number = () => 0,
): AsyncIterable<Result> {
  const started: { result: Promise<Result>; weight: number }[] = [];
  let load = 0;
  try {
    for (let next = 0; next < items.length || started.length > 0; ) {
      for (; next < items.length && started.length < AT_ONCE; next++) {
        const weight = weigh(items[next] as Item);
        if (started.length > 0 && load + weight > 1) break;
        started.push({ result: awaitedLater(work(items[next] as Item)), weight });
        load += weight;
      }
      const { result, weight } = started.shift() as (typeof started)[number];
      yield await result;
      load -= weight;
    }
  } finally {
    await Promise.allSettled(started.map(({ result }) => result));
  }
}
