import { Refused } from '../../../base/errors.ts';
import type { OpenContext, SettingsOf } from '../../connectors.ts';
import type { FileEntry, FileStore, Upload } from '../file-store.ts';
import { FileSystemStore } from '../file-system-store.ts';
import { checkPath, folderPrefix } from '../paths.ts';
import type { RenamingStore } from '../remove-aside.ts';
import { fileChanged } from '../store-errors.ts';
import { shareAddress } from './address.ts';
import { fromFileTime } from './bytes.ts';
import { explain, explainConnecting } from './explain.ts';
import { entriesIn, GONE, lookAt, move, remove, TO_READ, writeWhole } from './files.ts';
import { connectShare, type ShareAddress } from './handshake.ts';
import { identityOf, type Whereabouts, whereabouts } from './links.ts';
import type { FileAttributes } from './replies.ts';
import type { Share } from './share.ts';
import { hasStatus, tolerating } from './status.ts';

/** A backslash would add a folder, and a colon would name a hidden stream inside another file. */
const NOT_IN_NAMES = /[\\:*?"<>|]|[^ -\uffff]/;
const LONGEST_PATH = 4096;
const DEEPEST_FOLDER = 60;

/** The path of each folder that has been listed, by its identity. */
type Walked = Map<string, string>;

export async function openSmb(settings: SettingsOf<'smb'>, context: OpenContext): Promise<FileStore> {
  const root = (settings.path ?? '').split(/[/\\]/).filter((name) => name !== '' && name !== '.');
  const store = new NetworkShare(
    shareAddress(settings, context.name),
    checkPath(root.join('/'), context.name),
    context,
  );
  await store.connection();
  return store;
}

/** All callers share one connection, which is made again if it breaks. */
class NetworkShare extends FileSystemStore implements FileStore, RenamingStore {
  readonly defaultMinAge = 0;
  /** Samba may hold back a file's new time for two seconds, and FAT keeps none finer. */
  readonly tagResolution = 2000;
  readonly #address: ShareAddress;
  readonly #root: string;
  #share: Share | undefined;
  #connecting: Promise<Share> | undefined;

  constructor(address: ShareAddress, root: string, context: OpenContext) {
    super(context);
    this.#address = address;
    this.#root = root;
  }

  async connection(): Promise<Share> {
    if (this.#share?.isOpen) return this.#share;
    this.#connecting ??= this.#connect();
    return this.#connecting;
  }

  locate(path: string): string {
    const { host, share } = this.#address;
    return `\\\\${host}\\${share}\\${(folderPrefix(this.#root) + path).replaceAll('/', '\\')}`;
  }

  async *list(folder: string): AsyncGenerator<FileEntry[]> {
    this.at(folder);
    if (this.#root !== '' && (await this.#onShare('list', '', lookAt)) === undefined) {
      throw this.errors.rootMissing(`the folder ${this.locate('')}`, 'Create it, or correct "path".');
    }
    yield* this.#walk(folderPrefix(folder), 0, new Map());
  }

  async stat(path: string): Promise<FileEntry | undefined> {
    const found = await this.#onShare('look at', path, lookAt);
    return found === undefined || found.isFolder ? undefined : entryOf(path, found);
  }

  async *read({ path, tag }: FileEntry): AsyncGenerator<Uint8Array> {
    if (NOT_IN_NAMES.test(path)) throw this.errors.badFile(path, "has a name that SMB can't open", 'Rename it.');
    try {
      yield* readExactly(await this.connection(), this.at(path), { path, tag });
    } catch (error) {
      const inUse = hasStatus(error, 'SHARING_VIOLATION', 'FILE_LOCK_CONFLICT');
      if (inUse || hasStatus(error, ...GONE, 'END_OF_FILE', 'FILE_IS_A_DIRECTORY')) throw fileChanged(path);
      throw this.explain('read', path, error);
    }
  }

  write(path: string, upload: Upload): Promise<void> {
    return this.#onShare('write', path, async (share, target) => {
      const temporary = this.at(await this.temporaryFor(path));
      await writeWhole(share, { path: target, temporary }, () => upload.open(), this.context.clock);
    });
  }

  remove(path: string): Promise<void> {
    return this.#onShare('remove', path, remove);
  }

  rename(from: string, to: string): Promise<boolean> {
    return this.#onShare('remove', from, async (share, source) => {
      const moved = await move(share, source, this.at(to)).catch(tolerating('SHARING_VIOLATION'));
      if (moved === undefined) throw fileChanged(from);
      return moved;
    });
  }

  renameIfFree(from: string, to: string): Promise<boolean> {
    return this.#onShare('put back', to, async (share, target) => {
      const outcome = await move(share, this.at(from), target).catch(tolerating('OBJECT_NAME_COLLISION'));
      return outcome !== undefined;
    });
  }

  async close(): Promise<void> {
    await this.#connecting?.catch(() => undefined);
    this.#share?.disconnect();
  }

  async #connect(): Promise<Share> {
    try {
      this.#share = await connectShare(this.#address, this.context.clock.now());
      return this.#share;
    } catch (error) {
      throw explainConnecting(this.errors, this.#address, error);
    } finally {
      this.#connecting = undefined;
    }
  }

  /** The path from the top of the share. */
  protected at(path: string): string {
    const { name } = this.context;
    const full = (folderPrefix(this.#root) + checkPath(path, name)).replace(/\/$/, '');
    if (!NOT_IN_NAMES.test(full) && full.length <= LONGEST_PATH) return full;
    throw new Refused('BAD_PATH', `Connection ${name}: a network share can't hold the path ${JSON.stringify(full)}`, {
      hint: `Leave out \\ : * ? " < > | and control characters, and keep it under ${LONGEST_PATH} characters.`,
    });
  }

  async *#walk(prefix: string, depth: number, walked: Walked, above?: Whereabouts): AsyncGenerator<FileEntry[]> {
    const action = `list ${this.locate(prefix)}`;
    if (depth > DEEPEST_FOLDER) {
      throw this.errors.failed(action, 'the folders go on too deep', 'Remove the link that leads back up.');
    }
    const folders: string[] = [];
    let here: Whereabouts | undefined;
    try {
      const [share, location] = [await this.connection(), this.at(prefix)];
      for await (const page of entriesIn(share, location)) {
        if (here === undefined && page.length > 0) {
          const [found, identity] = await Promise.all([
            whereabouts(share, location, page, above),
            identityOf(share, location),
          ]);
          if (found === undefined) return;
          here = found;
          if (here.tops.length === 1 && identity !== undefined) this.#requireFirstVisit(walked, identity, prefix);
        }
        for (const { name, isFolder, isSystem } of page) if (isFolder && !isSystem) folders.push(name);
        const files = page.filter(({ isFolder }) => !isFolder).map((file) => entryOf(prefix + file.name, file));
        if (files.length > 0) yield files;
      }
    } catch (error) {
      throw explain(this.errors, action, error);
    }
    for (const name of folders) yield* this.#walk(`${prefix}${name}/`, depth + 1, walked, here);
  }

  /** Where the server doesn't say which of two names is the link, either choice could double rows later. */
  #requireFirstVisit(walked: Walked, identity: string, prefix: string): void {
    const other = walked.get(identity);
    walked.set(identity, prefix);
    if (other === undefined) return;
    const reason = `it is the same folder as ${this.locate(other)}, so its files would load twice`;
    const hint = 'Remove the link, or give the input a "folder" that holds only one of them.';
    throw this.errors.failed(`list ${this.locate(prefix)}`, reason, hint);
  }

  protected async *namesIn(location: string): AsyncGenerator<string> {
    for await (const page of entriesIn(await this.connection(), location)) yield* page.map(({ name }) => name);
  }

  protected explain(verb: string, path: string, error: unknown): unknown {
    return explain(this.errors, `${verb} ${this.locate(path)}`, error);
  }

  #onShare<T>(verb: string, path: string, work: (share: Share, location: string) => Promise<T>): Promise<T> {
    return this.attempt(verb, path, async (location) => work(await this.connection(), location));
  }
}

function tagOf({ size, writtenAt }: FileAttributes): string {
  return `${size.toString(36)}-${writtenAt.toString(36)}`;
}

function entryOf(path: string, found: FileAttributes): FileEntry {
  return { path, size: found.size, modifiedAt: fromFileTime(found.writtenAt), tag: tagOf(found) };
}

async function* readExactly(
  share: Share,
  location: string,
  { path, tag }: Pick<FileEntry, 'path' | 'tag'>,
): AsyncGenerator<Uint8Array> {
  // Holding the file keeps out other SMB clients, but not programs on the server itself.
  const checkUnchanged = async (): Promise<void> => {
    const now = await lookAt(share, location);
    if (now === undefined || tagOf(now) !== tag) throw fileChanged(path);
  };
  const file = await share.open(location, TO_READ);
  try {
    if (tagOf(file) !== tag) throw fileChanged(path);
    let received = 0;
    for await (const piece of share.read(file)) {
      received += piece.length;
      if (received > file.size) await checkUnchanged();
      yield piece;
    }
  } finally {
    await share.release(file);
  }
  await checkUnchanged();
}
