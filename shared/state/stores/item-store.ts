export interface ItemKey {
  partition: string;
  /** Printable ASCII, so that every store sorts it alike. */
  sort: string;
}

export interface RawItem {
  sort: string;
  revision: string;
  body: string;
}

export interface ListOptions {
  prefix?: string;
  /** Start just past this sort key, in the direction of the listing. */
  after?: string;
  descending?: boolean;
  limit: number;
}

/** Small, mutable items. Reads are consistent, and there are no transactions across items. */
export interface ItemStore {
  get(key: ItemKey): Promise<RawItem | undefined>;
  /** Fewer than `limit` items means that there are no more. */
  list(partition: string, options: ListOptions): Promise<RawItem[]>;
  /**
   * Writes only if the item's revision is `expected`, or with undefined, if there is no item.
   * The caller picks a `revision` that never repeats, so a repeat of a write that took effect also says true.
   */
  put(key: ItemKey, item: { revision: string; body: string }, expected: string | undefined): Promise<boolean>;
  /** Heads and gates are never deleted. */
  delete(key: ItemKey): Promise<void>;
}
