import { Readable } from 'node:stream';
import type { Instant } from '../../base/scope.ts';

export interface FileEntry {
  /** From the connection's root, with `/` between folders and none in front. */
  path: string;
  size: number;
  modifiedAt: Instant;
  /** Opaque. The store's checksum or ETag; where it has none, size and times, which only say when to look. */
  tag: string;
  /** Set by a listing, on a symbolic link. */
  isLink?: true;
}

/** A file on this machine, or an object in S3 that an S3 store may copy without downloading it. */
export interface Upload {
  size: number;
  /** Rejects with the code `OBJECT_MISSING` once the bytes are gone. */
  open(): Promise<AsyncIterable<Uint8Array>>;
  /** A file of Dogear's own that never changes, so that a folder may link to it. */
  localPath?: string;
  /** That file would survive a power cut as it is. */
  isFlushed?: true;
  s3?: { bucket: string; key: string };
}

export function uploadOf(bytes: Uint8Array): Upload {
  return { size: bytes.length, open: async () => Readable.from([bytes]) };
}

/** The file was replaced, removed or still being written. It is left for a later run. */
export class FileChanged extends Error {
  override readonly name = 'FileChanged';
}

/** Errors name the connection and the fix. A path that would leave the root is refused. */
export interface FileStore {
  /**
   * Left out if a tag is a version. Otherwise a hash of the contents decides, and this is how many milliseconds
   * must pass after `modifiedAt` before another write is sure to change the tag.
   */
  readonly tagResolution?: number;
  /** `minAge` in milliseconds for an input that sets none. */
  readonly defaultMinAge: number;
  /** Set where reading a file twice costs less than copying it. */
  readonly isLocal?: true;
  /** The address of a path as a person would write it, without secrets. */
  locate(path: string): string;
  /** Pages of every file under `folder`, at any depth and in any order. A missing folder is empty. */
  list(folder: string): AsyncIterable<FileEntry[]>;
  stat(path: string): Promise<FileEntry | undefined>;
  /** Where links lead to, or undefined if nothing is there. Left out by a store that shows no links. */
  realPath?(path: string): Promise<string | undefined>;
  /** The bytes of exactly this entry. Throws `FileChanged`, at the start or at the end, if they might not be. */
  read(entry: FileEntry): AsyncIterable<Uint8Array>;
  /** The file appears whole or not at all, and durably. Makes folders, and replaces any file of that name. */
  write(path: string, upload: Upload): Promise<void>;
  /** As `write`, but false if the name is taken. Of several rivals just one wins. Left out by a store that can't. */
  create?(path: string, bytes: Uint8Array): Promise<boolean>;
  /** Removing a file that is already gone is no error. */
  remove(path: string): Promise<void>;
  /**
   * Removes the file only if it is still the version that was read, and says whether that version is now gone.
   * Where tags aren't versions, `hash` is its `contentHash` and decides. Safe to repeat after a crash.
   */
  removeVersion(entry: FileEntry, hash?: string): Promise<boolean>;
  close(): Promise<void>;
}
