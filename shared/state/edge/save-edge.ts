import { isDeepStrictEqual } from 'node:util';
import type { Scope } from '../../base/scope.ts';
import type { EdgeRef, EdgeShape } from '../../bookmarks/position.ts';
import { newMemoryKey } from '../keys.ts';
import type { State } from '../state.ts';
import { addDigests, Bucket, type EdgePieces, EdgeWriter, entriesIn, MARK_PARTS, sameDigest } from './edge.ts';

/** An edge of fewer rows is written whole each time. */
const FEW_ROWS = 2_000;
/** The newest objects are merged while they come to fewer entries than this. */
const SMALL_OBJECT = 16_000;
/** Heads must stay small. */
const MOST_OBJECTS = 200;

interface NewEdge {
  shape: EdgeShape;
  /** What Loads staged. */
  pieces: EdgePieces[];
  old?: EdgeRef;
  /** True if the old edge's rows weren't read again, so the pieces add to it. False if the pieces replace it. */
  carried: boolean;
}

type EdgeObjects = Pick<EdgePieces, 'objects' | 'sizes'>;

/** Stores an edge for good. It shares the old one's objects where it can, so state grows with the rows that are new. */
export async function saveEdge(state: State, scope: Scope, edge: NewEdge): Promise<EdgeRef | undefined> {
  const { shape, pieces, old, carried } = edge;
  const staged = pieces.flatMap(({ objects }) => objects);
  if (carried && staged.length === 0) return old;
  const digest = addDigests([...(carried && old !== undefined ? [old] : []), ...pieces].map((one) => one.digest));
  if (digest.rows === 0) return undefined;
  const store = new EdgeStore(state, scope);
  const base = old?.sizes !== undefined && hasShape(old, shape) ? { ...old, sizes: old.sizes } : undefined;
  if (base !== undefined && !carried && sameDigest(digest, base.digest)) return old;

  const whole = carried ? [...(old?.objects ?? []), ...staged] : staged;
  const stored = base?.sizes.reduce((total, size) => total + size, 0) ?? 0;
  const wasteful = stored > 2 * digest.rows || (base?.objects.length ?? 0) >= MOST_OBJECTS;
  if (base === undefined || digest.rows < FEW_ROWS || wasteful) {
    return { ...shape, ...(carried ? await store.sum(whole, [], digest.rows) : await store.copy(staged)), digest };
  }
  const change = carried ? await store.copy(staged) : await store.sum(staged, base.objects, digest.rows + stored);
  return { ...shape, ...(await store.mergeNewest(joined(base, change))), digest };
}

export function hasShape({ columns, identity }: EdgeRef, shape: EdgeShape): boolean {
  return isDeepStrictEqual({ columns, identity }, shape);
}

function joined(first: EdgeObjects, second: EdgeObjects): EdgeObjects {
  return { objects: [...first.objects, ...second.objects], sizes: [...first.sizes, ...second.sizes] };
}

class EdgeStore {
  readonly #state: State;
  readonly #scope: Scope;

  constructor(state: State, scope: Scope) {
    this.#state = state;
    this.#scope = scope;
  }

  async copy(objects: string[]): Promise<EdgeObjects> {
    const writer = this.#writer();
    for await (const entries of entriesIn(this.#state, objects)) await writer.add(entries);
    return writer.finish();
  }

  /** The entries of `plus`, less those of `minus`. `size` is about how many distinct marks they have. */
  async sum(plus: string[], minus: string[], size: number): Promise<EdgeObjects> {
    const writer = this.#writer();
    for (const bucket of Bucket.all(size, MARK_PARTS.whole)) {
      const tally = await bucket.tally(entriesIn(this.#state, plus));
      await bucket.tally(entriesIn(this.#state, minus), -1, tally);
      await writer.add(tally.drain());
    }
    return writer.finish();
  }

  /** Objects of like size are merged, so an entry is rewritten only a few times however many runs follow. */
  async mergeNewest({ objects, sizes }: EdgeObjects): Promise<EdgeObjects> {
    let from = sizes.length - 1;
    let total = sizes[from] ?? 0;
    for (let size = sizes[from - 1]; size !== undefined && size <= 2 * total; size = sizes[--from - 1]) {
      if (total + size > SMALL_OBJECT) break;
      total += size;
    }
    if (from === sizes.length - 1) return { objects, sizes };
    const kept = { objects: objects.slice(0, from), sizes: sizes.slice(0, from) };
    return joined(kept, await this.sum(objects.slice(from), [], total));
  }

  #writer(): EdgeWriter {
    return new EdgeWriter(this.#state, () => newMemoryKey(this.#state, this.#scope, 'edge'));
  }
}
