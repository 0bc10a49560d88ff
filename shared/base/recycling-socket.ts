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

  /** Says that nothing that was read before these bytes is in use any longer. */
  freeBefore({ buffer }: Buffer): void {
    const place = this.#used.findIndex((used) => used.buffer === buffer);
    if (place > 0) this.#free.push(...this.#used.splice(0, place));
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
