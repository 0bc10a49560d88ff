import { type BigIntStats, existsSync, realpathSync } from 'node:fs';
import { link, rename, unlink } from 'node:fs/promises';
import { join, resolve, sep } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { codeOf, DogearError, succeeds } from '../../../base/errors.ts';
import type { OpenContext, SettingsOf } from '../../connectors.ts';
import { type FileEntry, type FileStore, type Upload, uploadOf } from '../file-store.ts';
import { FileSystemStore } from '../file-system-store.ts';
import { checkPath, folderPrefix } from '../paths.ts';
import type { RenamingStore } from '../remove-aside.ts';
import { fileChanged } from '../store-errors.ts';
import { entriesIn, type FolderFile, filesUnder, statsOf } from './listing.ts';
import { PIECE_BYTES, readAtOnce, readInPieces, tagOf } from './reading.ts';
import { renameIfFree, unlessMissing, writeWhole } from './writing.ts';

const PAGE_FILES = 1000;
const READS_PER_TURN = 200;
const BAD_NAME_TAG = 'bad-name';
/** The kernel stamps files from a clock that ticks every few milliseconds. FAT keeps only every other second. */
const FINE_RESOLUTION = 50;
const COARSE_RESOLUTION = 2000;

const NOT_A_FOLDER = 'A file stands where a folder is needed. Move the file, or correct the path.';
const HINTS: Record<string, string> = {
  ENOTDIR: NOT_A_FOLDER,
  EEXIST: NOT_A_FOLDER,
  EISDIR: 'A folder stands where a file is needed. Move the folder, or correct the path.',
  ENOSPC: 'The disk is full. Free some space and run again.',
  EDQUOT: 'The disk quota is used up. Free some space and run again.',
  EROFS: 'The file system is read-only. Mount it for writing, or choose another folder.',
  EILSEQ: 'Rename the folder.',
  ENAMETOOLONG: 'Use a shorter name.',
};

export async function openFolder(settings: SettingsOf<'folder'>, context: OpenContext): Promise<FileStore> {
  return new FolderStore(resolve(context.directory, settings.path), context);
}

/** Listing and small reads block, which is several times faster than the thread pool, and pause now and then. */
class FolderStore extends FileSystemStore implements FileStore, RenamingStore {
  readonly defaultMinAge = 0;
  readonly isLocal = true;
  tagResolution = FINE_RESOLUTION;
  readonly #root: string;
  #reads = 0;

  constructor(root: string, context: OpenContext) {
    super(context);
    this.#root = root;
    try {
      this.#noteResolution(statsOf(root));
    } catch (error) {
      throw this.explain('open', '', error);
    }
  }

  locate(path: string): string {
    return join(this.#root, path);
  }

  async *list(folder: string): AsyncGenerator<FileEntry[]> {
    try {
      let page: FileEntry[] = [];
      for (const file of filesUnder(this.#realFolder(folder), folderPrefix(folder))) {
        if (page.push(this.#entryOf(file)) < PAGE_FILES) continue;
        yield page;
        page = [];
        await nextTurn();
      }
      if (page.length > 0) yield page;
    } catch (error) {
      throw this.explain('list', folder, error);
    }
  }

  stat(path: string): Promise<FileEntry | undefined> {
    return this.attempt('look at', path, async (location) => {
      const stats = statsOf(location);
      return stats?.isFile() ? this.#entryOf({ path, stats }) : undefined;
    });
  }

  realPath(path: string): Promise<string | undefined> {
    return this.attempt('look at', path, async (location) => statsOf(location) && realpathSync(location));
  }

  async *read(entry: FileEntry): AsyncGenerator<Uint8Array> {
    if (entry.tag === BAD_NAME_TAG) throw this.errors.badFile(entry.path, "has a name that isn't UTF-8", 'Rename it.');
    if (++this.#reads % READS_PER_TURN === 0) await nextTurn();
    try {
      const location = this.#root + sep + checkPath(entry.path, this.context.name);
      const whole = entry.size < PIECE_BYTES ? readAtOnce(location, entry) : undefined;
      if (whole === undefined) yield* readInPieces(location, entry);
      else if (whole.length > 0) yield whole;
    } catch (error) {
      if (['ENOENT', 'ENOTDIR', 'ESTALE'].includes(codeOf(error))) throw fileChanged(entry.path);
      throw this.explain('read', entry.path, error);
    }
  }

  write(path: string, upload: Upload): Promise<void> {
    return this.attempt('write', path, async (target) =>
      writeWhole(target, this.at(await this.temporaryFor(path)), upload),
    );
  }

  /** A hard link fails if its name is taken. The temporary file is named for this try alone, so no rival removes it. */
  create(path: string, bytes: Uint8Array): Promise<boolean> {
    const isLost = (error: unknown): boolean =>
      (error as NodeJS.ErrnoException).syscall === 'link' && codeOf(error) === 'EEXIST';
    return this.attempt('create', path, async (target) =>
      succeeds(
        writeWhole(
          target,
          this.at(await this.temporaryFor(`${path}.${this.context.randomId()}`)),
          uploadOf(bytes),
          link,
        ),
        isLost,
      ),
    );
  }

  async remove(path: string): Promise<void> {
    await this.attempt('remove', path, (location) => unlessMissing(unlink(location)));
  }

  rename(from: string, to: string): Promise<boolean> {
    return this.attempt('remove', from, (location) => unlessMissing(rename(location, this.at(to))));
  }

  renameIfFree(from: string, to: string): Promise<boolean> {
    return this.attempt('put back', to, (location) => renameIfFree(this.at(from), location));
  }

  async close(): Promise<void> {}

  protected at(path: string): string {
    return this.locate(checkPath(path, this.context.name));
  }

  #realFolder(folder: string): string {
    const location = this.at(folder);
    if (statsOf(location) !== undefined) return realpathSync(location);
    if (statsOf(this.#root) !== undefined) return location;
    throw this.errors.rootMissing(`the folder ${this.#root}`, 'Create or mount it, or correct "path".');
  }

  #entryOf({ path, stats, isLink }: FolderFile): FileEntry {
    if (stats === undefined) return { path, size: 0, modifiedAt: new Date(0).toISOString(), tag: BAD_NAME_TAG };
    this.#noteResolution(stats);
    const modifiedAt = new Date(Number(stats.mtimeMs)).toISOString();
    const entry = { path, size: Number(stats.size), modifiedAt, tag: tagOf(stats) };
    return isLink ? { ...entry, isLink } : entry;
  }

  /** Programs can't set the change time, so a round one comes from a file system that keeps no finer times. */
  #noteResolution(stats: BigIntStats | undefined): void {
    if (stats !== undefined && stats.ctimeNs % 10_000_000n === 0n) this.tagResolution = COARSE_RESOLUTION;
  }

  protected *namesIn(location: string): Generator<string> {
    // Asking is far cheaper than failing to open, and a partition's folder is mostly new.
    if (existsSync(location)) for (const entry of entriesIn(location)) yield entry.name;
  }

  protected explain(verb: string, path: string, error: unknown): unknown {
    const code = codeOf(error);
    if (error instanceof DogearError || code === '') return error;
    const place = verb === 'list' ? (error as NodeJS.ErrnoException).path : undefined;
    const action = `${verb} ${place ?? this.locate(path)}`;
    if (code === 'EACCES' || code === 'EPERM') {
      return this.errors.denied(action, 'Give the user that runs Dogear access to it and to the folders above it.');
    }
    if (['ENOENT', 'ESTALE', 'EIO', 'EBUSY', 'EMFILE'].includes(code)) return this.errors.unavailable(action, error);
    return this.errors.failed(action, error, HINTS[code]);
  }
}
