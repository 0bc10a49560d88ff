import { buffer } from 'node:stream/consumers';
import { ContainerClient, ContainerSASPermissions } from '@azure/storage-blob';
import { expect, it, vi } from 'vitest';
import { FileChanged } from '../../../shared/connectors/files/file-store.ts';
import { startAzurite } from '../../support/servers/azurite.ts';
import { failureOf, namesIn, textAt, uploadOf } from './bytes.ts';
import { fileStoreConformance, refusalOf } from './conformance.ts';

const pageSize = 20;

/** A full page is 5,000 blobs, which Azurite takes too long to store, so it is asked for smaller ones. */
function startWithSmallPages() {
  const { listBlobFlatSegment } = ContainerClient.prototype;
  vi.spyOn(ContainerClient.prototype, 'listBlobFlatSegment').mockImplementation(function (marker, options) {
    return listBlobFlatSegment.call(this, marker, { ...options, maxPageSize: pageSize });
  });
  return startAzurite();
}

fileStoreConformance('azure', startWithSmallPages, { pageSize, forbidden: /[\\\n]/, more });

function more(world) {
  async function sasToken(permissions, expiresOn = new Date(Date.now() + 3_600_000)) {
    const url = await world.server.client.generateSasUrl({
      permissions: ContainerSASPermissions.parse(permissions),
      expiresOn,
    });
    return { accountKey: undefined, sasToken: new URL(url).search };
  }

  it('keeps the version when the same bytes are uploaded again or metadata is edited', async () => {
    const first = await world.put('a.csv', 'same');
    await world.put('a.csv', 'same');
    await world.server.client.getBlobClient(first.path).setMetadata({ checked: 'yes' });
    expect((await world.store.stat(first.path)).tag).toBe(first.tag);
    expect(String(await buffer(world.store.read(first)))).toBe('same');
  });

  it("says that a blob's snapshots keep it from being removed, until they are deleted", async () => {
    const entry = await world.put('a.csv', 'a');
    const blob = world.server.client.getBlobClient(entry.path);
    await blob.createSnapshot();
    await expect(world.store.removeVersion(entry)).rejects.toMatchObject({
      message: expect.stringContaining('a.csv: it has snapshots'),
      details: { hint: expect.stringContaining("Delete the blob's snapshots") },
    });
    await blob.delete({ deleteSnapshots: 'only' });
    expect(await world.store.removeVersion(entry)).toBe(true);
  });

  it('says that an append blob has grown since it was listed', async () => {
    const blob = world.server.client.getAppendBlobClient(`${world.folder}/log.csv`);
    await blob.create();
    await blob.appendBlock('one', 3);
    const entry = await world.store.stat(blob.name);
    await blob.appendBlock('two', 3);
    await expect(buffer(world.store.read(entry))).rejects.toBeInstanceOf(FileChanged);
    expect(await textAt(world.store, blob.name)).toBe('onetwo');
  });

  it('leaves out the folders of a hierarchical namespace, and takes a prefix as its root', async () => {
    await world.put('day/a.csv', 'a');
    const metadata = { hdi_isfolder: 'true' };
    await world.server.client.getBlockBlobClient(`${world.folder}/day`).upload('', 0, { metadata });
    expect(await namesIn(await world.open({ prefix: world.folder }), '')).toEqual(['day/a.csv']);
  });

  it('reports an archived blob as a bad file', async () => {
    const entry = await world.put('a.csv', 'a');
    await world.server.client.getBlobClient(entry.path).setAccessTier('Archive');
    await expect(buffer(world.store.read(entry))).rejects.toMatchObject({ code: 'BAD_FILE' });
  });

  it('signs in with a connection string', async () => {
    const { path } = await world.put('a.csv', 'a');
    const { account, accountKey, endpoint } = world.server.settings;
    const connectionString = `DefaultEndpointsProtocol=http;AccountName=${account};AccountKey=${accountKey};BlobEndpoint=${endpoint}`;
    expect(await textAt(await world.open({ connectionString, accountKey: undefined }), path)).toBe('a');
  });

  it('reads with a token for Read and List, says what writing needs, and never shows the token', async () => {
    const { path } = await world.put('a.csv', 'a');
    const store = await world.open(await sasToken('rl'));
    expect(await namesIn(store, world.folder)).toEqual(['a.csv']);
    expect(await textAt(store, path)).toBe('a');
    const { messages } = await failureOf(store.write(path, uploadOf('b')));
    expect(messages).toMatchObject([{ code: 'ACCESS_DENIED', hint: expect.stringContaining('Write') }]);
    expect(JSON.stringify([messages, store.locate(path)])).not.toContain('sig=');
    expect(await refusalOf(world, await sasToken('rl', new Date(0)))).toMatchObject({ code: 'SIGN_IN_FAILED' });
  });

  it.each([
    ['a wrong key', { accountKey: 'd3Jvbmcta2V5' }, 'SIGN_IN_FAILED'],
    ['no key', { accountKey: undefined }, 'BAD_SETTING'],
    ['no account', { account: undefined }, 'BAD_SETTING'],
    ['a broken connection string', { accountKey: undefined, connectionString: 'AccountKey=abc' }, 'BAD_SETTING'],
    ['a missing container', { container: 'none' }, 'LOCATION_MISSING'],
  ])('explains %s', async (_, changed, code) => {
    expect(await refusalOf(world, changed)).toMatchObject({ code });
  });
}
