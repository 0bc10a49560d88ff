import { Failed } from '../../base/errors.ts';
import type { Instant } from '../../base/scope.ts';
import type { Upload } from '../../connectors/files/file-store.ts';

export interface ObjectEntry {
  key: string;
  size: number;
  modifiedAt: Instant;
}

/** Large, immutable objects. Keys are made by Dogear, of letters, digits and `._-/`. Each appears whole and durably. */
export interface ObjectStore {
  put(key: string, bytes: Uint8Array): Promise<void>;
  /** Takes the file over: it is gone from `path` afterwards. */
  putFile(key: string, path: string): Promise<void>;
  /** Throws `objectMissing`. A range runs from `start` up to but not including `end`. */
  get(key: string, range?: { start: number; end: number }): Promise<Buffer>;
  /** The object in the form that a file store writes from. Does no I/O until it is opened. */
  upload(key: string, size: number): Upload;
  /** The address of an object, for a function output. */
  locate(key: string): string;
  /** `prefix` ends in `/`. */
  list(prefix: string): AsyncIterable<ObjectEntry>;
  /** Keys that are already gone are no error. */
  delete(keys: string[]): Promise<void>;
}

export function objectMissing(key: string): Failed {
  return new Failed('OBJECT_MISSING', `Dogear's own object ${key} is missing`, {
    hint: 'If something else deletes from the state folder or bucket, stop it and restore the object.',
  });
}
