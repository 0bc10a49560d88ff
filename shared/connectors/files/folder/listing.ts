import { type BigIntStats, type Dirent, opendirSync, realpathSync, statSync } from 'node:fs';
import { sep } from 'node:path';
import { codeOf } from '../../../base/errors.ts';
import { hasBadName, overlap } from '../paths.ts';

export interface FolderFile {
  path: string;
  /** Left out if the name isn't UTF-8, so that the file can't be opened by it. */
  stats?: BigIntStats;
  isLink?: boolean;
}

/** The entries of one folder, a few at a time however many there are. A folder that is gone has none. */
export function* entriesIn(location: string): Generator<Dirent> {
  let folder: ReturnType<typeof opendirSync>;
  try {
    folder = opendirSync(location, { bufferSize: 512 });
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return;
    throw error;
  }
  try {
    for (let entry = folder.readSync(); entry !== null; entry = folder.readSync()) yield entry;
  } finally {
    folder.closeSync();
  }
}

/** Undefined if nothing is there, or only a link that leads nowhere. */
export function statsOf(location: string): BigIntStats | undefined {
  try {
    return statSync(location, { bigint: true, throwIfNoEntry: false });
  } catch (error) {
    if (['ENOTDIR', 'ELOOP'].includes(codeOf(error))) return undefined;
    throw error;
  }
}

/**
 * Every file under `location`, a real path. Links are followed, but not to a folder inside or above one of `tops`,
 * where the walk began or left by a link: those files would come twice, or for ever.
 */
export function* filesUnder(location: string, prefix: string, tops = [location]): Generator<FolderFile> {
  for (const entry of entriesIn(location)) {
    const inner = location + sep + entry.name;
    const path = prefix + entry.name;
    const stats = statsOf(inner);
    if (stats === undefined) {
      if (!hasBadName(entry.name)) continue;
      if (entry.isDirectory()) throw Object.assign(new Error("its name isn't UTF-8"), { code: 'EILSEQ', path: inner });
      yield { path };
    } else if (stats.isFile()) {
      yield { path, stats, isLink: entry.isSymbolicLink() };
    } else if (stats.isDirectory() && entry.name !== 'lost+found') {
      const target = entry.isSymbolicLink() ? realpathSync(inner) : undefined;
      if (target === undefined) yield* filesUnder(inner, `${path}/`, tops);
      else if (!tops.some((top) => overlap(top, target, sep))) yield* filesUnder(target, `${path}/`, [...tops, target]);
    }
  }
}
