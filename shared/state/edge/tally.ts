/** Counts by key, in a hash table that holds no JavaScript objects. Keys are hashes of one width, a multiple of four. */
export class Tally {
  readonly #width: number;
  /** Each is a key, then its count in four bytes. */
  #entries: Buffer;
  /** The hash slots. Each holds an entry's number, counted from 1, or 0 if it is empty. */
  #index = new Uint32Array(128);
  #size = 0;

  constructor(width: number) {
    this.#width = width;
    this.#entries = Buffer.alloc((width + 4) * 64);
  }

  /** The key lies in `bytes` at `start`. A count may be negative. */
  add(bytes: Buffer, start: number, count: number): void {
    const entry = this.#width + 4;
    if ((this.#size + 1) * entry > this.#entries.length) this.#grow();
    const place = this.#find(bytes, start);
    if (this.#index[place] === 0) {
      for (let at = 0; at < this.#width; at++) this.#entries[this.#size * entry + at] = bytes[start + at] as number;
      this.#index[place] = ++this.#size;
    }
    const at = (this.#index[place] as number) * entry - 4;
    this.#entries.writeInt32BE(this.#entries.readInt32BE(at) + count, at);
  }

  count(bytes: Buffer, start: number): number {
    const number = this.#index[this.#find(bytes, start)] as number;
    return number === 0 ? 0 : this.#entries.readInt32BE(number * (this.#width + 4) - 4);
  }

  /** Subtracts one from the key's count, and says whether it was above zero. */
  take(bytes: Buffer, start: number): boolean {
    const found = this.count(bytes, start) > 0;
    if (found) this.add(bytes, start, -1);
    return found;
  }

  /** The entries whose count isn't zero, end to end. The tally can't be used afterwards. */
  drain(): Buffer {
    const entry = this.#width + 4;
    let end = 0;
    for (let at = 0; at < this.#size * entry; at += entry) {
      if (this.#entries.readInt32BE(at + this.#width) !== 0)
        end += this.#entries.copy(this.#entries, end, at, at + entry);
    }
    return this.#entries.subarray(0, end);
  }

  #find(bytes: Buffer, start: number): number {
    const [mask, width] = [this.#index.length - 1, this.#width];
    for (let place = hashKey(bytes, start, width) & mask; ; place = (place + 1) & mask) {
      const at = ((this.#index[place] as number) - 1) * (width + 4);
      if (at < 0) return place;
      let same = 0;
      while (same < width && this.#entries[at + same] === bytes[start + same]) same++;
      if (same === width) return place;
    }
  }

  #grow(): void {
    const entries = Buffer.alloc(this.#entries.length * 2);
    this.#entries.copy(entries);
    this.#entries = entries;
    this.#index = new Uint32Array(this.#index.length * 2);
    for (let number = 0; number < this.#size; number++) {
      this.#index[this.#find(entries, number * (this.#width + 4))] = number + 1;
    }
  }
}

/** 32 bits that depend on the whole key. The low ones pick its place in a tally, and the high ones its bucket. */
export function hashKey(bytes: Buffer, start: number, width: number): number {
  let sum = 0;
  for (let at = start; at < start + width; at += 4) sum = (Math.imul(sum, 31) + bytes.readInt32BE(at)) | 0;
  return sum >>> 0;
}
