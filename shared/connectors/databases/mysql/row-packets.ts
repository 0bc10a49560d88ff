import type { Query } from 'mysql2';
import { viewOf } from '../../../base/bytes.ts';

/** A packet starts with its length and its number. */
const HEADER = 4;
/** A cell starts with its length, or with one of these: NULL, or a length in two, three or eight more bytes. */
const [NULL, TWO_BYTES, THREE_BYTES] = [0xfb, 0xfc, 0xfd];

/** The driver's view of one packet. It uses the same object for the next. */
interface Packet {
  buffer: Buffer;
  start: number;
  end: number;
  isEOF(): boolean;
}

type PacketHandler = (this: unknown, packet: Packet, connection: unknown) => unknown;

/**
 * Takes a query's rows from the driver before it makes values of them. `take` gets runs of whole packets, a row each.
 * The driver still deals with the framing, the end and any error.
 */
export function tapRows(query: Query, take: (run: Buffer) => void): void {
  const command = query as unknown as { row: PacketHandler };
  const driver = command.row;
  let [buffer, start, end]: [Buffer | undefined, number, number] = [undefined, 0, 0];
  command.row = function row(packet, connection) {
    const isLast = packet.isEOF();
    if (isLast || packet.buffer !== buffer || packet.start !== end) {
      if (buffer !== undefined) take(buffer.subarray(start, end));
      if (isLast) return driver.call(this, packet, connection);
      buffer = packet.buffer;
      start = packet.start;
    }
    end = packet.end;
    return row;
  };
}

/** Walks the cells of a run of row packets. */
export class CellCursor {
  readonly bytes: Buffer;
  readonly view: DataView;
  /** Where the current cell lies. */
  start = 0;
  end = 0;

  constructor(run: Buffer) {
    this.bytes = run;
    this.view = viewOf(run);
  }

  /** False at the end of the run. */
  nextRow(): boolean {
    if (this.end > this.bytes.length) throw new Error('a packet is not one row');
    if (this.end === this.bytes.length) return false;
    this.end += HEADER;
    return true;
  }

  /** False if the cell is NULL. */
  nextCell(): boolean {
    const first = this.view.getUint8(this.end);
    this.start = this.end + 1;
    if (first < NULL) this.end = this.start + first;
    else if (first === NULL) this.end = this.start;
    else {
      const width = first === TWO_BYTES ? 2 : first === THREE_BYTES ? 3 : 8;
      const size = this.bytes.readUIntLE(this.start, Math.min(width, 6));
      this.start += width;
      this.end = this.start + size;
    }
    return first !== NULL;
  }
}
