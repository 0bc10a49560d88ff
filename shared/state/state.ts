import type { Surroundings } from '../base/surroundings.ts';
import type { ItemStore } from './stores/item-store.ts';
import type { ObjectStore } from './stores/object-store.ts';

export interface State extends Surroundings {
  items: ItemStore;
  objects: ObjectStore;
}
