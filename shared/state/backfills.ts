import type { Message } from '../base/messages.ts';
import type { Instant, Scope, Values } from '../base/scope.ts';
import type { State } from './state.ts';
import { getItem, listItems, updateItem } from './stored.ts';
import type { ItemKey } from './stores/item-store.ts';

export interface BackfillRecord extends Scope {
  id: string;
  pipeline: string;
  /** With an input, the bounds are values of its bookmark column. Without, they are times. */
  input?: string;
  from: string;
  to: string;
  parameters: Values;
  startedBy: string;
  status: 'running' | 'succeeded' | 'failed' | 'stopped';
  /** It failed because the request or the project is wrong, so repeating it won't help. */
  refused?: true;
  /** The current run, and its session. */
  run: string;
  session?: Instant;
  /** The last run that `done` and `rows` include. */
  counted?: string;
  done: number;
  total?: number;
  rows: number;
  messages: Message[];
}

const keyOf = (id: string): ItemKey => ({ partition: 'backfills', sort: id });

export function getBackfill(state: State, id: string): Promise<BackfillRecord | undefined> {
  return getItem<BackfillRecord>(state, keyOf(id));
}

export function updateBackfill(
  state: State,
  id: string,
  change: (backfill: BackfillRecord | undefined) => BackfillRecord | undefined,
): Promise<BackfillRecord | undefined> {
  return updateItem<BackfillRecord>(state, keyOf(id), change);
}

/** Newest first. */
export async function* listBackfills(state: State): AsyncIterable<BackfillRecord> {
  for await (const { value } of listItems<BackfillRecord>(state, keyOf('').partition, { descending: true }))
    yield value;
}
