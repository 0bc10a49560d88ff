import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type {
  BlobGetPropertiesResponse,
  BlockBlobClient,
  ContainerClient,
  ContainerListBlobFlatSegmentResponse,
} from '@azure/storage-blob';
import { succeeds } from '../../../base/errors.ts';
import type { OpenContext, SettingsOf } from '../../connectors.ts';
import { refusePlainHttp } from '../../plain-http.ts';
import { BucketStore, type BucketVerb, type StoredObject } from '../bucket-store.ts';
import type { FileEntry, FileStore, Upload } from '../file-store.ts';
import { receive } from '../receive.ts';
import { fileChanged, storeErrors } from '../store-errors.ts';
import { azureCodeOf, containerOf, explainAzure } from './container.ts';

const BLOCK_BYTES = 8 * 1024 * 1024;
const MOST_BLOCKS = 50_000;
const BLOCKS_AT_ONCE = 4;
const ANSWER_MILLISECONDS = 120_000;
const SLOWEST_BYTES_PER_MILLISECOND = 50;

type Properties = Pick<
  BlobGetPropertiesResponse,
  'etag' | 'contentMD5' | 'contentLength' | 'lastModified' | 'blobType'
>;

export async function openAzure(settings: SettingsOf<'azure'>, { name }: OpenContext): Promise<FileStore> {
  const container = containerOf(settings, storeErrors(name));
  refusePlainHttp(name, container.url, settings.tls);
  return new AzureStore(container, name, settings.prefix);
}

class AzureStore extends BucketStore {
  constructor(
    private readonly container: ContainerClient,
    name: string,
    prefix: string | undefined,
  ) {
    super(name, container.url.replace(/\?.*/s, ''), prefix);
  }

  protected async *objectsUnder(prefix: string): AsyncGenerator<StoredObject[]> {
    let continuationToken: string | undefined;
    do {
      const blobs = this.container.listBlobsFlat({
        prefix: prefix || undefined,
        includeMetadata: true,
        ...timeLimit(),
      });
      const page: ContainerListBlobFlatSegmentResponse = (await blobs.byPage({ continuationToken }).next()).value;
      yield page.segment.blobItems.flatMap((blob) => objectOf(blob.name, blob.properties, blob.metadata) ?? []);
      continuationToken = page.continuationToken;
    } while (continuationToken);
  }

  protected async head(key: string): Promise<StoredObject | undefined> {
    const properties = await this.#blob(key).getProperties(timeLimit());
    return objectOf(key, properties, properties.metadata);
  }

  /** One answer is one version throughout, so its headers say whether it is the right one. */
  protected async *download(key: string, { path, size, tag }: FileEntry): AsyncGenerator<Uint8Array> {
    const blob = this.#blob(key);
    const abort = new AbortController();
    const timer = setTimeout(() => abort.abort(), ANSWER_MILLISECONDS);
    try {
      const options = { maxRetryRequests: 0, abortSignal: abort.signal };
      const reply = await blob.download(0, undefined, options).finally(() => clearTimeout(timer));
      const body = (reply.readableStreamBody as Readable).on('error', () => undefined);
      // A download may come with an MD5 that the blob doesn't keep.
      if (tagOf(reply) !== tag && tagOf({ etag: reply.etag }) !== tag) throw fileChanged(path);
      yield* receive(body, size);
    } catch (error) {
      if (!/^Blob(Archived|BeingRehydrated)$/.test(azureCodeOf(error))) throw error;
      throw this.errors.badFile(path, 'is archived', 'Rehydrate the blob, or set "onBadFile: skip" on the input.');
    } finally {
      abort.abort();
    }
  }

  protected async upload(key: string, upload: Upload): Promise<void> {
    const blob = this.#blob(key);
    const blockBytes = Math.max(BLOCK_BYTES, Math.ceil(upload.size / MOST_BLOCKS));
    const bytes = await upload.open();
    const limit = timeLimit(upload.size);
    if (upload.size <= BLOCK_BYTES) await blob.uploadData(await buffer(bytes), limit);
    else await blob.uploadStream(Readable.from(bytes, { objectMode: false }), blockBytes, BLOCKS_AT_ONCE, limit);
  }

  protected delete(key: string, ifMatch?: string): Promise<boolean> {
    const deleting = this.#blob(key).deleteIfExists({ conditions: { ifMatch }, ...timeLimit() });
    return succeeds(deleting, (error) => azureCodeOf(error) === 'ConditionNotMet');
  }

  protected isMissing(error: unknown): boolean {
    return azureCodeOf(error) === 'BlobNotFound';
  }

  protected explain(verb: BucketVerb, key: string, error: unknown): unknown {
    return explainAzure(this.errors, verb, `${this.address}/${key}`, error);
  }

  #blob(key: string): BlockBlobClient {
    return this.container.getBlockBlobClient(key);
  }
}

/** The SDK would wait for ever on a connection that has gone quiet. Timers hold 31 bits. */
function timeLimit(bytes = 0): { abortSignal: AbortSignal } {
  const milliseconds = ANSWER_MILLISECONDS + Math.ceil(bytes / SLOWEST_BYTES_PER_MILLISECOND);
  return { abortSignal: AbortSignal.timeout(Math.min(milliseconds, 2 ** 31 - 1)) };
}

/** Undefined for a folder, which an account with a hierarchical namespace lists as an empty blob. */
function objectOf(key: string, properties: Properties, metadata?: Record<string, string>): StoredObject | undefined {
  const { contentLength: size = 0, lastModified = new Date(0), etag: revision } = properties;
  if (metadata?.hdi_isfolder === 'true') return undefined;
  return { path: key, size, modifiedAt: lastModified.toISOString(), tag: tagOf(properties), revision };
}

/**
 * The MD5 comes first, because the ETag also changes when the same bytes are uploaded again or metadata is edited.
 * Append and page blobs change without their MD5 following. A listing gives the ETag bare, and other answers quote it.
 */
function tagOf({ blobType, contentMD5, contentLength, etag = '' }: Properties): string {
  if (blobType !== 'BlockBlob' || !contentMD5?.length) return etag.replaceAll('"', '');
  return `md5:${Buffer.from(contentMD5).toString('base64')}:${contentLength}`;
}
