import type { Readable } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { type Bucket, type FileMetadata, IdempotencyStrategy, Storage } from '@google-cloud/storage';
import type { GcsSettings } from '../../../project/connections/gcs.ts';
import type { Resolved } from '../../../project/connections/setting.ts';
import type { OpenContext } from '../../connectors.ts';
import { refusePlainHttp } from '../../plain-http.ts';
import type { FileEntry, FileStore, Upload } from '../file-store.ts';
import { isFolderMarker, type ObjectKeys, objectKeys } from '../object-keys.ts';
import { receive } from '../receive.ts';
import { checkEndpoint, fileChanged, type StoreErrors, storeErrors } from '../store-errors.ts';
import { type GcsDownload, gcsDownload } from './download.ts';
import { explainGcs, type GcsVerb, isMissingObject, statusOf } from './errors.ts';

const CHUNK_BYTES = 8 * 1024 * 1024;
const LISTED_FIELDS =
  'kind,nextPageToken,items(name,size,timeCreated,generation,md5Hash,kmsKeyName,customerEncryption)';

interface ListingPage {
  kind?: string;
  items?: FileMetadata[];
  nextPageToken?: string;
}

export async function openGcs(settings: Resolved<GcsSettings>, { name, clock }: OpenContext): Promise<FileStore> {
  const { bucket, prefix, credentials, endpoint } = settings;
  const errors = storeErrors(name);
  checkEndpoint(endpoint, errors);
  if (!/^[\w.-]+$/.test(bucket)) {
    throw errors.badSetting(`"${bucket}" is not a bucket's name`, 'Give only the name, and any folder as "prefix".');
  }
  const storage = new Storage({
    apiEndpoint: endpoint,
    credentials: credentials === undefined ? undefined : JSON.parse(credentials),
    useAuthWithCustomEndpoint: credentials !== undefined,
    // Writing the same bytes twice is harmless. A longer outage is for the run to wait out.
    retryOptions: { maxRetries: 2, maxRetryDelay: 1, idempotencyStrategy: IdempotencyStrategy.RetryAlways },
  });
  refusePlainHttp(name, storage.baseUrl, settings.tls);
  const download = gcsDownload(storage, Boolean(storage.customEndpoint) && credentials === undefined, clock);
  return new GcsStore(storage.bucket(bucket), download, objectKeys(prefix, name), errors);
}

class GcsStore implements FileStore {
  readonly defaultMinAge = 0;
  readonly #bucket: Bucket;
  readonly #download: GcsDownload;
  readonly #keys: ObjectKeys;
  readonly #errors: StoreErrors;

  constructor(bucket: Bucket, download: GcsDownload, keys: ObjectKeys, errors: StoreErrors) {
    this.#bucket = bucket;
    this.#download = download;
    this.#keys = keys;
    this.#errors = errors;
  }

  locate(path: string): string {
    return `gs://${this.#bucket.name}/${this.#keys.root}${path}`;
  }

  async *list(folder: string): AsyncGenerator<FileEntry[]> {
    const prefix = this.#keys.ofFolder(folder);
    let pageToken: string | undefined;
    try {
      do {
        const query = { prefix, fields: LISTED_FIELDS, prettyPrint: 'false', ...(pageToken && { pageToken }) };
        const body = await this.#download(`b/${this.#bucket.name}/o`, query);
        const { kind, items = [], nextPageToken } = await pageIn(body);
        if (kind !== 'storage#objects') throw Object.assign(new Error('the answer is not a listing'), { status: 200 });
        yield items.flatMap((metadata) => this.#entryOf(metadata) ?? []);
        pageToken = nextPageToken;
      } while (pageToken);
    } catch (error) {
      throw this.#explain('list', folder, error);
    }
  }

  async stat(path: string): Promise<FileEntry | undefined> {
    const metadata = await this.#metadata(this.#keys.ofPath(path), path);
    return metadata && this.#entryOf(metadata);
  }

  /** Asks for one generation, and for the bytes as they are stored, which is what the size and the MD5 describe. */
  async *read({ path, size, tag }: FileEntry): AsyncGenerator<Uint8Array> {
    const key = this.#keys.ofListed(path);
    const metadata = await this.#metadata(key, path);
    if (metadata === undefined || tagOf(metadata) !== tag) throw fileChanged(path);
    const object = `b/${this.#bucket.name}/o/${encodeURIComponent(key)}`;
    try {
      yield* receive(await this.#download(object, { alt: 'media', generation: String(metadata.generation) }), size);
    } catch (error) {
      throw isMissingObject(error) ? fileChanged(path) : this.#explain('read', path, error);
    }
  }

  async write(path: string, upload: Upload): Promise<void> {
    const file = this.#bucket.file(this.#keys.ofPath(path));
    try {
      const bytes = await upload.open();
      if (upload.size <= CHUNK_BYTES) await file.save(await buffer(bytes), { resumable: false, validation: false });
      else await pipeline(bytes, file.createWriteStream({ chunkSize: CHUNK_BYTES, validation: false }));
    } catch (error) {
      throw this.#explain('write', path, error);
    }
  }

  async remove(path: string): Promise<void> {
    await this.#delete(this.#keys.ofPath(path), path);
  }

  async removeVersion({ path, tag }: FileEntry): Promise<boolean> {
    const key = this.#keys.ofListed(path);
    const current = await this.#metadata(key, path);
    return current === undefined || (tagOf(current) === tag && this.#delete(key, path, current.generation));
  }

  async close(): Promise<void> {}

  #entryOf(metadata: FileMetadata): FileEntry | undefined {
    const { name = '', timeCreated = 0 } = metadata;
    const size = Number(metadata.size);
    if (isFolderMarker(name, size)) return undefined;
    return {
      path: this.#keys.pathOf(name),
      size,
      modifiedAt: new Date(timeCreated).toISOString(),
      tag: tagOf(metadata),
    };
  }

  async #metadata(key: string, path: string): Promise<FileMetadata | undefined> {
    try {
      return (await this.#bucket.file(key).getMetadata())[0];
    } catch (error) {
      if (isMissingObject(error)) return undefined;
      throw this.#explain('read', path, error);
    }
  }

  async #delete(key: string, path: string, generation?: string | number): Promise<boolean> {
    try {
      await this.#bucket.file(key).delete(generation === undefined ? {} : { ifGenerationMatch: generation });
    } catch (error) {
      if (statusOf(error) === 412) return false;
      if (!isMissingObject(error)) throw this.#explain('remove', path, error);
    }
    return true;
  }

  #explain(verb: GcsVerb, path: string, error: unknown): unknown {
    return explainGcs(this.#errors, verb, this.locate(path), error);
  }
}

async function pageIn(body: Readable): Promise<ListingPage> {
  const json = await text(receive(body, undefined));
  return json.trimStart().startsWith('{') ? JSON.parse(json) : {};
}

/**
 * The MD5 comes first, because the generation also changes when the same bytes are uploaded again. Composite objects
 * have none. Under a customer's key a listing leaves it out, so it is never used there: both ways must give one tag.
 */
function tagOf({ md5Hash, generation, kmsKeyName, customerEncryption }: FileMetadata): string {
  return md5Hash && !kmsKeyName && !customerEncryption ? `md5:${md5Hash}` : `generation:${generation}`;
}
