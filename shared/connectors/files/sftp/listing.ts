import type { FileEntryWithStats, Stats } from 'ssh2';
import type { FileEntry } from '../file-store.ts';
import { hasBadName, overlap } from '../paths.ts';
import { type SftpSession, status, unless } from './session.ts';

const FOLDERS_AT_ONCE = 16;

interface RemoteFolder {
  /** On the server, with no links in it. */
  location: string;
  prefix: string;
  /** Where the walk began, and where it has left by a link. */
  tops: string[];
}

export function entryOf(path: string, { size, mtime }: Stats): FileEntry {
  return { path, size, modifiedAt: new Date((mtime ?? 0) * 1000).toISOString(), tag: `${size}-${mtime}` };
}

export function statsOf(session: SftpSession, location: string): Promise<Stats | undefined> {
  return unless(
    status.noSuchFile,
    session.ask<Stats>((sftp, answer) => sftp.stat(location, answer)),
  );
}

export function realPath(session: SftpSession, location: string): Promise<string> {
  return session.ask<string>((sftp, answer) => sftp.realpath(location, answer));
}

/** What one folder holds, a page at a time. A folder that is gone holds nothing. */
export async function* pagesIn(session: SftpSession, location: string): AsyncGenerator<FileEntryWithStats[]> {
  const opening = session.ask<Buffer>((sftp, answer) => sftp.opendir(location, answer));
  const handle = await (hasBadName(location) ? opening : unless(status.noSuchFile, opening));
  if (handle === undefined) return;
  const nextPage = (): Promise<FileEntryWithStats[] | undefined> =>
    unless(
      status.endOfFile,
      session.ask((sftp, answer) => sftp.readdir(handle, answer)),
    );
  try {
    for (let page = await nextPage(); page !== undefined; page = await nextPage()) yield page;
  } finally {
    session.release(handle);
  }
}

/** Reads several folders at once. Links are followed, but not to a folder that the walk covers anyway. */
export async function* filesUnder(session: SftpSession, location: string, prefix: string): AsyncGenerator<FileEntry[]> {
  const waiting: RemoteFolder[] = [{ location, prefix, tops: [location] }];
  let open: AsyncGenerator<FileEntry[]>[] = [];
  try {
    while (open.length + waiting.length > 0) {
      open.push(...waiting.splice(0, FOLDERS_AT_ONCE - open.length).map((folder) => filesIn(session, folder, waiting)));
      const pages = await Promise.all(open.map((folder) => folder.next()));
      open = open.filter((_, index) => !pages[index]?.done);
      const files = pages.flatMap((page) => (page.done ? [] : page.value));
      if (files.length > 0) yield files;
    }
  } finally {
    await Promise.allSettled(open.map((folder) => folder.return(undefined)));
  }
}

async function* filesIn(
  session: SftpSession,
  folder: RemoteFolder,
  subfolders: RemoteFolder[],
): AsyncGenerator<FileEntry[]> {
  async function visit({ filename, attrs }: FileEntryWithStats): Promise<FileEntry[]> {
    const location = `${folder.location.replace(/\/$/, '')}/${filename}`;
    const path = folder.prefix + filename;
    const isDescribed = attrs.isDirectory() || (attrs.isFile() && attrs.size !== undefined);
    const stats = isDescribed ? attrs : await statsOf(session, location);
    if (stats === undefined || filename === 'lost+found') return [];
    if (attrs.isSymbolicLink() && isFile(stats)) return [{ ...entryOf(path, stats), isLink: true }];
    if (!stats.isDirectory()) return isFile(stats) ? [entryOf(path, stats)] : [];
    const target = attrs.isSymbolicLink() ? await realPath(session, location) : undefined;
    if (target === undefined) subfolders.push({ location, prefix: `${path}/`, tops: folder.tops });
    else if (!folder.tops.some((top) => overlap(top, target))) {
      subfolders.push({ location: target, prefix: `${path}/`, tops: [...folder.tops, target] });
    }
    return [];
  }

  for await (const page of pagesIn(session, folder.location)) yield (await Promise.all(page.map(visit))).flat();
}

/** Some servers leave the kind out of a plain file's mode. */
export function isFile(stats: Stats): boolean {
  return stats.isFile() || (stats.mode & 0o170000) === 0;
}
