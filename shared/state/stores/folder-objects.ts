import { mkdirSync, statSync } from 'node:fs';
import { copyFile, type FileHandle, open, readdir, rename, rm, rmdir, unlink, writeFile } from 'node:fs/promises';
import { dirname, join, relative, sep } from 'node:path';
import { codeOf, Failed, ifPossible, reasonOf } from '../../base/errors.ts';
import { inGroups, LOCAL_FILES_AT_ONCE } from '../../base/in-groups.ts';
import { flush, flushFolder } from '../../connectors/files/folder/writing.ts';
import { systemRandomId } from '../../connectors/real-surroundings.ts';
import { type ObjectStore, objectMissing } from './object-store.ts';

const isGone = (error: unknown): boolean => codeOf(error) === 'ENOENT';

/** The object store of one machine. */
export function folderObjects(root: string): ObjectStore {
  /** `fill` puts the bytes at `path`, by way of `temporary` if it needs one. */
  async function place(key: string, fill: (path: string, temporary: string) => Promise<void>): Promise<void> {
    const path = join(root, key);
    const temporary = `${path}.${systemRandomId()}.tmp`;
    try {
      await inFolder(dirname(path), () => fill(path, temporary));
      await flushFolder(dirname(path));
    } catch (error) {
      await rm(temporary, { force: true }).catch(() => undefined);
      throw new Failed('STATE_UNAVAILABLE', `Dogear can't write to its state in ${root}: ${reasonOf(error)}`, {
        cause: error,
        hint: 'Check that the folder is writable and the disk is not full.',
      });
    }
  }

  const openObject = (key: string): Promise<FileHandle> =>
    open(join(root, key)).catch((error: unknown) => Promise.reject(isGone(error) ? objectMissing(key) : error));

  return {
    put: (key, bytes) =>
      place(key, (path, temporary) => writeFile(temporary, bytes).then(() => publish(temporary, path))),
    putFile: (key, from) => place(key, (path, temporary) => move(from, path, temporary)),
    async get(key, range) {
      const file = await openObject(key);
      try {
        if (range === undefined) return await file.readFile();
        const { buffer, bytesRead } = await file.read(Buffer.alloc(range.end - range.start), { position: range.start });
        return buffer.subarray(0, bytesRead);
      } finally {
        await file.close();
      }
    },
    upload: (key, size) => ({
      size,
      localPath: join(root, key),
      isFlushed: true,
      open: async () => (await openObject(key)).createReadStream({ highWaterMark: 1 << 20 }),
    }),
    locate: (key) => join(root, key),
    async *list(prefix) {
      for await (const path of filesIn(join(root, prefix))) {
        const facts = statSync(path, { throwIfNoEntry: false });
        const key = relative(root, path).replaceAll(sep, '/');
        if (facts !== undefined) yield { key, size: facts.size, modifiedAt: facts.mtime.toISOString() };
      }
    },
    async delete(keys) {
      await inGroups(keys, (key) => ifPossible(unlink(join(root, key)), isGone), { atOnce: LOCAL_FILES_AT_ONCE });
      for (const folder of new Set(keys.map(dirname))) await removeEmpty(root, folder);
    },
  };
}

/** A recursive `readdir` fails as a whole if one folder vanishes meanwhile. */
async function* filesIn(folder: string): AsyncGenerator<string> {
  for (const entry of (await ifPossible(readdir(folder, { withFileTypes: true }), isGone)) ?? []) {
    if (entry.isDirectory()) yield* filesIn(join(folder, entry.name));
    else if (entry.isFile()) yield join(folder, entry.name);
  }
}

/** Another process may remove the folder, as empty, between making it and using it. */
async function inFolder(folder: string, work: () => Promise<void>, attempts = 3): Promise<void> {
  try {
    mkdirSync(folder, { recursive: true });
    await work();
  } catch (error) {
    if (!isGone(error) || attempts === 1) throw error;
    await inFolder(folder, work, attempts - 1);
  }
}

async function removeEmpty(root: string, folder: string): Promise<void> {
  try {
    for (let inner = folder; inner.includes('/'); inner = dirname(inner)) await rmdir(join(root, inner));
  } catch {
    // It holds something else, or has gone already.
  }
}

async function publish(from: string, to: string): Promise<void> {
  await flush(from);
  await rename(from, to);
}

async function move(from: string, to: string, temporary: string): Promise<void> {
  try {
    await publish(from, to);
  } catch (error) {
    if (codeOf(error) !== 'EXDEV') throw error;
    await copyFile(from, temporary);
    await publish(temporary, to);
    await rm(from);
  }
}
