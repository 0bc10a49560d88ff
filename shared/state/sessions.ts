import { canonical, type Instant, type Scope, type Values } from '../base/scope.ts';
import { scopeKey } from './keys.ts';
import type { State } from './state.ts';
import { getItem, keyHash, listItems, updateItem } from './stored.ts';
import type { ItemKey } from './stores/item-store.ts';

/** One tick of a schedule, for one set of values. */
export interface SessionRecord {
  time: Instant;
  parameters: Values;
  status: 'succeeded' | 'failed' | 'running';
  run: string;
  /** The batch that it delivered last, whose files a repeat replaces. */
  batch?: { object: string; at: Instant };
}

const partitionOf = (scope: Scope): string => `sessions/${scopeKey(scope)}`;

function keyOf(scope: Scope, time: Instant, parameters: Values): ItemKey {
  return { partition: partitionOf(scope), sort: `${time}/${keyHash(canonical(parameters))}` };
}

export function getSession(
  state: State,
  scope: Scope,
  time: Instant,
  parameters: Values,
): Promise<SessionRecord | undefined> {
  return getItem<SessionRecord>(state, keyOf(scope, time, parameters));
}

/** A session that has succeeded stays so, and only a later batch replaces its record. */
export async function noteSession(state: State, scope: Scope, session: SessionRecord): Promise<void> {
  await updateItem<SessionRecord>(state, keyOf(scope, session.time, session.parameters), (known) =>
    known?.status !== 'succeeded' || (session.batch?.at ?? '') > (known.batch?.at ?? '') ? session : undefined,
  );
}

export async function* listSessions(
  state: State,
  scope: Scope,
  options: { after?: string; descending?: boolean; limit?: number },
): AsyncGenerator<SessionRecord, undefined> {
  for await (const { value } of listItems<SessionRecord>(state, partitionOf(scope), options)) yield value;
}
