import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { Refused, Transient } from '../base/errors.ts';
import type { State } from './state.ts';
import type { ItemKey, ListOptions } from './stores/item-store.ts';
import type { ObjectEntry } from './stores/object-store.ts';

/** The version of every item and object that this release writes. */
export const FORMAT = 1;

const PAGE = 200;
const MOST_ATTEMPTS = 60;

export function checkFormat(format: unknown): void {
  if (format === FORMAT) return;
  throw new Refused('STATE_TOO_NEW', `The stored state has format ${format}, and this release reads ${FORMAT}`, {
    hint: 'Upgrade Dogear to the release that wrote it. Nothing was changed.',
  });
}

const FORMAT_KEY: ItemKey = { partition: 'format', sort: 'format' };

/** A release that writes a newer format rewrites this item first, so that older ones stop before they write. */
export async function requireKnownFormat(state: State): Promise<void> {
  await getItem(state, FORMAT_KEY);
}

export async function markFormat(state: State): Promise<void> {
  await createItem(state, FORMAT_KEY, {});
}

export function encode(value: unknown): string {
  return JSON.stringify({ format: FORMAT, value });
}

/** Equality as it will be after storing, which drops the fields that are undefined. */
export function sameWhenStored(a: unknown, b: unknown): boolean {
  return isDeepStrictEqual(decode(encode(a)), decode(encode(b)));
}

export function decode<T>(body: string): T {
  const { format, value } = JSON.parse(body) as { format: unknown; value: T };
  checkFormat(format);
  return value;
}

/** A short hash, so that any text can be part of a key. */
export function keyHash(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 32);
}

export async function getItem<T>(state: State, key: ItemKey): Promise<T | undefined> {
  const item = await state.items.get(key);
  return item && decode<T>(item.body);
}

export async function* listItems<T>(
  state: State,
  partition: string,
  options: Partial<ListOptions> = {},
): AsyncGenerator<{ sort: string; value: T }, undefined> {
  const limit = options.limit ?? PAGE;
  for (let after = options.after; ; ) {
    const page = await state.items.list(partition, { ...options, after, limit });
    for (const { sort, body } of page) yield { sort, value: decode<T>(body) };
    if (page.length < limit) return;
    after = page.at(-1)?.sort;
  }
}

/**
 * Writes what `change` makes of the item, reading again whenever someone else wrote first, and returns the item as
 * it then stands. Returning undefined or the same value writes nothing. `change` must cope with finding its own
 * earlier effect, because the reply to a write can be lost.
 */
export async function updateItem<T, Next extends T | undefined = T | undefined>(
  state: State,
  key: ItemKey,
  change: (current: T | undefined) => Next,
): Promise<T | Next> {
  for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
    const item = await state.items.get(key);
    const current = item && decode<T>(item.body);
    const next = change(current);
    if (next === undefined) return current ?? next;
    const body = encode(next);
    if (body === item?.body) return next;
    const revision = state.randomId();
    if (await state.items.put(key, { revision, body }, item?.revision)) return next;
    if (attempt > 1) await state.clock.sleep(Number.parseInt(revision.slice(-2), 36) % (attempt * 10));
  }
  throw new Transient('STATE_CONTENDED', `Too many writers are competing for the state item ${key.partition}`, {
    hint: 'Try again.',
  });
}

/** Writes the item unless there is one, and returns whichever stands. */
export function createItem<T>(state: State, key: ItemKey, value: T): Promise<T> {
  return updateItem<T, T>(state, key, (current) => current ?? value);
}

export async function putJson(state: State, key: string, value: unknown): Promise<void> {
  await state.objects.put(key, Buffer.from(encode(value)));
}

export async function getJson<T>(state: State, key: string): Promise<T> {
  return decode<T>((await state.objects.get(key)).toString());
}

export async function deleteObjects(
  state: State,
  prefix: string,
  chosen = (_: ObjectEntry): boolean => true,
): Promise<void> {
  const keys: string[] = [];
  for await (const entry of state.objects.list(prefix)) if (chosen(entry)) keys.push(entry.key);
  if (keys.length > 0) await state.objects.delete(keys);
}
