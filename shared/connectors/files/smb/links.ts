import { ifPossible } from '../../../base/errors.ts';
import { overlap, splitPath } from '../paths.ts';
import { TO_LOOK } from './files.ts';
import type { Listed } from './replies.ts';
import { INFO } from './requests.ts';
import type { Share } from './share.ts';
import { StatusError } from './status.ts';

// A server shows a link to a folder as a plain folder, but gives away the real path of whatever lies in it.

/** One of a folder's entries may have gone, or be a link itself. */
const MOST_ENTRIES_ASKED = 3;

/** Where a folder really is, and where its walk began or has left by a link. Paths start at the top of the share. */
export interface Whereabouts {
  real: string;
  tops: string[];
}

/**
 * Where the folder at `location` is, given some of its entries and where the folder above it is. Undefined for a link
 * to a folder that the walk covers anyway: those files would come twice, or for ever.
 */
export async function whereabouts(
  share: Share,
  location: string,
  entries: Listed[],
  above: Whereabouts | undefined,
): Promise<Whereabouts | undefined> {
  const expected = above === undefined ? location : below(above.real, splitPath(location).name);
  const real = await realPath(share, location, entries, expected);
  if (above === undefined) return { real, tops: [real] };
  if (real === expected) return { real, tops: above.tops };
  const isCovered = above.tops.some(
    (top) => top === '' || real === '' || overlap(top.toLowerCase(), real.toLowerCase()),
  );
  return isCovered ? undefined : { real, tops: [...above.tops, real] };
}

/** Equal for two paths to one folder. The time tells apart the top folders of several file systems. */
export function identityOf(share: Share, location: string): Promise<string | undefined> {
  return unlessRefused(
    share.withFile(location, TO_LOOK, async (folder) => {
      const id = await share.info(folder, INFO.fileId);
      return id.some((byte) => byte !== 0) ? `${id.toString('hex')}-${folder.writtenAt}` : undefined;
    }),
  );
}

async function realPath(share: Share, location: string, entries: Listed[], expected: string): Promise<string> {
  for (const { name } of entries.slice(0, MOST_ENTRIES_ASKED)) {
    const asking = share.withFile(below(location, name), TO_LOOK, (entry) => share.info(entry, INFO.realPath));
    const path = (await unlessRefused(asking))?.subarray(4).toString('utf16le').replaceAll('\\', '/');
    if (path === undefined) continue;
    const folder = splitPath(path).prefix.slice(0, -1);
    if (folder === expected) break;
    const identity = await identityOf(share, location);
    if (identity !== undefined && identity === (await identityOf(share, folder))) return folder;
  }
  return expected;
}

function below(folder: string, name: string): string {
  return folder === '' ? name : `${folder}/${name}`;
}

/** Not every server answers such questions. */
function unlessRefused<T>(asking: Promise<T>): Promise<T | undefined> {
  return ifPossible(asking, (error) => error instanceof StatusError);
}
