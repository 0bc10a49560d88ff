import { objectMissing } from '../../shared/state/stores/object-store.ts';

/** The item store. The auditor sees every write as it takes effect. */
export class Items {
  #partitions = new Map();
  #world;

  constructor(world) {
    this.#world = world;
  }

  /** The items of every partition whose name starts with `prefix`. */
  under(prefix) {
    return [...this.#partitions].flatMap(([name, items]) => (name.startsWith(prefix) ? [...items.values()] : []));
  }

  valuesUnder(prefix) {
    return this.under(prefix).map(({ body }) => JSON.parse(body).value);
  }

  openFor(worker) {
    return {
      get: ({ partition, sort }) => worker.read(() => this.#partitions.get(partition)?.get(sort)),
      list: (partition, options) => worker.read(() => this.#list(partition, options)),
      put: (key, item, expected) => worker.write(() => this.#put(worker, key, item, expected)),
      delete: ({ partition, sort }) => worker.write(() => this.#delete(partition, sort)),
    };
  }

  #list(partition, { prefix = '', after, descending = false, limit }) {
    const isPast = (sort) => after === undefined || (descending ? sort < after : sort > after);
    const items = [...(this.#partitions.get(partition)?.values() ?? [])]
      .filter(({ sort }) => sort.startsWith(prefix) && isPast(sort))
      .sort((a, b) => (a.sort < b.sort ? -1 : 1));
    return (descending ? items.reverse() : items).slice(0, limit);
  }

  #put(worker, { partition, sort }, { revision, body }, expected) {
    const items = this.#partitions.get(partition) ?? new Map();
    if (items.get(sort)?.revision !== expected) return false;
    this.#partitions.set(partition, items.set(sort, { sort, revision, body }));
    this.#world.auditor.itemWritten(worker, partition, sort, body);
    return true;
  }

  #delete(partition, sort) {
    if (this.#partitions.get(partition)?.delete(sort)) this.#world.auditor.itemDeleted(partition, sort);
  }
}

/** The object store. */
export class Objects {
  written = 0;
  #objects = new Map();
  #world;

  constructor(world) {
    this.#world = world;
  }

  keysUnder(prefix) {
    return [...this.#objects.keys()].filter((key) => key.startsWith(prefix));
  }

  has(key) {
    return this.#objects.has(key);
  }

  bytes(key) {
    if (!this.has(key)) throw objectMissing(key);
    return this.#objects.get(key).bytes;
  }

  openFor(worker) {
    const get = (key, range) => worker.read(() => this.bytes(key).subarray(range?.start, range?.end));
    const entries = (prefix) => this.keysUnder(prefix).map((key) => this.#objects.get(key).entry);
    return {
      put: (key, bytes) => worker.write(() => this.#put(key, Buffer.from(bytes))),
      get,
      upload: (key, size) => ({ size, open: async () => [await get(key)] }),
      locate: (key) => key,
      async *list(prefix) {
        yield* await worker.read(() => entries(prefix));
      },
      delete: (keys) => worker.write(() => this.#delete(keys)),
    };
  }

  #put(key, bytes) {
    this.written++;
    this.#objects.set(key, { bytes, entry: { key, size: bytes.length, modifiedAt: this.#world.scheduler.instant() } });
  }

  #delete(keys) {
    this.#world.auditor.objectsDeleting(keys.filter((key) => this.has(key)));
    for (const key of keys) this.#objects.delete(key);
  }
}
