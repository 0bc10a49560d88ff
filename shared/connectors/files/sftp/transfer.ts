import { awaitedLater } from '../../../base/awaited-later.ts';
import { type SftpSession, status, unless } from './session.ts';

/** Every server takes packets of 32 KB. With this many under way, distance hardly slows a transfer. */
const PIECE_BYTES = 30 * 1024;
const PIECES_AT_ONCE = 64;

/** An open file to its end, in order. `size` may be wrong, and only says how far to ask ahead. */
export async function* download(session: SftpSession, handle: Buffer, size: number): AsyncGenerator<Buffer> {
  const underWay: Promise<Buffer>[] = [];
  for (let position = 0, limit = size; ; ) {
    if (underWay.length === 0 && position > limit) limit = Number.POSITIVE_INFINITY;
    for (; position <= limit && underWay.length < PIECES_AT_ONCE; position += PIECE_BYTES) {
      underWay.push(awaitedLater(readPiece(session, handle, position, PIECE_BYTES)));
    }
    const piece = await (underWay.shift() as Promise<Buffer>);
    if (piece.length > 0) yield piece;
    if (piece.length < PIECE_BYTES) return;
  }
}

/** A server may send less than it was asked for. */
async function readPiece(session: SftpSession, handle: Buffer, position: number, length: number): Promise<Buffer> {
  const piece = Buffer.allocUnsafe(length);
  let filled = 0;
  while (filled < length) {
    const count = await unless(
      status.endOfFile,
      session.ask<number>((sftp, answer) =>
        sftp.read(handle, piece, filled, length - filled, position + filled, answer),
      ),
    );
    if (!count) break;
    filled += count;
  }
  // A small file that waits in memory must not hold on to a whole piece.
  return filled < length ? Buffer.from(piece.subarray(0, filled)) : piece;
}

export async function upload(session: SftpSession, handle: Buffer, bytes: AsyncIterable<Uint8Array>): Promise<void> {
  const underWay: Promise<void>[] = [];
  let position = 0;
  for await (const chunk of bytes) {
    for (let start = 0; start < chunk.length; start += PIECE_BYTES) {
      const piece = Buffer.from(chunk.subarray(start, start + PIECE_BYTES));
      const writing = session.ask((sftp, answer) => sftp.write(handle, piece, 0, piece.length, position, answer));
      position += piece.length;
      if (underWay.push(awaitedLater(writing)) === PIECES_AT_ONCE) await underWay.shift();
    }
  }
  await Promise.all(underWay);
}
