import type { Clock } from '../../../base/surroundings.ts';
import { splitPath } from '../paths.ts';
import type { Listed, Opened } from './replies.ts';
import { ACCESS, DISPOSITION, KIND, type Opening, SHARE } from './requests.ts';
import type { Share } from './share.ts';
import { hasStatus, type StatusName, tolerating } from './status.ts';

// Whole operations on files and folders, by their paths from the top of the share.

export const GONE: StatusName[] = ['OBJECT_NAME_NOT_FOUND', 'OBJECT_PATH_NOT_FOUND', 'NO_SUCH_FILE', 'DELETE_PENDING'];

const existing = { kind: KIND.file, disposition: DISPOSITION.open };
export const TO_LOOK: Opening = { ...existing, kind: 0, access: ACCESS.attributes, share: SHARE.all };
const TO_LIST: Opening = { ...existing, kind: KIND.folder, access: ACCESS.read, share: SHARE.all };
const TO_MAKE_FOLDER: Opening = { ...TO_LOOK, kind: KIND.folder, disposition: DISPOSITION.openOrCreate };
const TO_CREATE: Opening = {
  kind: KIND.file,
  disposition: DISPOSITION.create,
  access: ACCESS.write | ACCESS.delete,
  share: SHARE.nothing,
};

// These don't share writing, so they fail while an uploader has the file open.
export const TO_READ: Opening = { ...existing, access: ACCESS.read, share: SHARE.read | SHARE.delete };
const TO_MOVE: Opening = { ...TO_READ, access: ACCESS.delete };

const PAUSES_WHILE_IN_USE = [10, 40, 150, 400];

export function lookAt(share: Share, path: string): Promise<Opened | undefined> {
  return share.withFile(path, TO_LOOK, async (file) => file).catch(tolerating(...GONE, 'NOT_A_DIRECTORY'));
}

/** The pages of one folder. A missing folder has none. */
export async function* entriesIn(share: Share, path: string): AsyncGenerator<Listed[]> {
  const folder = await share.open(path, TO_LIST).catch(tolerating(...GONE));
  if (folder === undefined) return;
  try {
    yield* share.entries(folder);
  } finally {
    await share.release(folder);
  }
}

/** False if the file is gone. Never replaces another. */
export async function move(share: Share, from: string, to: string): Promise<boolean> {
  const moving = share.withFile(from, TO_MOVE, (file) => share.rename(file, to, false));
  return (await moving.then(() => true).catch(tolerating(...GONE))) ?? false;
}

export async function remove(share: Share, path: string): Promise<void> {
  await share.withFile(path, TO_MOVE, (file) => share.deleteOnClose(file)).catch(tolerating(...GONE));
}

/** Fills `temporary` and renames it over `path`. */
export async function writeWhole(
  share: Share,
  { path, temporary }: { path: string; temporary: string },
  bytes: () => Promise<AsyncIterable<Uint8Array>>,
  clock: Clock,
): Promise<void> {
  const file = await inFolder(share, temporary, TO_CREATE);
  try {
    await share.write(file, await bytes());
    await replace(share, file, path, clock);
  } catch (error) {
    await share.deleteOnClose(file).catch(() => undefined);
    await share.release(file);
    throw error;
  }
  await share.close(file);
}

/** Opens `path`, first making any folders above it that are missing. */
async function inFolder(share: Share, path: string, opening: Opening): Promise<Opened> {
  const folder = splitPath(path).prefix.slice(0, -1);
  const opened = await share.open(path, opening).catch(tolerating(...(folder === '' ? [] : GONE)));
  if (opened !== undefined) return opened;
  const made = await inFolder(share, folder, TO_MAKE_FOLDER).catch(tolerating('OBJECT_NAME_COLLISION'));
  if (made !== undefined) await share.close(made);
  return share.open(path, opening);
}

/** A server won't replace a file that anyone has open, even to look, and calls that a lack of access. */
async function replace(share: Share, file: Opened, path: string, clock: Clock): Promise<void> {
  for (const pause of PAUSES_WHILE_IN_USE) {
    try {
      return await share.rename(file, path, true);
    } catch (error) {
      if (!hasStatus(error, 'ACCESS_DENIED', 'SHARING_VIOLATION')) throw error;
    }
    await clock.sleep(pause);
  }
  // Opening the file alone tells the two apart.
  await share.withFile(path, { ...TO_MOVE, share: SHARE.nothing }, async () => {}).catch(tolerating(...GONE));
  await share.rename(file, path, true);
}
