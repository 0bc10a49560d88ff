import type { OpenContext } from '../connectors.ts';
import type { FileEntry } from './file-store.ts';
import { type RenamingStore, removeAside } from './remove-aside.ts';
import { type StoreErrors, storeErrors } from './store-errors.ts';
import { temporaryNames } from './temporary-names.ts';

/** What a folder, an SFTP server and a network share have in common: they write and remove safely by renaming. */
export abstract class FileSystemStore {
  protected readonly errors: StoreErrors;
  protected readonly temporaryFor: (path: string) => Promise<string>;

  constructor(protected readonly context: OpenContext) {
    this.errors = storeErrors(context.name);
    const names = (prefix: string): AsyncIterable<string> | Iterable<string> => this.namesIn(this.at(prefix));
    this.temporaryFor = temporaryNames({ names, remove: (path) => this.remove(path) }, context);
  }

  abstract remove(path: string): Promise<void>;
  /** Checks a path, and gives its location as the system wants it. */
  protected abstract at(path: string): string;
  protected abstract namesIn(location: string): AsyncIterable<string> | Iterable<string>;
  /** Puts an error of the system into Dogear's words, and returns any other as it is. */
  protected abstract explain(verb: string, path: string, error: unknown): unknown;

  removeVersion(this: RenamingStore, entry: FileEntry, hash?: string): Promise<boolean> {
    return removeAside(this, entry, hash);
  }

  protected async attempt<T>(verb: string, path: string, work: (location: string) => Promise<T>): Promise<T> {
    try {
      return await work(this.at(path));
    } catch (error) {
      throw this.explain(verb, path, error);
    }
  }
}
