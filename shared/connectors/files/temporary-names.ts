import { createHash } from 'node:crypto';
import { DAY_MS } from '../../base/scope.ts';
import type { Surroundings } from '../../base/surroundings.ts';
import { splitPath } from './paths.ts';

const TEMPORARY = /^\.dogear-([0-9a-f]{16})-(\d+)-[a-z0-9]+\.tmp$/;
const ABANDONED_MILLISECONDS = DAY_MS;

export interface TemporaryFolders {
  /** The names in one folder. `prefix` is empty or ends in a slash. */
  names(prefix: string): AsyncIterable<string> | Iterable<string>;
  remove(path: string): Promise<void>;
}

/** A name of fixed length that stands for `text`, so that a long file name still has room for a hidden sibling. */
export function shortName(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 16);
}

/**
 * Returns a function that gives a hidden path beside `path` to write to before renaming. No two writers get the same
 * one. It first removes what a killed process left: earlier tries at the same file, and any that are a day old.
 */
export function temporaryNames(
  folders: TemporaryFolders,
  { clock, randomId }: Surroundings,
): (path: string) => Promise<string> {
  const leftoversByFolder = new Map<string, Promise<Set<string>>>();

  async function findLeftovers(prefix: string): Promise<Set<string>> {
    const found = new Set<string>();
    try {
      for await (const name of folders.names(prefix)) if (TEMPORARY.test(name)) found.add(name);
    } catch {
      // A drop folder may allow writing but not listing.
    }
    return found;
  }

  return async (path) => {
    const { prefix, name } = splitPath(path);
    const target = shortName(name);
    const now = Date.parse(clock.now());
    const finding = leftoversByFolder.get(prefix) ?? findLeftovers(prefix);
    leftoversByFolder.set(prefix, finding);
    const leftovers = await finding;
    for (const leftover of leftovers) {
      const [, itsTarget, startedAt] = TEMPORARY.exec(leftover) ?? [];
      if (itsTarget !== target && now - Number(startedAt) < ABANDONED_MILLISECONDS) continue;
      leftovers.delete(leftover);
      await folders.remove(prefix + leftover).catch(() => undefined);
    }
    return `${prefix}.dogear-${target}-${now}-${randomId()}.tmp`;
  };
}
