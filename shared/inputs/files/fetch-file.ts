import { writeFile } from 'node:fs';
import { open, rm } from 'node:fs/promises';
import { promisify } from 'node:util';
import { awaitedLater } from '../../connectors/awaited-later.ts';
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
  const { path, size } = entry;
  if (size <= IN_MEMORY_BYTES) {
    const pieces: Uint8Array[] = [];
    for await (const piece of store.read(entry)) pieces.push(piece);
    const [only] = pieces;
    const bytes = pieces.length === 1 && Buffer.isBuffer(only) ? only : Buffer.concat(pieces);
    return { file: { path, size: bytes.length, bytes }, hash: hashOfBytes(bytes) };
  }
  const hasher = contentHasher();
  const localPath = scratchPath(scratch, 'copy');
  const copy = await open(localPath, 'w');
  // Each piece is written while it is hashed and the next is read.
  let writing: Promise<void> = Promise.resolve();
  try {
    for await (const piece of store.read(entry)) {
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
