import {
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  PutObjectCommand,
  UploadPartCommand,
} from '@aws-sdk/client-s3';
import { describe, expect, it, onTestFinished } from 'vitest';
import { codesIn, csv, inbox, jsonl, scenario } from '../support/scenario.ts';
import { startAzurite } from '../support/servers/azurite.ts';
import { startMinio } from '../support/servers/minio.ts';
import { needs } from '../support/servers/needs.ts';
import { editLedgers, later, reading, TEN } from './file-input.ts';

async function readingFrom(start) {
  const { settings, client, stop } = await start();
  onTestFinished(stop);
  const app = await scenario({ inputs: { files: inbox({ connection: 'store', folder: 'in' }) } }, { store: settings });
  return { app, client };
}

needs('minio')('on S3', () => {
  it.each([false, true])('a file is known by its contents under any ETag (a bare entry: %s)', async (isBare) => {
    const { app, client } = await readingFrom(startMinio);
    const object = { Bucket: 'files', Key: 'in/a.csv' };
    const put = (Body) => client.send(new PutObjectCommand({ ...object, Body }));
    async function putInParts(Body) {
      const { UploadId } = await client.send(new CreateMultipartUploadCommand(object));
      const { ETag } = await client.send(new UploadPartCommand({ ...object, UploadId, PartNumber: 1, Body }));
      const MultipartUpload = { Parts: [{ ETag, PartNumber: 1 }] };
      await client.send(new CompleteMultipartUploadCommand({ ...object, UploadId, MultipartUpload }));
    }
    await put(csv(1));
    await app.load();
    if (isBare) await editLedgers(app);
    for (const upload of [() => putInParts(csv(1)), () => putInParts(csv(1, 2)), () => put(csv(1, 2))]) {
      await upload();
      await app.load();
    }
    await put(csv(3, 4));
    expect(codesIn(await app.load())).toContain('FILE_RELOADED');
    expect(app.ids()).toEqual([1, 2, 3, 4]);

    const replacing = (folder) => ({
      inputs: { all: { connection: 'store', folder } },
      outputs: { out: jsonl('all', { from: 'all', mode: 'replace' }) },
    });
    await app.edit({ pipelines: { other: replacing('in') } });
    await app.load({ pipeline: 'other' });
    await app.edit({ pipelines: { other: replacing('ni') } });
    await app.stopped('FOLDER_NEVER_SEEN', { pipeline: 'other' });
    expect(app.ids('all')).toEqual([3, 4]);
  });
});

it('on Azure, an append blob gives its new rows, and blocks that are uploaded again give none', async () => {
  const { app, client } = await readingFrom(startAzurite);
  const [log, blocks] = [client.getAppendBlobClient('in/log.csv'), client.getBlockBlobClient('in/blocks.csv')];
  await log.create();
  await log.appendBlock(csv(0), csv(0).length);
  await app.change({ kind: 'start-from-now', input: 'files' });
  for (const row of ['1\n', '2\n']) {
    await log.appendBlock(row, row.length);
    await blocks.stageBlock('YQ==', csv(3), csv(3).length);
    await blocks.commitBlockList(['YQ==']);
    await app.load();
  }
  expect(app.ids()).toEqual([1, 2, 3]);
});

describe.each([true, false])('a ledger entry with a hash and no size (a tag: %s)', (hasTag) => {
  async function afterReading(text, settings = {}) {
    const app = await reading(settings);
    app.put('a.csv', text, TEN);
    later(app, 60_000);
    await app.load();
    await editLedgers(app, (entry) => ({ ...entry, tag: hasTag ? entry.tag : undefined }));
    return app;
  }

  it('shows that its file has only grown', async () => {
    const first = `id,pad\n1,${'x'.repeat(20_000)}`;
    const app = await afterReading(first);
    app.put('a.csv', `${first}\r\n2,y\n`);
    await app.load();
    expect(app.ids()).toEqual([1, 2]);
  });

  it('shows which row was taken for a footer', async () => {
    const app = await afterReading(csv(1, 2), { footer: 1 });
    app.put('a.csv', csv(1, 2, 3, 'Total'));
    await app.load();
    expect(app.ids()).toEqual([1, 2, 3]);
  });

  it('shows that a line was cut short', async () => {
    const app = await afterReading('id,qty\n2,12');
    app.put('a.csv', 'id,qty\n2,12345\n');
    expect(await app.stopped('LINE_CUT_SHORT')).toMatchObject({ line: 2 });
  });
});
