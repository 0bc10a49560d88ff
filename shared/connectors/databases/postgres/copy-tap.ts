import type { Duplex } from 'node:stream';
import { viewOf } from '../../../base/bytes.ts';

const COPY_DATA = 0x64;
/** A message starts with its kind, and then its length, which counts itself. */
export const HEADER = 5;
/** A binary COPY's first message starts with a signature, flags, and the length of an extension, which follows. */
export const PREAMBLE = 19;

export function messageEnd(messages: DataView, start: number): number {
  return start + 1 + messages.getUint32(start + 1);
}

/**
 * Splits what a server sends: runs of COPY's whole messages go to `copied`, and the rest to `other`. COPY sends a
 * message for each row, so no object is made for any of them.
 */
export function copySplitter(copied: (bytes: Buffer) => void, other: (bytes: Buffer) => void): (bytes: Buffer) => void {
  let begun: Buffer[] = [];
  /** How many more bytes the begun message needs: to its end, or to the end of its header. */
  let lacking = 0;

  function split(bytes: Buffer): void {
    const view = viewOf(bytes);
    let [start, at] = [0, 0];
    while (at + HEADER <= bytes.length) {
      const end = messageEnd(view, at);
      if (end > bytes.length) break;
      if (bytes[at] !== COPY_DATA) {
        if (at > start) copied(bytes.subarray(start, at));
        other(bytes.subarray(at, end));
        start = end;
      }
      at = end;
    }
    if (at > start) copied(bytes.subarray(start, at));
    begun = at < bytes.length ? [bytes.subarray(at)] : [];
    lacking = (at + HEADER <= bytes.length ? messageEnd(view, at) : at + HEADER) - bytes.length;
  }

  return (received) => {
    let rest = received;
    while (begun.length > 0 && rest.length > 0) {
      const piece = rest.subarray(0, lacking);
      rest = rest.subarray(piece.length);
      begun.push(piece);
      lacking -= piece.length;
      if (lacking === 0) split(Buffer.concat(begun));
    }
    if (rest.length > 0) split(rest);
  };
}

/** The bodies of whole messages, closed up in a copy. */
export function bodiesOf(messages: Buffer): Buffer {
  const bodies = Buffer.from(messages);
  const view = viewOf(messages);
  let length = 0;
  for (let at = 0, end = 0; at < messages.length; at = end) {
    end = messageEnd(view, at);
    bodies.copyWithin(length, at + HEADER, end);
    length += end - at - HEADER;
  }
  return bodies.subarray(0, length);
}

/** Takes COPY's rows off an idle connection's socket before the driver sees them. */
export function tapCopy(socket: Duplex, copied: (messages: Buffer) => void): void {
  const drivers = socket.listeners('data');
  socket.removeAllListeners('data');
  const other = (bytes: Buffer): void => {
    for (const driver of drivers) driver.call(socket, bytes);
  };
  socket.on('data', copySplitter(copied, other));
}
