import { chmod, constants, copyFile, stat } from 'node:fs/promises';
import { awaitedLater } from '../../base/awaited-later.ts';
import { Transient } from '../../base/errors.ts';
import { contentHash, contentHasher, hashOfFile } from '../../connectors/files/content-hash.ts';
import { FileChanged, type FileEntry, type FileStore } from '../../connectors/files/file-store.ts';
import type { Fetched } from './fetch-file.ts';

/**
 * Leaves a file where it is, and hashes it while the reader goes over it. Its tag must be one that any write changes.
 * Rows are handed on before the last byte is read, so a change from here on makes the whole Load start again.
 */
export async function inPlace(store: FileStore, entry: FileEntry): Promise<Fetched> {
  const { path, size, tag } = entry;
  // A file that has changed already, or can't be opened, is found out while it can still be left out.
  for await (const _ of store.read(entry)) break;
  let hash: string | undefined;
  // The reader would take the store's failure for damage to the file, and might skip it for good.
  let failure: unknown;

  async function* chunks(): AsyncIterable<Buffer> {
    const hasher = hash === undefined ? contentHasher() : undefined;
    // A stream that has had enough throws in here, which is no failure of the store's.
    let isStoresTurn = true;
    try {
      for await (const piece of store.read(entry)) {
        hasher?.update(piece);
        isStoresTurn = false;
        yield Buffer.from(piece.buffer, piece.byteOffset, piece.length);
        isStoresTurn = true;
      }
    } catch (error) {
      if (isStoresTurn) failure ??= error;
      throw error;
    }
    hash ??= hasher?.finish();
  }

  /** The system copies it, while it is hashed here. */
  async function copyTo(target: string): Promise<void> {
    const source = store.locate(path);
    const copying = awaitedLater(copyFile(source, target, constants.COPYFILE_FICLONE));
    const read = await hashOfFile(source).finally(() => copying);
    // It has the file's mode but another owner, whom that mode may keep out.
    await chmod(target, 0o600);
    // The copy ends at the listed size, which a mounted file system may give as too small.
    if (read.size !== (await stat(target)).size) throw new Error('the copy is cut short');
    hash ??= read.hash;
  }

  async function confirm(): Promise<void> {
    if (failure instanceof FileChanged || (await store.stat(path))?.tag !== tag) throw changedMidway(path);
    if (failure !== undefined) throw failure;
  }

  return {
    file: { path, size, chunks, copyTo },
    async readBy(reading) {
      await reading.finally(confirm);
      // A bad file may not have been read to its end.
      return hash ?? contentHash(chunks()).finally(confirm);
    },
  };
}

function changedMidway(path: string): Transient {
  return new Transient('FILE_CHANGED', `${path} changed while it was being read`, {
    file: path,
    hint: 'Nothing was delivered. Run again once the file is complete.',
  });
}
