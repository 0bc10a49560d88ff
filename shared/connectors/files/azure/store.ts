import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type {
  BlobGetPropertiesResponse,
  BlockBlobClient,
  ContainerClient,
  ContainerListBlobFlatSegmentResponse,
} from '@azure/storage-blob';
import type { AzureSettings } from '../../../project/connections/azure.ts';
import type { Resolved } from '../../../project/connections/setting.ts';
import type { OpenContext } from '../../connectors.ts';
import { refusePlainHttp } from '../../plain-http.ts';
import type { FileEntry, FileStore, Upload } from '../file-store.ts';
import { isFolderMarker, type ObjectKeys, objectKeys } from '../object-keys.ts';
import { receive } from '../receive.ts';
import { fileChanged, type StoreErrors, storeErrors } from '../store-errors.ts';
import { type AzureVerb, azureCodeOf, containerOf, explainAzure } from './container.ts';

const BLOCK_BYTES = 8 * 1024 * 1024;
const MOST_BLOCKS = 50_000;
const BLOCKS_AT_ONCE = 4;
const ANSWER_MILLISECONDS = 120_000;
const SLOWEST_BYTES_PER_MILLISECOND = 50;

type Properties = Pick<
  BlobGetPropertiesResponse,
  'etag' | 'contentMD5' | 'contentLength' | 'lastModified' | 'blobType' | 'metadata'
>;

export async function openAzure(settings: Resolved<AzureSettings>, { name }: OpenContext): Promise<FileStore> {
  const errors = storeErrors(name);
  const container = containerOf(settings, errors);
  refusePlainHttp(name, container.url, settings.tls);
  return new AzureStore(container, objectKeys(settings.prefix, name), errors);
}

class AzureStore implements FileStore {
  readonly defaultMinAge = 0;
  readonly #container: ContainerClient;
  readonly #keys: ObjectKeys;
  readonly #errors: StoreErrors;

  constructor(container: ContainerClient, keys: ObjectKeys, errors: StoreErrors) {
    this.#container = container;
    this.#keys = keys;
    this.#errors = errors;
  }

  locate(path: string): string {
    return `${this.#container.url.split('?')[0]}/${this.#keys.root}${path}`;
  }

  async *list(folder: string): AsyncGenerator<FileEntry[]> {
    const prefix = this.#keys.ofFolder(folder) || undefined;
    let continuationToken: string | undefined;
    try {
      do {
        const blobs = this.#container.listBlobsFlat({ prefix, includeMetadata: true, ...timeLimit() });
        const page: ContainerListBlobFlatSegmentResponse = (await blobs.byPage({ continuationToken }).next()).value;
        yield page.segment.blobItems.flatMap(
          ({ name, properties, metadata }) => entryOf(this.#keys.pathOf(name), { ...properties, metadata }) ?? [],
        );
        continuationToken = page.continuationToken;
      } while (continuationToken);
    } catch (error) {
      throw this.#explain('list', folder, error);
    }
  }

  async stat(path: string): Promise<FileEntry | undefined> {
    const properties = await this.#properties(this.#blob(this.#keys.ofPath(path)), path);
    return properties && entryOf(path, properties);
  }

  /** One answer is one version throughout, so its headers say whether it is the right one. */
  async *read({ path, size, tag }: FileEntry): AsyncGenerator<Uint8Array> {
    const blob = this.#blob(this.#keys.ofListed(path));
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
      if (azureCodeOf(error) === 'BlobNotFound') throw fileChanged(path);
      if (!/^Blob(Archived|BeingRehydrated)$/.test(azureCodeOf(error))) throw this.#explain('read', path, error);
      throw this.#errors.badFile(path, 'is archived', 'Rehydrate the blob, or set "onBadFile: skip" on the input.');
    } finally {
      abort.abort();
    }
  }

  async write(path: string, upload: Upload): Promise<void> {
    const blob = this.#blob(this.#keys.ofPath(path));
    const blockBytes = Math.max(BLOCK_BYTES, Math.ceil(upload.size / MOST_BLOCKS));
    try {
      const bytes = await upload.open();
      const limit = timeLimit(upload.size);
      if (upload.size <= BLOCK_BYTES) await blob.uploadData(await buffer(bytes), limit);
      else await blob.uploadStream(Readable.from(bytes, { objectMode: false }), blockBytes, BLOCKS_AT_ONCE, limit);
    } catch (error) {
      throw this.#explain('write', path, error);
    }
  }

  async remove(path: string): Promise<void> {
    await this.#delete(this.#blob(this.#keys.ofPath(path)), path);
  }

  async removeVersion({ path, tag }: FileEntry): Promise<boolean> {
    const blob = this.#blob(this.#keys.ofListed(path));
    const current = await this.#properties(blob, path);
    return current === undefined || (tagOf(current) === tag && this.#delete(blob, path, current.etag));
  }

  async close(): Promise<void> {}

  #blob(key: string): BlockBlobClient {
    return this.#container.getBlockBlobClient(key);
  }

  async #properties(blob: BlockBlobClient, path: string): Promise<Properties | undefined> {
    try {
      return await blob.getProperties(timeLimit());
    } catch (error) {
      if (azureCodeOf(error) === 'BlobNotFound') return undefined;
      throw this.#explain('read', path, error);
    }
  }

  async #delete(blob: BlockBlobClient, path: string, ifMatch?: string): Promise<boolean> {
    try {
      await blob.deleteIfExists({ conditions: { ifMatch }, ...timeLimit() });
      return true;
    } catch (error) {
      if (azureCodeOf(error) === 'ConditionNotMet') return false;
      throw this.#explain('remove', path, error);
    }
  }

  #explain(verb: AzureVerb, path: string, error: unknown): unknown {
    return explainAzure(this.#errors, verb, this.locate(path), error);
  }
}

/** The SDK would wait for ever on a connection that has gone quiet. Timers hold 31 bits. */
function timeLimit(bytes = 0): { abortSignal: AbortSignal } {
  const milliseconds = ANSWER_MILLISECONDS + Math.ceil(bytes / SLOWEST_BYTES_PER_MILLISECOND);
  return { abortSignal: AbortSignal.timeout(Math.min(milliseconds, 2 ** 31 - 1)) };
}

/** Undefined for a folder, which an account with a hierarchical namespace lists as an empty blob. */
function entryOf(path: string, properties: Properties): FileEntry | undefined {
  const { contentLength: size = 0, lastModified = new Date(0), metadata } = properties;
  if (isFolderMarker(`/${path}`, size) || metadata?.hdi_isfolder === 'true') return undefined;
  return { path, size, modifiedAt: lastModified.toISOString(), tag: tagOf(properties) };
}

/**
 * The MD5 comes first, because the ETag also changes when the same bytes are uploaded again or metadata is edited.
 * Append and page blobs change without their MD5 following. A listing gives the ETag bare, and other answers quote it.
 */
function tagOf({ blobType, contentMD5, contentLength, etag = '' }: Properties): string {
  if (blobType !== 'BlockBlob' || !contentMD5?.length) return etag.replaceAll('"', '');
  return `md5:${Buffer.from(contentMD5).toString('base64')}:${contentLength}`;
}
