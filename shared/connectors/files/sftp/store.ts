import { posix } from 'node:path';
import { succeeds } from '../../../base/errors.ts';
import type { OpenContext, SettingsOf } from '../../connectors.ts';
import type { FileEntry, FileStore, Upload } from '../file-store.ts';
import { FileSystemStore } from '../file-system-store.ts';
import { checkPath, folderPrefix, hasBadName } from '../paths.ts';
import type { RenamingStore } from '../remove-aside.ts';
import { fileChanged, storeErrors } from '../store-errors.ts';
import { fill, makeFolder, namesIn, readExactly } from './files.ts';
import { entryOf, filesUnder, isFile, realPath, statsOf } from './listing.ts';
import { SessionLost, SftpSession, status, statusOf, unless } from './session.ts';
import { signIn } from './sign-in.ts';

export async function openSftp(settings: SettingsOf<'sftp'>, context: OpenContext): Promise<FileStore> {
  const session = await SftpSession.start(await signIn(settings, context.name)).catch((error: unknown) => {
    throw storeErrors(context.name).unavailable(`start SFTP on ${settings.host}`, error);
  });
  return new SftpStore(session, settings, context);
}

class SftpStore extends FileSystemStore implements FileStore, RenamingStore {
  /** SFTP gives whole seconds, and some servers only every other one. */
  readonly tagResolution = 2000;
  /** A file is listed from its first byte, and nothing tells whether its upload has ended. */
  readonly defaultMinAge = 60_000;
  readonly #session: SftpSession;
  readonly #server: string;
  readonly #root: string;

  constructor(session: SftpSession, { host, port = '22', path = '' }: SettingsOf<'sftp'>, context: OpenContext) {
    super(context);
    this.#session = session;
    this.#server = port === '22' ? `${host}` : `${host}:${port}`;
    this.#root = posix.normalize(path.replace(/^~(\/|$)/, ''));
  }

  locate(path: string): string {
    return `sftp://${this.#server}${posix.join(this.#root.startsWith('/') ? '/' : '/~', this.#root, path)}`;
  }

  async *list(folder: string): AsyncGenerator<FileEntry[]> {
    try {
      const location = this.at(folder);
      if ((await statsOf(this.#session, location)) !== undefined) {
        yield* filesUnder(this.#session, await realPath(this.#session, location), folderPrefix(folder));
      } else if ((await statsOf(this.#session, this.#root)) === undefined) {
        throw this.errors.rootMissing(`the folder ${this.locate('')}`, 'Create it, or correct "path".');
      }
    } catch (error) {
      throw this.explain('list', folder, error);
    }
  }

  stat(path: string): Promise<FileEntry | undefined> {
    return this.attempt('look at', path, async (location) => {
      const stats = await statsOf(this.#session, location);
      return stats !== undefined && isFile(stats) ? entryOf(path, stats) : undefined;
    });
  }

  realPath(path: string): Promise<string | undefined> {
    return this.attempt('look at', path, (location) => unless(status.noSuchFile, realPath(this.#session, location)));
  }

  async *read(entry: FileEntry): AsyncGenerator<Uint8Array> {
    const { path } = entry;
    try {
      yield* readExactly(this.#session, this.at(path), entry);
    } catch (error) {
      if (statusOf(error) !== status.noSuchFile) throw this.explain('read', path, error);
      throw hasBadName(path)
        ? this.errors.badFile(path, "has a name that isn't UTF-8", 'Rename it.')
        : fileChanged(path);
    }
  }

  write(path: string, source: Upload): Promise<void> {
    return this.attempt('write', path, async (location) => {
      await makeFolder(this.#session, posix.dirname(location));
      const temporary = await this.temporaryFor(path);
      try {
        await fill(this.#session, this.at(temporary), source);
        await this.#replace(this.at(temporary), location);
      } catch (error) {
        await this.remove(temporary).catch(() => undefined);
        throw error;
      }
    });
  }

  remove(path: string): Promise<void> {
    return this.attempt('remove', path, (location) => unless(status.noSuchFile, this.#unlink(location)));
  }

  rename(from: string, to: string): Promise<boolean> {
    const isGone = (error: unknown): boolean => statusOf(error) === status.noSuchFile;
    return this.attempt('remove', from, (location) => succeeds(this.#replace(location, this.at(to)), isGone));
  }

  /** The protocol's own rename must refuse a name that is taken. Not every server does, so this also looks first. */
  renameIfFree(from: string, to: string): Promise<boolean> {
    return this.attempt('put back', to, async (location) => {
      const isTaken = async (): Promise<boolean> => (await statsOf(this.#session, location)) !== undefined;
      if (await isTaken()) return false;
      try {
        await this.#plainRename(this.at(from), location);
        return true;
      } catch (error) {
        if (await isTaken()) return false;
        throw error;
      }
    });
  }

  async close(): Promise<void> {
    this.#session.close();
  }

  /** A server without OpenSSH's rename can't replace in one step. There the old file goes just before the new comes. */
  async #replace(from: string, to: string): Promise<void> {
    if (await this.#session.askIfKnown((sftp, answer) => sftp.ext_openssh_rename(from, to, answer))) return;
    try {
      await this.#plainRename(from, to);
    } catch (error) {
      if (statusOf(error) === status.permissionDenied) throw error;
      if ((await Promise.all([from, to].map((at) => statsOf(this.#session, at)))).includes(undefined)) throw error;
      await this.#unlink(to);
      await this.#plainRename(from, to);
    }
  }

  #plainRename(from: string, to: string): Promise<void> {
    return this.#session.ask((sftp, answer) => sftp.rename(from, to, answer));
  }

  #unlink(location: string): Promise<void> {
    return this.#session.ask((sftp, answer) => sftp.unlink(location, answer));
  }

  protected at(path: string): string {
    return posix.join(this.#root, checkPath(path, this.context.name));
  }

  protected namesIn(location: string): AsyncIterable<string> {
    return namesIn(this.#session, location);
  }

  protected explain(verb: string, path: string, error: unknown): unknown {
    const action = `${verb} ${this.locate(path)}`;
    if (error instanceof SessionLost) return this.errors.unavailable(action, error);
    if (statusOf(error) === undefined) return error;
    if (statusOf(error) === status.permissionDenied) {
      return this.errors.denied(action, "Ask the server's owner to give the user access to it and all that it holds.");
    }
    const hint =
      'The server may be out of space, a file may stand where a folder is needed, or a name may not be UTF-8.';
    return this.errors.failed(action, error, hint);
  }
}
