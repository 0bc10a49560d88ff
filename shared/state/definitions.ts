import type { Pipeline } from '../project/model.ts';
import type { State } from './state.ts';
import { createItem, getItem, keyHash } from './stored.ts';
import type { ItemKey } from './stores/item-store.ts';

const keyOf = (hash: string): ItemKey => ({ partition: `definition/${hash}`, sort: 'definition' });

/** Keeps a pipeline's definition under a hash of itself, so that a run and its batch outlast a redeploy. */
export async function pinDefinition(state: State, pipeline: Pipeline): Promise<string> {
  const hash = keyHash(JSON.stringify(pipeline));
  await createItem(state, keyOf(hash), pipeline);
  return hash;
}

export async function pinnedDefinition(state: State, hash: string): Promise<Pipeline> {
  return (await getItem<Pipeline>(state, keyOf(hash))) as Pipeline;
}
