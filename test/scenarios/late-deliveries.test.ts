import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { GetObjectCommand, ListObjectsV2Command } from '@aws-sdk/client-s3';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { Failed } from '../../shared/base/errors.ts';
import { anotherState, aroundFiles, outliveLeases } from '../support/destinations.ts';
import { writeIn } from '../support/folder-host.ts';
import { codesIn, csv, inbox, jsonl, scenario } from '../support/scenario.ts';
import { startMinio } from '../support/servers/minio.ts';
import { needs } from '../support/servers/needs.ts';

const writingTo = (path, more = {}) => ({ inputs: { rows: inbox() }, outputs: { out: jsonl(path, more) } });

function signal() {
  let resolve = () => {};
  const promise = new Promise<void>((done) => {
    resolve = done;
  });
  return { promise, resolve };
}

/** Starts a run that freezes with the bytes of its first data file in hand. `meanwhile` sees other workers' writes. */
async function frozenInUpload(app, request = {}, meanwhile = () => {}) {
  const [frozen, woken] = [signal(), signal()];
  let isFirst = true;
  aroundFiles(app, 'lake', {
    async write(store, path, upload) {
      if (path.includes('_dogear/')) return store.write(path, upload);
      if (!isFirst) return meanwhile(path) ?? store.write(path, upload);
      isFirst = false;
      const chunks = await buffer(await upload.open());
      frozen.resolve();
      await woken.promise;
      return store.write(path, { size: upload.size, open: async () => Readable.from([chunks]) });
    },
  });
  const id = await app.start(request);
  await frozen.promise;
  outliveLeases(app);
  return () => {
    woken.resolve();
    return app.finished(id);
  };
}

needs('minio')('on S3', () => {
  let minio = null;
  beforeAll(async () => {
    minio = await startMinio();
  });
  afterAll(() => minio?.stop());

  async function textsUnder(Prefix) {
    const { Contents = [] } = await minio.client.send(new ListObjectsV2Command({ Bucket: 'files', Prefix }));
    const get = ({ Key }) => minio.client.send(new GetObjectCommand({ Bucket: 'files', Key }));
    return Promise.all(Contents.map(async (object) => (await get(object)).Body.transformToString()));
  }

  it('a run that was frozen in an upload leaves one copy after a later replace', async () => {
    const pipeline = {
      inputs: { rows: { connection: 'inbox' } },
      outputs: { out: jsonl('whole', { mode: 'replace' }) },
    };
    const app = await scenario(pipeline, { lake: minio.settings });
    app.put('a.csv', csv(1));
    const wake = await frozenInUpload(app);
    app.put('a.csv', csv(2));
    expect(codesIn(await app.load())).toContain('BATCH_FINISHED');
    await wake();
    expect(await textsUnder('whole/')).toEqual(['{"id":"2"}\n']);
  });

  it('a mistyped bucket is corrected, and the right one then stops another state', async () => {
    const app = await scenario({
      connections: { lake: { ...minio.settings, bucket: 'mistyped' } },
      pipelines: { load: writingTo('out') },
    });
    app.put('a.csv', csv(1));
    await app.stopped('UNFINISHED_BATCH');
    await app.edit({ connections: { lake: minio.settings }, pipelines: { load: writingTo('out') } });
    expect(codesIn(await app.load())).toContain('OUTPUT_MOVED');
    await (await anotherState(app)).stopped('DESTINATION_AHEAD');
    expect(await textsUnder('out/')).toEqual(['', '{"id":"1"}\n']);
  });
});

describe('a run that was frozen in an upload', () => {
  it('leaves alone the files that a rival finished for it', async () => {
    const app = await scenario(writingTo('out'));
    app.put('a.csv', csv(1));
    const wake = await frozenInUpload(app);
    app.put('b.csv', csv(2));
    await app.load();
    await wake();
    app.put('c.csv', csv(3));
    await app.load();
    expect(app.ids()).toEqual([1, 2, 3]);
  });

  it('takes back the files of a session that has run again since', async () => {
    const app = await scenario({
      triggers: [{ schedule: '@yearly' }],
      inputs: { rows: { connection: 'inbox', file: '${session_time:%Y}.csv' } },
    });
    const session = '2020-01-01T00:00:00Z';
    app.put('2020.csv', csv(1));
    const wake = await frozenInUpload(app, { session });
    await app.load({ session });
    app.put('2020.csv', csv(2));
    await app.load({ session });
    await wake();
    expect(app.ids()).toEqual([2]);
  });

  it('takes back the files of a batch that was dropped for a new path', async () => {
    const app = await scenario(writingTo('old'));
    app.put('a.csv', csv(1));
    const refuse = (path) => (path.startsWith('old/') ? Promise.reject(new Failed('ACCESS_DENIED', 'No')) : undefined);
    const wake = await frozenInUpload(app, {}, refuse);
    await app.edit(writingTo('new'));
    expect(codesIn(await app.load())).toContain('OUTPUT_MOVED');
    await wake();
    expect([app.ids('old'), app.ids('new')]).toEqual([[], [1]]);
  });
});

describe('a wrong path', () => {
  async function blocked(project) {
    const app = await scenario(project);
    writeIn(app.folder, 'lake/_blocked', '');
    app.put('a.csv', csv(1));
    await app.stopped('UNFINISHED_BATCH');
    return app;
  }

  it('is corrected, and the retry delivers to the new one', async () => {
    const app = await blocked(writingTo('_blocked/out'));
    await app.stopped('UNFINISHED_BATCH');
    await app.edit(writingTo('out'));
    expect(codesIn(await app.load())).toContain('OUTPUT_MOVED');
    expect(app.ids('out')).toEqual([1]);
  });

  it('of a later output is corrected, and each output has the rows once', async () => {
    const two = (path) => ({ inputs: { rows: inbox() }, outputs: { first: jsonl('first'), out: jsonl(path) } });
    const app = await blocked(two('_blocked/out'));
    await app.edit(two('out'));
    expect(codesIn(await app.load())).toContain('OUTPUT_MOVED');
    expect([app.ids('first'), app.ids('out')]).toEqual([[1], [1]]);
  });

  it.each(['text', 'number'])(
    'of a later output keeps its batch when the new one needs a new %s parameter',
    async (type) => {
      const two = (path) => ({ inputs: { rows: inbox() }, outputs: { first: jsonl('first'), out: jsonl(path) } });
      const app = await blocked(two('_blocked/out'));
      await app.edit({ ...two('out/${n}'), parameters: { n: { type, default: '1' } } });
      expect(codesIn(await app.run())).not.toContain('OUTPUT_MOVED');
      await app.edit(two('out'));
      await app.load();
      expect([app.ids('first'), app.ids('out')]).toEqual([[1], [1]]);
    },
  );

  it('that works again gets the batch that was begun for it', async () => {
    const app = await blocked(writingTo('_blocked/out'));
    rmSync(join(app.folder, 'lake/_blocked'));
    await app.edit(writingTo('out'));
    await app.load();
    expect([app.ids('_blocked/out'), app.ids('out')]).toEqual([[1], []]);
  });
});
