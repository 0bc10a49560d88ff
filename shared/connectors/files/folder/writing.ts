import { closeSync, constants, existsSync, fsync, mkdirSync, openSync, unlinkSync, utimesSync } from 'node:fs';
import { copyFile, link, rename, unlink, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { promisify } from 'node:util';
import { attempt } from 'es-toolkit';
import { codeOf, ifPossible, succeeds } from '../../../base/errors.ts';
import type { Upload } from '../file-store.ts';
import { statsOf } from './listing.ts';

const synced = promisify(fsync);
/** For each folder, the flush that hasn't begun yet. */
const comingFlushes = new Map<string, Promise<void>>();

const SET_GROUP = 0o2000n;
const READ_BY_ANYONE = 0o4n;
/** From Windows, some network file systems, and folders that may not be listed. */
const NO_FOLDER_FLUSH = ['EPERM', 'EACCES', 'EISDIR', 'EINVAL', 'ENOTSUP'];

/** Fills `temporary` and renames it, so that `target` is whole and survives a power cut, or is untouched. */
export async function writeWhole(target: string, temporary: string, upload: Upload, publish = rename): Promise<void> {
  const firstMade = mkdirSync(dirname(target), { recursive: true });
  try {
    const how = await linkOrCopy(upload.localPath, temporary);
    if (how === undefined) await writeFile(temporary, await upload.open(), { flag: 'wx' });
    if (how !== 'linked' || !upload.isFlushed) await flush(temporary);
    await publish(temporary, target);
  } finally {
    // Renaming does nothing if an earlier attempt has linked `target` to the same file.
    if (existsSync(temporary)) attempt(() => unlinkSync(temporary));
  }
  const top = dirname(firstMade ?? target);
  const folders = [dirname(target)];
  for (let folder = dirname(target); folder.length > top.length; folders.push(folder)) folder = dirname(folder);
  await Promise.all(folders.map(flushFolder));
}

/** Undefined if the source is gone, which the upload's own `open` then reports. */
async function linkOrCopy(source: string | undefined, target: string): Promise<'linked' | 'copied' | undefined> {
  if (source === undefined) return undefined;
  if (mayLink(source, dirname(target)) && (await succeeds(link(source, target), () => true))) {
    // Other programs find new files by their time.
    utimesSync(target, new Date(), new Date());
    return 'linked';
  }
  return (await unlessMissing(copyFile(source, target, constants.COPYFILE_FICLONE))) ? 'copied' : undefined;
}

/** A hard link costs no copying and no flushing, but takes neither a group nor an access list from its folder. */
function mayLink(source: string, folder: string): boolean {
  const has = (location: string, bit: bigint): boolean => ((statsOf(location)?.mode ?? 0n) & bit) !== 0n;
  return has(source, READ_BY_ANYONE) && !has(folder, SET_GROUP);
}

/** False if the work failed because its file is gone. */
export function unlessMissing(work: Promise<void>): Promise<boolean> {
  return succeeds(work, (error) => codeOf(error) === 'ENOENT');
}

/** Only the wait for the disk goes to the thread pool. For the other calls the trip would cost more than they do. */
export async function flush(location: string, flags = 'r+'): Promise<void> {
  const file = openSync(location, flags);
  await synced(file).finally(() => closeSync(file));
}

/** Those who ask within one turn of the event loop share a flush. */
export function flushFolder(location: string): Promise<void> {
  const flushSoon = async (): Promise<void> => {
    await nextTurn();
    comingFlushes.delete(location);
    await ifPossible(flush(location, 'r'), (error) => NO_FOLDER_FLUSH.includes(codeOf(error)));
  };
  const coming = comingFlushes.get(location) ?? flushSoon();
  comingFlushes.set(location, coming);
  return coming;
}

/** A hard link fails if the name is taken, which a rename doesn't. Without hard links, looking first has to do. */
export async function renameIfFree(from: string, to: string): Promise<boolean> {
  try {
    await link(from, to);
  } catch (error) {
    if (codeOf(error) === 'EEXIST' || statsOf(to) !== undefined) return false;
    await unlessMissing(rename(from, to));
    return true;
  }
  await unlessMissing(unlink(from));
  return true;
}
