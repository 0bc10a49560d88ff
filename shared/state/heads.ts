import type { Scope, Values } from '../base/scope.ts';
import { currentSplit, emptyGate, type Gate, type Shape } from '../bookmarks/gate.ts';
import { emptyHead, type Head, type HeadIdentity } from '../bookmarks/head.ts';
import { type Found, findBookmark, lineage } from '../bookmarks/inheritance.ts';
import { headKey, scopeKey } from './keys.ts';
import type { State } from './state.ts';
import { getItem, listItems, updateItem } from './stored.ts';
import type { ItemKey } from './stores/item-store.ts';

const headsOf = (scope: Scope): string => `heads/${scopeKey(scope)}`;
const gateOf = (scope: Scope): ItemKey => ({ partition: `gate/${scopeKey(scope)}`, sort: 'gate' });

export function getGate(state: State, scope: Scope): Promise<Gate | undefined> {
  return getItem<Gate>(state, gateOf(scope));
}

/** Changes the gate, first creating it from `shape` if there is none. */
export function openGate(state: State, scope: Scope, shape: Shape, change = (gate: Gate): Gate => gate): Promise<Gate> {
  return updateItem<Gate, Gate>(state, gateOf(scope), (gate) => change(gate ?? emptyGate(shape)));
}

export function updateGate(
  state: State,
  scope: Scope,
  change: (gate: Gate) => Gate | undefined,
): Promise<Gate | undefined> {
  return updateItem<Gate>(state, gateOf(scope), (gate) => gate && change(gate));
}

export function getHead(state: State, scope: Scope, key: string): Promise<Head | undefined> {
  return getItem<Head>(state, { partition: headsOf(scope), sort: key });
}

export function openHead(
  state: State,
  scope: Scope,
  identity: HeadIdentity,
  change: (head: Head) => Head,
): Promise<Head> {
  const { split, values, backfill } = identity;
  const key = { partition: headsOf(scope), sort: headKey(identity) };
  return updateItem<Head, Head>(state, key, (head) => change(head ?? emptyHead({ split, values, backfill })));
}

export function updateHead(
  state: State,
  scope: Scope,
  key: string,
  change: (head: Head) => Head | undefined,
): Promise<Head | undefined> {
  return updateItem<Head>(state, { partition: headsOf(scope), sort: key }, (head) => head && change(head));
}

/** Every head of every split, and those of backfills. */
export async function listHeads(state: State, scope: Scope): Promise<Head[]> {
  const heads: Head[] = [];
  for await (const { value } of listItems<Head>(state, headsOf(scope))) heads.push(value);
  return heads;
}

/** Finds a value's bookmarks by input id. Ancestors are read only if `own` lacks one of `ids`. */
export async function bookmarkFinder(
  state: State,
  scope: Scope,
  gate: Gate,
  own: Head,
  ids: string[],
): Promise<(inputId: string) => Found> {
  const complete = ids.every((id) => own.slots[id]?.generation === gate.inputs[id]?.generation);
  const ancestors = complete ? [] : lineage(gate, own.values).filter(({ split }) => split !== currentSplit(gate));
  const found = await Promise.all(ancestors.map((ancestor) => getHead(state, scope, headKey(ancestor))));
  const heads = [own, ...found.filter((head) => head !== undefined)];
  return (inputId) => findBookmark(gate, inputId, own.values, heads);
}

/** As `bookmarkFinder`, but for any values, among heads that are already loaded. */
export function finderAmong(gate: Gate, heads: Head[]): (inputId: string, values: Values) => Found {
  const byKey = new Map(heads.map((head) => [headKey(head), head]));
  return (inputId, values) => {
    const related = lineage(gate, values).flatMap((identity) => byKey.get(headKey(identity)) ?? []);
    return findBookmark(gate, inputId, values, related);
  };
}
