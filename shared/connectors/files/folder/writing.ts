import { constants } from 'node:fs';
import { copyFile, link, mkdir, open, rename, rm, unlink, utimes, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { codeOf, ifPossible, succeeds } from '../../../base/errors.ts';
import type { Upload } from '../file-store.ts';
import { statsOf } from './listing.ts';

const SET_GROUP = 0o2000n;
const READ_BY_ANYONE = 0o4n;

/** Fills `temporary` and renames it, so that `target` is whole and survives a power cut, or is untouched. */
export async function writeWhole(target: string, temporary: string, upload: Upload, publish = rename): Promise<void> {
  const firstMade = await mkdir(dirname(target), { recursive: true });
  try {
    if (!(await linkedOrCopied(upload.localPath, temporary)))
      await writeFile(temporary, await upload.open(), { flag: 'wx' });
    await flush(temporary);
    await publish(temporary, target);
  } finally {
    // Renaming does nothing if an earlier attempt has linked `target` to the same file.
    await rm(temporary, { force: true }).catch(() => undefined);
  }
  const top = dirname(firstMade ?? target);
  for (let folder = dirname(target); ; folder = dirname(folder)) {
    await flushFolder(folder);
    if (folder.length <= top.length) return;
  }
}

/** False if the source is gone, which the upload's own `open` then reports. */
async function linkedOrCopied(source: string | undefined, target: string): Promise<boolean> {
  if (source === undefined) return false;
  const copy = (): Promise<void> => copyFile(source, target, constants.COPYFILE_FICLONE);
  // Other programs find new files by their time.
  const touch = (): Promise<void> => utimes(target, new Date(), new Date());
  return unlessMissing(mayLink(source, dirname(target)) ? link(source, target).then(touch, copy) : copy());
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

export async function flush(location: string, flags = 'r+'): Promise<void> {
  const handle = await open(location, flags);
  await handle.sync().finally(() => handle.close());
}

/** Windows, some network file systems and folders that may not be listed have no way to do this. */
export async function flushFolder(location: string): Promise<void> {
  const unsupported = ['EPERM', 'EACCES', 'EISDIR', 'EINVAL', 'ENOTSUP'];
  await ifPossible(flush(location, 'r'), (error) => unsupported.includes(codeOf(error)));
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
