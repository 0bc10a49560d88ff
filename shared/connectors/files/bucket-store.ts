import { FileChanged, type FileEntry, type FileStore, type Upload } from './file-store.ts';
import { checkPath, climbs, folderPrefix } from './paths.ts';
import { fileChanged, type StoreErrors, storeErrors } from './store-errors.ts';

export type BucketVerb = 'list' | 'read' | 'write' | 'remove';

/** Its `path` is the whole key. `revision` is what a conditional delete names, where that isn't the tag. */
export type StoredObject = FileEntry & { revision?: string };

/** What S3, Azure and Google have in common: objects under flat keys, whose tags are versions. */
export abstract class BucketStore implements FileStore {
  readonly defaultMinAge = 0;
  protected readonly errors: StoreErrors;
  /** Empty, or ends in a slash. */
  readonly #root: string;

  constructor(
    private readonly connection: string,
    protected readonly address: string,
    prefix = '',
  ) {
    this.errors = storeErrors(connection);
    this.#root = folderPrefix(prefix.replace(/^\/+/, ''));
  }

  protected abstract objectsUnder(prefix: string): AsyncIterable<StoredObject[]>;
  protected abstract head(key: string): Promise<StoredObject | undefined>;
  protected abstract download(key: string, entry: FileEntry): AsyncIterable<Uint8Array>;
  protected abstract upload(key: string, upload: Upload): Promise<void>;
  /** False if the object is no longer at `revision`. */
  protected abstract delete(key: string, revision?: string): Promise<boolean>;
  /** Whether an error says that there is no such object. */
  protected abstract isMissing(error: unknown): boolean;
  /** Puts an error of the service into Dogear's words, and returns any other as it is. */
  protected abstract explain(verb: BucketVerb, key: string, error: unknown): unknown;

  locate(path: string): string {
    return `${this.address}/${this.#root}${path}`;
  }

  async *list(folder: string): AsyncGenerator<FileEntry[]> {
    const prefix = folderPrefix(this.keyOf(folder));
    try {
      for await (const page of this.objectsUnder(prefix)) yield page.flatMap((object) => this.#fileIn(object) ?? []);
    } catch (error) {
      throw this.explain('list', prefix, error);
    }
  }

  async stat(path: string): Promise<FileEntry | undefined> {
    const key = this.keyOf(path);
    const object = await this.#unlessMissing('read', key, this.head(key));
    return object && this.#fileIn(object);
  }

  async *read(entry: FileEntry): AsyncGenerator<Uint8Array> {
    const key = this.#keyOfListed(entry.path);
    try {
      yield* this.download(key, entry);
    } catch (error) {
      if (error instanceof FileChanged || this.isMissing(error)) throw fileChanged(entry.path);
      throw this.explain('read', key, error);
    }
  }

  async write(path: string, upload: Upload): Promise<void> {
    const key = this.keyOf(path);
    await this.upload(key, upload).catch((error: unknown) => Promise.reject(this.explain('write', key, error)));
  }

  async remove(path: string): Promise<void> {
    const key = this.keyOf(path);
    await this.#unlessMissing('remove', key, this.delete(key));
  }

  /** Looks first, because a tag may not be a revision, and some S3-compatible services ignore a delete's condition. */
  async removeVersion({ path, tag }: FileEntry): Promise<boolean> {
    const key = this.#keyOfListed(path);
    const current = await this.#unlessMissing('read', key, this.head(key));
    if (current?.tag !== tag) return current === undefined;
    return (await this.#unlessMissing('remove', key, this.delete(key, current.revision ?? tag))) ?? true;
  }

  async close(): Promise<void> {}

  protected keyOf(path: string): string {
    return this.#root + checkPath(path, this.connection);
  }

  /** For a path that a listing gave. A key may start with a slash, and one bad key must not stop the other files. */
  #keyOfListed(path: string): string {
    if (climbs(path)) throw this.errors.badFile(path, 'has ".." in its name', 'Rename the file.');
    return this.#root + path;
  }

  /** Undefined for the empty objects that consoles and Hadoop make to stand for folders. */
  #fileIn({ path: key, size, modifiedAt, tag }: StoredObject): FileEntry | undefined {
    const isFolder = size === 0 && (key.endsWith('/') || key.endsWith('_$folder$'));
    return isFolder ? undefined : { path: key.slice(this.#root.length), size, modifiedAt, tag };
  }

  #unlessMissing<T>(verb: BucketVerb, key: string, work: Promise<T>): Promise<T | undefined> {
    return work.catch((error) => (this.isMissing(error) ? undefined : Promise.reject(this.explain(verb, key, error))));
  }
}
