import { rm } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import type { Entry, ZipFile } from 'yauzl';
import { reasonOf } from '../../base/errors.ts';
import { counted } from '../../base/messages.ts';
import { type Chunks, type Content, type StoredContent, saveAs, scratchPath } from './content.ts';
import { damaged, Fault } from './fault.ts';
import { MOST_ZIP_MEMBERS } from './limits.ts';

export interface ZipMember {
  name: string;
  /** Unpacked. Reading fails if there is more or less than this. */
  size: number;
  packedSize: number;
  chunks: Chunks;
}

/** Gives `use` a zip's files in their stored order. No member's name is ever used as a path on this machine. */
export async function withZip(
  content: Content,
  scratch: string,
  use: (members: ZipMember[]) => Promise<void>,
): Promise<void> {
  const stored = content.stored ?? { localPath: scratchPath(scratch, 'zip') };
  let zip: ZipFile | undefined;
  try {
    if (content.stored === undefined && 'localPath' in stored) await saveAs(stored.localPath, content);
    zip = await open(stored).catch(asDamage);
    await use(await membersOf(zip).catch(asDamage));
  } finally {
    zip?.close();
    if (content.stored === undefined && 'localPath' in stored) await rm(stored.localPath, { force: true });
  }
}

/** An error of the disk's, or one already explained, is not the archive's fault. */
export function asDamage(error: unknown): never {
  if (error instanceof Fault || (error instanceof Error && 'syscall' in error)) throw error;
  throw damaged('archive', reasonOf(error));
}

async function open(stored: StoredContent): Promise<ZipFile> {
  const { default: yauzl } = await import('yauzl');
  const options = { autoClose: false };
  return 'bytes' in stored
    ? yauzl.fromBufferPromise(stored.bytes, options)
    : yauzl.openPromise(stored.localPath, options);
}

async function membersOf(zip: ZipFile): Promise<ZipMember[]> {
  if (zip.entryCount > MOST_ZIP_MEMBERS) {
    const reason = `it holds more than the limit of ${counted(MOST_ZIP_MEMBERS, 'file')}`;
    throw new Fault({ reason, hint: 'Split the archive.' });
  }
  const members: ZipMember[] = [];
  for await (const entry of zip.eachEntry()) {
    if (entry.fileName.endsWith('/')) continue;
    if (entry.isEncrypted()) throw new Fault({ reason: 'it has a password', hint: 'Have it zipped without one.' });
    const { fileName: name, uncompressedSize: size, compressedSize: packedSize } = entry;
    members.push({ name, size, packedSize, chunks: () => checked(zip, entry) });
  }
  return members;
}

async function* checked(zip: ZipFile, entry: Entry): AsyncGenerator<Buffer> {
  let checksum = 0;
  try {
    for await (const chunk of await zip.openReadStreamPromise(entry)) {
      checksum = crc32(chunk, checksum);
      yield chunk;
    }
  } catch (error) {
    asDamage(error);
  }
  if (checksum !== entry.crc32) throw damaged('archive', 'a checksum does not match');
}
