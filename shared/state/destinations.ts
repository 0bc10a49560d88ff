import { canonical, type Instant, type Scope, type Values } from '../base/scope.ts';
import { scopeKey } from './keys.ts';
import type { State } from './state.ts';
import { createItem, getItem, keyHash, updateItem } from './stored.ts';
import type { ItemKey } from './stores/item-store.ts';

// What the state remembers about destinations. Every item only moves forward, so a late worker can't undo one.

/** A person's Set, Reset or import. With no `values`, it covers every value. */
export interface Decision {
  input: string;
  values?: Values;
}

interface Timed {
  at: Instant;
}

const seriesKey = (series: string): ItemKey => ({ partition: 'series', sort: series });

function keyOf(scope: Scope, kind: 'decided' | 'table' | 'share' | 'retired' | 'taken', name: string): ItemKey {
  return { partition: `destinations/${scopeKey(scope)}`, sort: `${kind}/${keyHash(name)}` };
}

function decisionKey(scope: Scope, decision?: Decision): ItemKey {
  return keyOf(scope, 'decided', JSON.stringify([decision?.input, decision?.values && canonical(decision.values)]));
}

async function putLatest<T extends Timed>(state: State, key: ItemKey, value: T): Promise<void> {
  await updateItem<T>(state, key, (known) => (known !== undefined && known.at > value.at ? undefined : value));
}

/** The last number that this state has handed out in a series of marks. 0 if the series isn't its own. */
export async function lastInSeries(state: State, series: string): Promise<number> {
  return (await getItem<number>(state, seriesKey(series))) ?? 0;
}

export function nextInSeries(state: State, series: string): Promise<number> {
  return updateItem<number, number>(state, seriesKey(series), (last = 0) => last + 1);
}

export async function noteDecisions(state: State, scope: Scope, decisions: Decision[], at: Instant): Promise<void> {
  for (const decision of [undefined, ...decisions]) await putLatest(state, decisionKey(scope, decision), { at });
}

/** When a person last made one of these decisions, or with none given, any at all. Empty if never. */
export async function decidedAt(state: State, scope: Scope, decisions?: Decision[]): Promise<Instant> {
  const found = await Promise.all(
    (decisions ?? [undefined]).map((decision) => getItem<Timed>(state, decisionKey(scope, decision))),
  );
  return found.reduce((latest, one) => (one !== undefined && one.at > latest ? one.at : latest), '');
}

/** The table that a place was last delivered to. A dated place has another each day. */
export interface DeliveredTable extends Timed {
  location: string;
}

export function noteTable(state: State, scope: Scope, place: string, table: DeliveredTable): Promise<void> {
  return putLatest(state, keyOf(scope, 'table', place), table);
}

export function lastTable(state: State, scope: Scope, place: string): Promise<DeliveredTable | undefined> {
  return getItem<DeliveredTable>(state, keyOf(scope, 'table', place));
}

/** The same for one input and set of values. */
export interface DeliveredShare extends DeliveredTable {
  /** By when the rows were in the table. */
  doneAt: Instant;
}

export function noteShare(state: State, scope: Scope, share: string, table: DeliveredShare): Promise<void> {
  return putLatest(state, keyOf(scope, 'share', share), table);
}

export function lastShare(state: State, scope: Scope, share: string): Promise<DeliveredShare | undefined> {
  return getItem<DeliveredShare>(state, keyOf(scope, 'share', share));
}

/** For a table that keeps only its latest receipts. */
export async function noteTaken(state: State, scope: Scope, place: string, batch: string): Promise<void> {
  await createItem(state, keyOf(scope, 'taken', place + batch), true);
}

export async function wasTaken(state: State, scope: Scope, place: string, batch: string): Promise<boolean> {
  return (await getItem(state, keyOf(scope, 'taken', place + batch))) !== undefined;
}

const absenceKey = (place: string): ItemKey => ({ partition: 'absent-tables', sort: keyHash(place) });

/** Says that a run of any pipeline is about to make the table, which lacks whatever was delivered before `at`. */
export function noteAbsence(state: State, place: string, table: DeliveredTable): Promise<void> {
  return putLatest(state, absenceKey(place), table);
}

export function lastAbsence(state: State, place: string): Promise<DeliveredTable | undefined> {
  return getItem<DeliveredTable>(state, absenceKey(place));
}

/** Says that the files of the batches before this turn of a head have no business at a place any more. */
export async function retireFiles(state: State, scope: Scope, place: string, turn: number): Promise<void> {
  await updateItem<number>(state, keyOf(scope, 'retired', place), (known = 0) => Math.max(known, turn));
}

export async function areRetired(state: State, scope: Scope, place: string, turn: number): Promise<boolean> {
  return turn < ((await getItem<number>(state, keyOf(scope, 'retired', place))) ?? 0);
}
