import { createReadStream } from 'node:fs';
import { rm, stat } from 'node:fs/promises';
import type { BucketVerb } from '../../connectors/files/bucket-store.ts';
import type { S3Bucket } from '../../connectors/files/s3/bucket.ts';
import { explainS3, isMissingKey, statusOf } from '../../connectors/files/s3/errors.ts';
import { storeErrors } from '../../connectors/files/store-errors.ts';
import { type ObjectStore, objectMissing } from './object-store.ts';

/** Dogear's own objects in a bucket. The SDK loads on first use, so a step that needs no object never pays for it. */
export function s3Objects(bucket: string): ObjectStore {
  const errors = storeErrors("to Dogear's own bucket");
  let opening: Promise<S3Bucket> | undefined;

  function open(): Promise<S3Bucket> {
    opening ??= import('../../connectors/files/s3/bucket.ts').then(({ S3Bucket }) => new S3Bucket({ bucket }));
    return opening;
  }

  async function attempt<T>(verb: BucketVerb, key: string, work: (s3: S3Bucket) => Promise<T>): Promise<T> {
    try {
      return await work(await open());
    } catch (error) {
      throw verb === 'read' && isMissingKey(error) ? objectMissing(key) : explainS3(errors, verb, bucket, key, error);
    }
  }

  async function* explained<T>(verb: BucketVerb, key: string, source: AsyncIterable<T>): AsyncGenerator<T> {
    try {
      yield* source;
    } catch (error) {
      throw explainS3(errors, verb, bucket, key, error);
    }
  }

  return {
    put: (key, bytes) => attempt('write', key, (s3) => s3.put(key, bytes, bytes.length)),
    async putFile(key, path) {
      const { size } = await stat(path);
      await attempt('write', key, (s3) => s3.put(key, createReadStream(path, { highWaterMark: 1024 * 1024 }), size));
      await rm(path, { force: true });
    },
    get: (key, range) => attempt('read', key, (s3) => download(s3, key, range)),
    upload: (key, size) => ({
      size,
      s3: { bucket, key },
      open: () => attempt('read', key, async (s3) => explained('read', key, (await s3.get(key)).bytes)),
    }),
    locate: (key) => `s3://${bucket}/${key}`,
    async *list(prefix) {
      for await (const page of explained('list', prefix, (await open()).list(prefix))) {
        for (const { path, size, modifiedAt } of page) yield { key: path, size, modifiedAt };
      }
    },
    delete: (keys) => attempt('remove', keys[0] ?? '', (s3) => s3.deleteAll(keys)),
  };
}

/** S3 would answer an empty range with the whole object, and refuses one that starts past the end. */
async function download(s3: S3Bucket, key: string, range?: { start: number; end: number }): Promise<Buffer> {
  const pieces: Uint8Array[] = [];
  try {
    if (range !== undefined && range.end <= range.start) await s3.head(key);
    else for await (const piece of (await s3.get(key, { range })).bytes) pieces.push(piece);
  } catch (error) {
    if (statusOf(error) !== 416) throw error;
  }
  return Buffer.concat(pieces);
}
