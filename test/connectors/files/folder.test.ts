import {
  appendFileSync,
  chmodSync,
  mkdirSync,
  readdirSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, vi } from 'vitest';
import { FileChanged } from '../../../shared/connectors/files/file-store.ts';
import { openFolder } from '../../../shared/connectors/files/folder/store.ts';
import { startFolder } from '../../support/servers/folder.ts';
import { surroundings, temporaryFolder } from '../../support/surroundings.ts';
import { entriesOf, failureOf, namesIn, patterned, textAt, uploadOf } from './bytes.ts';
import { fileStoreConformance, refusalOf } from './conformance.ts';

fileStoreConformance('folder', startFolder, { network: false, more });

function more(world) {
  const onDisk = (file) => world.store.locate(`${world.folder}/${file}`);

  it('refuses to list a root that is missing, and makes it on writing', async () => {
    const path = join(temporaryFolder(), 'not/yet');
    expect(await refusalOf(world, { path })).toMatchObject({
      code: 'LOCATION_MISSING',
      text: expect.stringContaining(path),
    });
    const store = await world.open({ path });
    await store.write('a.csv', uploadOf('a'));
    expect(await namesIn(store, '')).toEqual(['a.csv']);
  });

  it.each([
    ['links to', 0o755, 0o644, 2],
    ['copies, if not everyone may read it,', 0o755, 0o640, 1],
    ['copies, into a folder that hands down its group,', 0o2755, 0o644, 1],
  ])('%s a staged file, as new, however often it is written', async (_, mode, fileMode, links) => {
    const [path, localPath] = [temporaryFolder(), join(temporaryFolder(), 'part')];
    chmodSync(path, mode);
    writeFileSync(localPath, 'staged');
    chmodSync(localPath, fileMode);
    utimesSync(localPath, 1000, 1000);
    const store = await world.open({ path });
    for (const _ of ['first', 'again']) await store.write('a.csv', { ...uploadOf('staged'), localPath });
    const { nlink, mtimeMs } = statSync(join(path, 'a.csv'));
    expect([readdirSync(path), nlink, mtimeMs > 1_000_000]).toEqual([['a.csv'], links, true]);
  });

  it('says that a file which grows during a read is still being written', async () => {
    const entry = await world.put('a.bin', patterned(2));
    async function readWhileItGrows() {
      for await (const _ of world.store.read(entry)) appendFileSync(onDisk('a.bin'), 'more');
    }
    await expect(readWhileItGrows()).rejects.toBeInstanceOf(FileChanged);
  });

  it('notices a rewrite that keeps the size and the modified time', async () => {
    const { path } = await world.put('a.csv', 'one');
    utimesSync(onDisk('a.csv'), 1000, 1000);
    const before = await world.store.stat(path);
    await sleep(world.store.tagResolution);
    writeFileSync(onDisk('a.csv'), 'two');
    utimesSync(onDisk('a.csv'), 1000, 1000);
    expect((await world.store.stat(path)).tag).not.toBe(before.tag);
  });

  it('follows links to files and to folders elsewhere, but never round a loop or to the same folder twice', async () => {
    const elsewhere = temporaryFolder();
    writeFileSync(join(elsewhere, 'b.csv'), 'b');
    symlinkSync(onDisk(''), join(elsewhere, 'back'));
    await world.put('day/a.csv', 'a');
    const links = { latest: 'day', 'day/up': '..', top: '../..', self: 'self', broken: 'none', far: elsewhere };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, onDisk(name));
    symlinkSync(join(elsewhere, 'b.csv'), onDisk('link.csv'));
    expect(await namesIn(world.store, world.folder)).toEqual(['day/a.csv', 'far/b.csv', 'link.csv']);
    expect(await textAt(world.store, `${world.folder}/link.csv`)).toBe('b');
  });

  if (process.platform === 'linux') {
    it("reports a file whose name isn't UTF-8 instead of passing over it", async () => {
      mkdirSync(onDisk(''), { recursive: true });
      writeFileSync(Buffer.from(onDisk('caf\xe9.csv'), 'latin1'), 'a');
      const [entry] = await entriesOf(world.store, world.folder);
      await expect(buffer(world.store.read(entry))).rejects.toMatchObject({ code: 'BAD_FILE' });
    });
  }

  it('says when a file stands where a folder should', async () => {
    const { path } = await world.put('a.csv', 'a');
    for (const attempt of [() => entriesOf(world.store, path), () => world.store.write(`${path}/b`, uploadOf('b'))]) {
      const error = await failureOf(attempt());
      expect(error.message).toContain(onDisk('a.csv'));
      expect(error.details.hint).toContain('A file stands where a folder is needed');
    }
  });

  it.each([
    ['ENOSPC', 'STORE_FAILED', 'The disk is full'],
    ['EACCES', 'ACCESS_DENIED', 'Give the user that runs Dogear access'],
  ])('explains %s and leaves nothing behind', async (systemCode, code, hint) => {
    async function* failing() {
      yield Buffer.from('half');
      throw Object.assign(new Error(systemCode), { code: systemCode });
    }
    const error = await failureOf(world.store.write(`${world.folder}/a`, { size: 8, open: async () => failing() }));
    expect(error.messages).toMatchObject([{ code, hint: expect.stringContaining(hint) }]);
    expect(readdirSync(onDisk(''))).toEqual([]);
  });

  it('clears what a killed writer left: at once for the same file, and after a day for others', async () => {
    const directory = temporaryFolder();
    const openAt = (now) => {
      const context = { ...surroundings, clock: { now: () => now }, name: 'lake', directory };
      return openFolder({ type: 'folder', path: '.' }, context);
    };
    const leftovers = () => readdirSync(directory).filter((name) => name.startsWith('.'));
    async function* neverEnding() {
      yield Buffer.from('half');
      await new Promise(() => {});
    }
    const killed = await openAt('2026-01-01T00:00:00Z');
    for (const file of ['a', 'b']) void killed.write(file, { size: 8, open: async () => neverEnding() });
    await vi.waitFor(() => expect(leftovers()).toHaveLength(2), 20_000);

    await (await openAt('2026-01-01T00:01:00Z')).write('a', uploadOf('whole'));
    expect(leftovers()).toHaveLength(1);
    await (await openAt('2026-01-02T00:01:00Z')).write('c', uploadOf('whole'));
    expect(readdirSync(directory).sort()).toEqual(['a', 'c']);
  });
}
