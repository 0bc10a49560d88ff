import type { S3Settings } from '../../../project/connections/s3.ts';
import type { Resolved } from '../../../project/connections/setting.ts';
import type { OpenContext } from '../../connectors.ts';
import { refusePlainHttp } from '../../plain-http.ts';
import type { FileEntry, FileStore, Upload } from '../file-store.ts';
import { isFolderMarker, type ObjectKeys, objectKeys } from '../object-keys.ts';
import { checkEndpoint, fileChanged, type StoreErrors, storeErrors } from '../store-errors.ts';
import { endpointOf, S3Bucket } from './bucket.ts';
import { explainS3, isMissingKey, type S3Verb, statusOf } from './errors.ts';

const MOST_COPY_BYTES = 5 * 1024 ** 3;

export async function openS3(settings: Resolved<S3Settings>, context: OpenContext): Promise<FileStore> {
  checkSettings(settings, storeErrors(context.name));
  refusePlainHttp(context.name, endpointOf(settings), settings.tls);
  return new S3Store(settings, context.name);
}

function checkSettings(settings: Resolved<S3Settings>, errors: StoreErrors): void {
  const { bucket, endpoint, accessKeyId, secretAccessKey } = settings;
  if (/--xa?-s3$/.test(bucket)) {
    throw errors.badSetting(`${bucket} is a directory bucket, which sends no events`, 'Use a general purpose bucket.');
  }
  if (bucket === '' || (bucket.includes('/') && !bucket.startsWith('arn:'))) {
    throw errors.badSetting(`"${bucket}" is not a bucket's name`, 'Give only the name, and any folder as "prefix".');
  }
  if (Boolean(accessKeyId) !== Boolean(secretAccessKey)) {
    throw errors.badSetting('only one of "accessKeyId" and "secretAccessKey" has a value', 'Set both or neither.');
  }
  checkEndpoint(endpoint, errors);
}

class S3Store implements FileStore {
  readonly defaultMinAge = 0;
  readonly #settings: Resolved<S3Settings>;
  readonly #bucket: S3Bucket;
  readonly #keys: ObjectKeys;
  readonly #errors: StoreErrors;

  constructor(settings: Resolved<S3Settings>, name: string) {
    this.#settings = settings;
    this.#bucket = new S3Bucket(settings);
    this.#keys = objectKeys(settings.prefix, name);
    this.#errors = storeErrors(name);
  }

  locate(path: string): string {
    return `s3://${this.#settings.bucket}/${this.#keys.root}${path}`;
  }

  async *list(folder: string): AsyncGenerator<FileEntry[]> {
    const prefix = this.#keys.ofFolder(folder);
    try {
      for await (const page of this.#bucket.list(prefix)) {
        yield page
          .filter(({ path, size }) => !isFolderMarker(path, size))
          .map((object) => ({ ...object, path: this.#keys.pathOf(object.path) }));
      }
    } catch (error) {
      throw this.#explain('list', prefix, error);
    }
  }

  async stat(path: string): Promise<FileEntry | undefined> {
    const object = await this.#head(this.#keys.ofPath(path));
    return object === undefined || isFolderMarker(object.path, object.size) ? undefined : { ...object, path };
  }

  async *read({ path, tag }: FileEntry): AsyncGenerator<Uint8Array> {
    const key = this.#keys.ofListed(path);
    try {
      const object = await this.#bucket.get(key, { tag });
      // Some S3-compatible services ignore If-Match.
      if (object.tag !== tag) {
        object.discard();
        throw fileChanged(path);
      }
      yield* object.bytes;
    } catch (error) {
      if (isMissingKey(error) || statusOf(error) === 412) throw fileChanged(path);
      if ((error as Error).name !== 'InvalidObjectState') throw this.#explain('read', key, error);
      throw this.#errors.badFile(path, 'is archived', 'Restore the object, or set "onBadFile: skip" on the input.');
    }
  }

  async write(path: string, upload: Upload): Promise<void> {
    const key = this.#keys.ofPath(path);
    try {
      if (!(await this.#copied(key, upload))) await this.#bucket.put(key, await upload.open(), upload.size);
    } catch (error) {
      throw this.#explain('write', key, error);
    }
  }

  async remove(path: string): Promise<void> {
    await this.#delete(this.#keys.ofPath(path));
  }

  /** Looks first, because some S3-compatible services ignore the condition on a delete. */
  async removeVersion({ path, tag }: FileEntry): Promise<boolean> {
    const key = this.#keys.ofListed(path);
    const current = await this.#head(key);
    return current === undefined || (current.tag === tag && this.#delete(key, tag));
  }

  async close(): Promise<void> {
    this.#bucket.close();
  }

  async #head(key: string): Promise<FileEntry | undefined> {
    try {
      return await this.#bucket.head(key);
    } catch (error) {
      if (isMissingKey(error)) return undefined;
      throw this.#explain('read', key, error);
    }
  }

  async #delete(key: string, tag?: string): Promise<boolean> {
    try {
      await this.#bucket.delete(key, tag);
    } catch (error) {
      if (statusOf(error) === 412) return false;
      if (statusOf(error) === 501 && tag !== undefined) return this.#delete(key);
      if (!isMissingKey(error)) throw this.#explain('remove', key, error);
    }
    return true;
  }

  /**
   * Lets S3 copy the bytes where one identity reaches both buckets. If the source is missing or the copy is denied,
   * the plain way takes over, whose errors say which side is at fault.
   */
  async #copied(key: string, { s3, size }: Upload): Promise<boolean> {
    const { endpoint, accessKeyId } = this.#settings;
    if (s3 === undefined || size > MOST_COPY_BYTES || endpoint || accessKeyId) return false;
    try {
      await this.#bucket.copy(key, s3);
      return true;
    } catch (error) {
      if (isMissingKey(error) || statusOf(error) === 403) return false;
      throw error;
    }
  }

  #explain(verb: S3Verb, key: string, error: unknown): unknown {
    return explainS3(this.#errors, verb, this.#settings.bucket, key, error);
  }
}
