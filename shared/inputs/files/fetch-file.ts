import { writeFile } from 'node:fs';
import { open, rm } from 'node:fs/promises';
import { promisify } from 'node:util';
import { awaitedLater } from '../../base/awaited-later.ts';
import { contentHasher, hashOfBytes } from '../../connectors/files/content-hash.ts';
import type { FileEntry, FileStore } from '../../connectors/files/file-store.ts';
import type { SourceFile } from '../../formats/file-reader.ts';
import { scratchPath } from '../../formats/read/content.ts';

export const IN_MEMORY_BYTES = 2 << 20;

export interface Fetched {
  file: SourceFile;
  /** The hash of a copy. */
  hash?: string;
  /** For a file that wasn't copied: sees its reading to the end, and gives the hash of what was read. */
  readBy?(reading: Promise<unknown>): Promise<string>;
}

/** Copies one version of a file to memory or to `scratch`, and hashes it. */
export async function fetchFile(store: FileStore, entry: FileEntry, scratch: string): Promise<Fetched> {
  const { path } = entry;
  const pieces = store.read(entry)[Symbol.asyncIterator]();
  const first: Uint8Array[] = [];
  let size = 0;
  // The listed size may be too small, so what has come decides.
  while (Math.max(size, entry.size) <= IN_MEMORY_BYTES) {
    const { done, value } = await pieces.next();
    if (done) {
      const [only] = first;
      const bytes = first.length === 1 && Buffer.isBuffer(only) ? only : Buffer.concat(first);
      return { file: { path, size, bytes }, hash: hashOfBytes(bytes) };
    }
    first.push(value);
    size += value.length;
  }
  const hasher = contentHasher();
  const localPath = scratchPath(scratch, 'copy');
  const copy = await open(localPath, 'w');
  // Each piece is written while it is hashed and the next is read.
  const start = Buffer.concat(first);
  let writing = awaitedLater(promisify(writeFile)(copy.fd, start));
  hasher.update(start);
  try {
    for await (const piece of { [Symbol.asyncIterator]: () => pieces }) {
      size += piece.length;
      await writing;
      writing = awaitedLater(promisify(writeFile)(copy.fd, piece));
      hasher.update(piece);
    }
    await writing;
  } catch (error) {
    await writing.catch(() => undefined);
    await rm(localPath, { force: true }).catch(() => undefined);
    throw error;
  } finally {
    await copy.close();
  }
  return { file: { path, size, localPath }, hash: hasher.finish() };
}
