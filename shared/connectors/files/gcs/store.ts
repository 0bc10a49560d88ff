import type { Readable } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { type Bucket, type FileMetadata, IdempotencyStrategy, Storage } from '@google-cloud/storage';
import { succeeds } from '../../../base/errors.ts';
import type { OpenContext, SettingsOf } from '../../connectors.ts';
import { refusePlainHttp } from '../../plain-http.ts';
import { BucketStore, type BucketVerb, type StoredObject } from '../bucket-store.ts';
import type { FileEntry, FileStore, Upload } from '../file-store.ts';
import { receive } from '../receive.ts';
import { checkEndpoint, fileChanged, storeErrors } from '../store-errors.ts';
import { type GcsDownload, gcsDownload } from './download.ts';
import { explainGcs, isMissingObject, statusOf } from './errors.ts';

const CHUNK_BYTES = 8 * 1024 * 1024;
const LISTED_FIELDS =
  'kind,nextPageToken,items(name,size,timeCreated,generation,md5Hash,kmsKeyName,customerEncryption)';

interface ListingPage {
  kind?: string;
  items?: FileMetadata[];
  nextPageToken?: string;
}

export async function openGcs(settings: SettingsOf<'gcs'>, { name, clock }: OpenContext): Promise<FileStore> {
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
  return new GcsStore(storage.bucket(bucket), download, name, prefix);
}

class GcsStore extends BucketStore {
  constructor(
    private readonly bucket: Bucket,
    private readonly get: GcsDownload,
    name: string,
    prefix: string | undefined,
  ) {
    super(name, `gs://${bucket.name}`, prefix);
  }

  protected async *objectsUnder(prefix: string): AsyncGenerator<StoredObject[]> {
    let pageToken: string | undefined;
    do {
      const query = { prefix, fields: LISTED_FIELDS, prettyPrint: 'false', ...(pageToken && { pageToken }) };
      const { kind, items = [], nextPageToken } = await pageIn(await this.get(`b/${this.bucket.name}/o`, query));
      if (kind !== 'storage#objects') throw Object.assign(new Error('the answer is not a listing'), { status: 200 });
      yield items.map(objectOf);
      pageToken = nextPageToken;
    } while (pageToken);
  }

  protected async head(key: string): Promise<StoredObject> {
    return objectOf((await this.bucket.file(key).getMetadata())[0]);
  }

  /** Asks for one generation, and for the bytes as they are stored, which is what the size and the MD5 describe. */
  protected async *download(key: string, { path, size, tag }: FileEntry): AsyncGenerator<Uint8Array> {
    const current = await this.head(key);
    if (current.tag !== tag) throw fileChanged(path);
    const object = `b/${this.bucket.name}/o/${encodeURIComponent(key)}`;
    yield* receive(await this.get(object, { alt: 'media', generation: String(current.revision) }), size);
  }

  protected async upload(key: string, upload: Upload): Promise<void> {
    const file = this.bucket.file(key);
    const bytes = await upload.open();
    if (upload.size <= CHUNK_BYTES) await file.save(await buffer(bytes), { resumable: false, validation: false });
    else await pipeline(bytes, file.createWriteStream({ chunkSize: CHUNK_BYTES, validation: false }));
  }

  protected delete(key: string, generation?: string): Promise<boolean> {
    const deleting = this.bucket.file(key).delete(generation === undefined ? {} : { ifGenerationMatch: generation });
    return succeeds(deleting, (error) => statusOf(error) === 412);
  }

  protected readonly isMissing = isMissingObject;

  protected explain(verb: BucketVerb, key: string, error: unknown): unknown {
    return explainGcs(this.errors, verb, `${this.address}/${key}`, error);
  }
}

function objectOf(metadata: FileMetadata): StoredObject {
  const { name = '', size, timeCreated = 0, generation } = metadata;
  const modifiedAt = new Date(timeCreated).toISOString();
  return { path: name, size: Number(size), modifiedAt, tag: tagOf(metadata), revision: String(generation) };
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
