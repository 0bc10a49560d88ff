import type { Digest, EdgeRef } from '../../bookmarks/position.ts';
import type { State } from '../state.ts';
import { checkFormat } from '../stored.ts';
import { hashKey, Tally } from './tally.ts';

// An edge remembers delivered rows by their marks. A mark is 16 bytes of fingerprint, 8 of a hash of the row's key
// and 8 of a hash of its bookmark values. An object is its layout's number in four bytes, then entries: a mark and
// a signed count in four bytes. An edge is the sum of its objects, so a run adds only what changed.

export const MARK = 32;
const ENTRY = MARK + 4;
const HEADER = 4;
const LAYOUT = 2;

/** A range of a mark's bytes to look rows up by. */
export interface MarkPart {
  start: number;
  width: number;
}

export const MARK_PARTS = {
  whole: { start: 0, width: MARK },
  fingerprint: { start: 0, width: 16 },
  keyAndValue: { start: 16, width: 16 },
  key: { start: 16, width: 8 },
  value: { start: 24, width: 8 },
} satisfies Record<string, MarkPart>;

/** Rows that one edge may hold. At this size it takes 720 MB to store. */
export const MOST_EDGE_ROWS = 20_000_000;
/** Entries in one object. */
const MOST_IN_AN_OBJECT = 250_000;
const MOST_IN_MEMORY = 1_000_000;

/** Stored objects that hold part of an edge. */
export type EdgePieces = Required<Pick<EdgeRef, 'objects' | 'sizes' | 'digest'>>;

/** The entries of each object. */
export async function* entriesIn(state: State, objects: string[]): AsyncIterable<Buffer> {
  for (const key of objects) {
    const bytes = await state.objects.get(key);
    yield bytes.readUInt32BE(0) === LAYOUT ? bytes.subarray(HEADER) : fromFirstLayout(bytes);
  }
}

/** Converts layout 1, whose entries hold only a fingerprint and a count. */
function fromFirstLayout(bytes: Buffer): Buffer {
  checkFormat(bytes.readUInt32BE(0));
  const entries = Buffer.alloc(((bytes.length - HEADER) / 20) * ENTRY);
  for (let from = HEADER, to = 0; from < bytes.length; from += 20, to += ENTRY) {
    bytes.copy(entries, to, from, from + 16);
    bytes.copy(entries, to + MARK, from + 16, from + 20);
  }
  return entries;
}

/** A subset of marks, chosen by hash, so that a large edge can be worked through in passes that fit in memory. */
export class Bucket {
  readonly #part: MarkPart;
  readonly #number: number;
  readonly #of: number;

  /** Enough buckets for this many rows. */
  static all(rows: number, part: MarkPart, most = MOST_IN_MEMORY): Bucket[] {
    const count = Math.max(1, Math.ceil(rows / most));
    return Array.from({ length: count }, (_, number) => new Bucket(part, number, count));
  }

  constructor(part: MarkPart, number: number, of: number) {
    this.#part = part;
    this.#number = number;
    this.#of = of;
  }

  /** Whether the mark at `at` is one of this bucket's. */
  has(bytes: Buffer, at = 0): boolean {
    const { start, width } = this.#part;
    return this.#of === 1 || Math.floor((hashKey(bytes, at + start, width) / 2 ** 32) * this.#of) === this.#number;
  }

  /** Adds this bucket's entries to a tally, each multiplied by `sign`. */
  async tally(entries: AsyncIterable<Buffer>, sign = 1, tally = new Tally(this.#part.width)): Promise<Tally> {
    for await (const bytes of entries) {
      for (let at = 0; at < bytes.length; at += ENTRY) {
        if (this.has(bytes, at)) tally.add(bytes, at + this.#part.start, sign * bytes.readInt32BE(at + MARK));
      }
    }
    return tally;
  }
}

/** Writes entries to objects as they come. */
export class EdgeWriter {
  readonly #state: State;
  readonly #newKey: () => string;
  readonly #pieces: EdgePieces = { objects: [], sizes: [], digest: noRows };
  #waiting: Buffer[] = [];
  #count = 0;

  constructor(state: State, newKey: () => string) {
    this.#state = state;
    this.#newKey = newKey;
  }

  get rows(): number {
    return this.#pieces.digest.rows + this.#count;
  }

  async addMarks(marks: Buffer[]): Promise<void> {
    const entries = Buffer.alloc(marks.length * ENTRY);
    for (const [index, mark] of marks.entries()) {
      entries.set(mark, index * ENTRY);
      entries.writeInt32BE(1, index * ENTRY + MARK);
    }
    await this.add(entries);
  }

  async add(entries: Buffer): Promise<void> {
    for (let rest = entries; rest.length > 0; ) {
      const taken = rest.subarray(0, (MOST_IN_AN_OBJECT - this.#count) * ENTRY);
      this.#waiting.push(taken);
      this.#count += taken.length / ENTRY;
      rest = rest.subarray(taken.length);
      if (this.#count === MOST_IN_AN_OBJECT) await this.finish();
    }
  }

  async finish(): Promise<EdgePieces> {
    if (this.#count === 0) return this.#pieces;
    const bytes = Buffer.concat([Buffer.alloc(HEADER), ...this.#waiting]);
    bytes.writeUInt32BE(LAYOUT);
    const key = this.#newKey();
    await this.#state.objects.put(key, bytes);
    this.#pieces.objects.push(key);
    this.#pieces.sizes.push(this.#count);
    this.#pieces.digest = addDigests([this.#pieces.digest, digestOf(bytes.subarray(HEADER))]);
    [this.#waiting, this.#count] = [[], 0];
    return this.#pieces;
  }
}

const noRows: Digest = { rows: 0, sum: '0' };

function digestOf(entries: Buffer): Digest {
  let rows = 0;
  let sum = 0n;
  for (let at = 0; at < entries.length; at += ENTRY) {
    const count = entries.readInt32BE(at + MARK);
    rows += count;
    sum += (entries.readBigUInt64BE(at) >> 4n) * BigInt(count);
  }
  return { rows, sum: String(sum) };
}

export function addDigests(digests: Digest[]): Digest {
  return {
    rows: digests.reduce((total, { rows }) => total + rows, 0),
    sum: String(digests.reduce((total, { sum }) => total + BigInt(sum), 0n)),
  };
}

export function sameDigest(a: Digest, b: Digest = noRows): boolean {
  return a.rows === b.rows && BigInt(a.sum) === BigInt(b.sum);
}

/** Whether an edge's objects hold what its digest says. */
export async function isWholeEdge(state: State, ref: EdgeRef): Promise<boolean> {
  const digests: Digest[] = [];
  for await (const entries of entriesIn(state, ref.objects)) digests.push(digestOf(entries));
  return sameDigest(addDigests(digests), ref.digest);
}
