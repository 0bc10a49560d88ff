import { hash as digestOf } from 'node:crypto';
import { ifPossible } from '../../base/errors.ts';
import { contentHash } from './content-hash.ts';
import { FileChanged, type FileEntry, type FileStore } from './file-store.ts';
import { splitPath } from './paths.ts';

export interface RenamingStore extends Pick<FileStore, 'stat' | 'read' | 'remove'> {
  /** Renames in one step, to a name that is free. False if `from` is gone. Throws `FileChanged` if it is in use. */
  rename(from: string, to: string): Promise<boolean>;
  /** Never replaces a file: false if `to` exists. May be a link followed by an unlink. */
  renameIfFree(from: string, to: string): Promise<boolean>;
}

/**
 * `removeVersion` for a store with no conditional delete. The file is checked under a hidden name, where no uploader
 * can replace it. That name follows from the version, so a repeat after a crash finds the file and carries on.
 */
export async function removeAside(store: RenamingStore, entry: FileEntry, hash?: string): Promise<boolean> {
  const { prefix, name } = splitPath(entry.path);
  const mark = shortName(`${name}/${hash ?? entry.tag}`);
  const aside = `${prefix}.dogear-${mark}.aside`;

  async function isVersion(file: FileEntry): Promise<boolean> {
    if (hash !== undefined) return (await hashOf(store, file)) === hash;
    return file.size === entry.size && file.modifiedAt === entry.modifiedAt;
  }

  async function removeIfSame(file: FileEntry): Promise<boolean> {
    const matches = await isVersion(file);
    if (matches) await store.remove(aside);
    else await putBack(store, file, [entry.path, prefix + name.replace(/(?<=.)\.|$/, `.recovered-${mark}$&`)]);
    return matches;
  }

  const leftAside = await store.stat(aside);
  if (leftAside !== undefined) return removeIfSame(leftAside);

  const current = await store.stat(entry.path);
  if (current === undefined) return true;
  // A file that is plainly another one is never hidden, not even for a moment.
  if (current.tag !== entry.tag && (hash === undefined || !(await isVersion(current)))) return false;
  const renamed = await ifPossible(store.rename(entry.path, aside), (error) => error instanceof FileChanged);
  if (renamed === undefined) return false;
  if (!renamed) return true;
  const moved = await store.stat(aside);
  return moved === undefined ? (await store.stat(entry.path)) === undefined : removeIfSame(moved);
}

/** Nobody has read this file. If a still newer one has taken its name, it gets a visible name next to that one. */
async function putBack(store: RenamingStore, file: FileEntry, places: string[]): Promise<void> {
  for (const place of places) {
    if (await store.renameIfFree(file.path, place)) return;
    if (await haveSameContents(store, file.path, place)) return store.remove(file.path);
  }
}

async function haveSameContents(store: RenamingStore, ...paths: [string, string]): Promise<boolean> {
  const [one, other] = await Promise.all(paths.map((path) => store.stat(path)));
  if (one === undefined || other === undefined || one.size !== other.size) return false;
  const hash = await hashOf(store, one);
  return hash !== undefined && hash === (await hashOf(store, other));
}

/** Undefined for a file that is still being written. */
function hashOf(store: RenamingStore, file: FileEntry): Promise<string | undefined> {
  return ifPossible(contentHash(store.read(file)), (error) => error instanceof FileChanged);
}

/** A name of fixed length that stands for `text`, so that a long file name still has room for a hidden sibling. */
export function shortName(text: string): string {
  return digestOf('sha256', text).slice(0, 16);
}
