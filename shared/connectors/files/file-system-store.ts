import { DAY_MS } from '../../base/scope.ts';
import type { OpenContext } from '../connectors.ts';
import type { FileEntry } from './file-store.ts';
import { splitPath } from './paths.ts';
import { type RenamingStore, removeAside, shortName } from './remove-aside.ts';
import { type StoreErrors, storeErrors } from './store-errors.ts';

const TEMPORARY = /^\.dogear-([0-9a-f]{16})-(\d+)-[a-z0-9]+\.tmp$/;

/** What a folder, an SFTP server and a network share have in common: they write and remove safely by renaming. */
export abstract class FileSystemStore {
  protected readonly errors: StoreErrors;
  readonly #leftoversByFolder = new Map<string, Promise<Set<string>>>();

  constructor(protected readonly context: OpenContext) {
    this.errors = storeErrors(context.name);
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

  /**
   * A hidden path beside `path` to write to before renaming. No two writers get the same one. It first removes what a
   * killed process left: earlier tries at the same file, and any that are a day old.
   */
  protected async temporaryFor(path: string): Promise<string> {
    const { prefix, name } = splitPath(path);
    const target = shortName(name);
    const now = Date.parse(this.context.clock.now());
    const finding = this.#leftoversByFolder.get(prefix) ?? this.#findLeftovers(prefix);
    this.#leftoversByFolder.set(prefix, finding);

    const leftovers = await finding;
    for (const leftover of leftovers) {
      const [, itsTarget, startedAt] = TEMPORARY.exec(leftover) ?? [];
      if (itsTarget !== target && now - Number(startedAt) < DAY_MS) continue;
      leftovers.delete(leftover);
      await this.remove(prefix + leftover).catch(() => undefined);
    }
    return `${prefix}.dogear-${target}-${now}-${this.context.randomId()}.tmp`;
  }

  async #findLeftovers(prefix: string): Promise<Set<string>> {
    const found = new Set<string>();
    try {
      for await (const name of this.namesIn(this.at(prefix))) if (TEMPORARY.test(name)) found.add(name);
    } catch {
      // A drop folder may allow writing but not listing.
    }
    return found;
  }
}
