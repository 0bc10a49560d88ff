import { appendFileSync, chmodSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
import { contentHash } from '../../../shared/connectors/files/content-hash.ts';
import { FileChanged } from '../../../shared/connectors/files/file-store.ts';
import { nssWrapper, startSshd } from '../../support/servers/sshd.ts';
import { entriesOf, namesIn, patterned, textAt, uploadOf } from './bytes.ts';
import { fileStoreConformance, refusalOf } from './conformance.ts';

fileStoreConformance('sftp', startSshd, { programs: ['sshd', 'ssh-keygen'], pageSize: 200, more });

function more(world) {
  const onDisk = (file) => join(world.server.settings.path, world.folder, file);

  async function expectToRead(changed) {
    const { path } = await world.put('a.csv', 'a');
    expect(await textAt(await world.open(changed), path)).toBe('a');
  }

  it.each([
    ['grows', (path) => appendFileSync(path, 'more')],
    ['is cut short', (path) => truncateSync(path, 10)],
  ])('says that a file which %s during a read is still being written', async (_, change) => {
    const pieces = world.store.read(await world.put('a.bin', patterned(3)));
    await pieces.next();
    change(onDisk('a.bin'));
    await expect(buffer(pieces)).rejects.toBeInstanceOf(FileChanged);
  });

  it('follows links, but never round a loop or to the same folder twice', async () => {
    await world.put('in/day/a.csv', 'a');
    await world.put('elsewhere/b.csv', 'b');
    const links = { latest: 'day', up: '..', broken: 'none', far: '../elsewhere', 'link.csv': 'far/b.csv' };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, onDisk(`in/${name}`));
    expect(await namesIn(world.store, `${world.folder}/in`)).toEqual(['day/a.csv', 'far/b.csv', 'link.csv']);
    const marked = (await entriesOf(world.store, `${world.folder}/in`)).filter(({ isLink }) => isLink);
    expect(await Promise.all(marked.map(({ path }) => world.store.realPath(path)))).toEqual([
      expect.stringMatching(/elsewhere\/b\.csv$/),
    ]);
  });

  if (process.platform === 'linux') {
    it("reports a file whose name isn't UTF-8 instead of passing over it", async () => {
      await world.store.remove((await world.put('a.csv', 'a')).path);
      writeFileSync(Buffer.from(onDisk('caf\xe9.csv'), 'latin1'), 'a');
      const [entry] = await entriesOf(world.store, world.folder);
      await expect(buffer(world.store.read(entry))).rejects.toMatchObject({ code: 'BAD_FILE' });
    });
  }

  it('shows the host key to pin, as ssh-keygen prints it', async () => {
    const hint = expect.stringContaining(`hostKey: "${world.server.fingerprint('host')}"`);
    expect(await refusalOf(world, { hostKey: undefined })).toMatchObject({ code: 'HOST_KEY_UNKNOWN', hint });
    const another = { hostKey: world.server.fingerprint('user') };
    expect(await refusalOf(world, another)).toMatchObject({ code: 'HOST_KEY_CHANGED', hint });
  });

  it("accepts any of the server's keys, as a fingerprint or a line of known_hosts", async () => {
    const { fingerprint, key } = world.server;
    await expectToRead({ hostKey: `${fingerprint('user')}, ${fingerprint('second')}` });
    await expectToRead({ hostKey: `127.0.0.1 ${key('host.pub')}` });
  });

  it('signs in with a locked key whose line breaks were escaped', async () => {
    await expectToRead({ privateKey: world.server.key('locked').replaceAll('\n', '\\n'), passphrase: 'open sesame' });
  });

  if (nssWrapper) {
    it('signs in with a password, also from a secret with several fields', async () => {
      const { password, settings } = world.server;
      const credentials = JSON.stringify({ username: settings.user, password });
      await expectToRead({ privateKey: undefined, user: undefined, credentials });
      const wrong = { privateKey: undefined, password: 'a-wrong-password' };
      expect(await refusalOf(world, wrong)).toMatchObject({ code: 'SIGN_IN_FAILED' });
    });

    it('fails on a folder that it may not list instead of passing over it', async () => {
      await world.put('closed/a.csv', 'a');
      chmodSync(onDisk('closed'), 0);
      onTestFinished(() => chmodSync(onDisk('closed'), 0o755));
      await expect(entriesOf(world.store, world.folder)).rejects.toMatchObject({ code: 'ACCESS_DENIED' });
    });
  }

  it("replaces and removes files on a server without OpenSSH's extensions", async () => {
    const plain = await startSshd({ sftpFlags: '-P posix-rename,fsync,fstat' });
    onTestFinished(plain.stop);
    const store = await world.open(plain.settings);
    for (const contents of ['old', 'new']) await store.write('in/a.csv', uploadOf(contents));
    const entry = await store.stat('in/a.csv');
    expect(await store.removeVersion(entry, await contentHash([Buffer.from('old')]))).toBe(false);
    expect(await textAt(store, 'in/a.csv')).toBe('new');
    expect(await store.removeVersion(entry, await contentHash([Buffer.from('new')]))).toBe(true);
    expect(await namesIn(store, '')).toEqual([]);
  });

  it('explains wrong settings', async () => {
    const { key, settings } = world.server;
    const cases = [
      [{ privateKey: key('second') }, 'SIGN_IN_FAILED'],
      [{ privateKey: key('locked'), passphrase: 'not the one' }, 'BAD_SETTING'],
      [{ privateKey: key('user.pub') }, 'BAD_SETTING'],
      [{ privateKey: undefined }, 'BAD_SETTING'],
      [{ port: 'ssh' }, 'BAD_SETTING'],
      [{ path: `${settings.path}/none` }, 'LOCATION_MISSING'],
    ];
    for (const [changed, code] of cases) expect(await refusalOf(world, changed)).toMatchObject({ code });
  });
}
