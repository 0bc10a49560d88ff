import { posix } from 'node:path';
import type { Stats } from 'ssh2';
import { awaitedLater } from '../../../base/awaited-later.ts';
import type { FileEntry, Upload } from '../file-store.ts';
import { fileChanged } from '../store-errors.ts';
import { entryOf, pagesIn, statsOf } from './listing.ts';
import type { SftpSession } from './session.ts';
import { download, upload } from './transfer.ts';

// Whole operations on files and folders, by their locations on the server.

export async function* namesIn(session: SftpSession, location: string): AsyncGenerator<string> {
  for await (const page of pagesIn(session, location)) yield* page.map(({ filename }) => filename);
}

/** Reads to the end, since a gateway to other storage may give a wrong size, or none. */
export async function* readExactly(
  session: SftpSession,
  location: string,
  entry: FileEntry,
): AsyncGenerator<Uint8Array> {
  const handle = await session.ask<Buffer>((sftp, answer) => sftp.open(location, 'r', answer));
  const describe = async (): Promise<FileEntry> => {
    const describing = session.ask<Stats>((sftp, answer) => sftp.fstat(handle, answer));
    // Not every server can describe an open file.
    const stats = await describing.catch(() => statsOf(session, location));
    if (stats === undefined) throw fileChanged(entry.path);
    return entryOf(entry.path, stats);
  };
  const checkAtStart = async (): Promise<string> => {
    const { tag, modifiedAt } = await describe();
    if (tag === entry.tag) return tag;
    if (modifiedAt === entry.modifiedAt && (await isStillListed(session, location, entry))) return tag;
    throw fileChanged(entry.path);
  };
  try {
    const tagAtStart = awaitedLater(checkAtStart());
    const checkUnchanged = async (): Promise<void> => {
      if ((await tagAtStart) !== (await describe()).tag) throw fileChanged(entry.path);
    };
    let received = 0;
    for await (const piece of download(session, handle, entry.size)) {
      await tagAtStart;
      // Either the size was wrong, or the file is growing and may never end.
      if (received <= entry.size && received + piece.length > entry.size) await checkUnchanged();
      received += piece.length;
      yield piece;
    }
    await checkUnchanged();
  } finally {
    session.release(handle);
  }
}

/** Tells a listing whose sizes are wrong from a file that has changed since. */
async function isStillListed(session: SftpSession, location: string, { path, tag }: FileEntry): Promise<boolean> {
  for await (const page of pagesIn(session, posix.dirname(location))) {
    const found = page.find(({ filename }) => filename === posix.basename(location));
    if (found !== undefined) return entryOf(path, found.attrs).tag === tag;
  }
  return false;
}

export async function fill(session: SftpSession, location: string, source: Upload): Promise<void> {
  const handle = await session.ask<Buffer>((sftp, answer) => sftp.open(location, 'w', answer));
  try {
    await upload(session, handle, await source.open());
    await session.askIfKnown((sftp, answer) => sftp.ext_openssh_fsync(handle, answer));
  } catch (error) {
    session.release(handle);
    throw error;
  }
  await session.ask((sftp, answer) => sftp.close(handle, answer));
}

export async function makeFolder(session: SftpSession, location: string): Promise<void> {
  if (posix.dirname(location) === location || (await statsOf(session, location)) !== undefined) return;
  await makeFolder(session, posix.dirname(location));
  try {
    await session.ask((sftp, answer) => sftp.mkdir(location, answer));
  } catch (error) {
    // Another writer may have made it meanwhile.
    if ((await statsOf(session, location)) === undefined) throw error;
  }
}
