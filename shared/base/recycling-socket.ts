import { type OnReadOpts, Socket, type SocketConstructorOpts } from 'node:net';

const BUFFER_BYTES = 2 << 20;
const LEAST_ROOM = 512 << 10;
/** Any more are left to the garbage collector. */
const MOST_BUFFERS = 8;

/**
 * A socket that reads into memory that it has been given back, which spares a large reading many page faults and
 * collections. A TLS socket on top of it reads in the usual way.
 */
export class RecyclingSocket extends Socket {
  /** The buffers with bytes in use, oldest first. The last is being filled. */
  readonly #used: Buffer[];
  readonly #free: Buffer[] = [];
  #filled = 0;
  #borrowers = 0;

  constructor() {
    const first = Buffer.allocUnsafeSlow(BUFFER_BYTES);
    let room: Buffer = first;
    const onread: OnReadOpts = {
      buffer: () => room,
      callback: (count) => {
        const read = room.subarray(0, count);
        room = this.#roomAfter(count);
        this.emit('data', read);
        return true;
      },
    };
    super({ onread } as SocketConstructorOpts);
    this.#used = [first];
  }

  /** Passes on lists of what it has read, in order. A list's bytes hold only until the next is asked for. */
  async *lending(lists: AsyncIterable<Buffer[]>): AsyncIterable<Buffer[]> {
    this.#borrowers++;
    try {
      for await (const list of lists) {
        const last = list.at(-1);
        yield list;
        // An earlier borrower may still have older bytes to go through.
        if (this.#borrowers > 1) continue;
        const place = this.#used.findIndex(({ buffer }) => buffer === last?.buffer);
        if (place > 0) this.#free.push(...this.#used.splice(0, place));
      }
    } finally {
      this.#borrowers--;
    }
  }

  #roomAfter(count: number): Buffer {
    this.#filled += count;
    if (BUFFER_BYTES - this.#filled < LEAST_ROOM) {
      if (this.#used.push(this.#free.pop() ?? Buffer.allocUnsafeSlow(BUFFER_BYTES)) > MOST_BUFFERS) this.#used.shift();
      this.#filled = 0;
    }
    return (this.#used.at(-1) as Buffer).subarray(this.#filled);
  }
}
