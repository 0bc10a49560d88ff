import { type BigIntStats, closeSync, fstatSync, openSync, read, readSync } from 'node:fs';
import { promisify } from 'node:util';
import { awaitedLater } from '../../../base/awaited-later.ts';
import type { FileEntry } from '../file-store.ts';
import { fileChanged } from '../store-errors.ts';

export const PIECE_BYTES = 1024 * 1024;

export function tagOf({ size, mtimeNs, ctimeNs, ino }: BigIntStats): string {
  return `${size.toString(36)}-${mtimeNs.toString(36)}-${ctimeNs.toString(36)}-${ino.toString(36)}`;
}

function checkUnchanged(file: number, { path, tag }: FileEntry): void {
  if (tagOf(fstatSync(file, { bigint: true })) !== tag) throw fileChanged(path);
}

/** Undefined unless one read gives just the listed size. A mounted file system may list too small a one. */
export function readAtOnce(location: string, entry: FileEntry): Buffer | undefined {
  const file = openSync(location, 'r');
  try {
    const bytes = Buffer.allocUnsafe(entry.size + 1);
    const count = readSync(file, bytes, 0, bytes.length, 0);
    checkUnchanged(file, entry);
    return count === entry.size ? bytes.subarray(0, count) : undefined;
  } finally {
    closeSync(file);
  }
}

export async function* readInPieces(location: string, entry: FileEntry): AsyncGenerator<Uint8Array> {
  const { size } = entry;
  const file = openSync(location, 'r');
  const pieceAt = async (position: number): Promise<Buffer> => {
    const piece = Buffer.allocUnsafe(position < size ? Math.min(PIECE_BYTES, size - position) : PIECE_BYTES);
    const { bytesRead } = await promisify(read)(file, piece, 0, piece.length, position);
    if (bytesRead === 0 || position + bytesRead >= size) checkUnchanged(file, entry);
    return piece.subarray(0, bytesRead);
  };
  let next: Promise<Buffer> | undefined;
  try {
    checkUnchanged(file, entry);
    for (let position = 0; ; ) {
      const piece = await (next ?? pieceAt(position));
      if (piece.length === 0) return;
      position += piece.length;
      // The next piece is read while the caller works on this one.
      next = awaitedLater(pieceAt(position));
      yield piece;
    }
  } finally {
    await next?.catch(() => undefined);
    closeSync(file);
  }
}
