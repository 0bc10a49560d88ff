import { once } from 'node:events';
import { appendFileSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
import { FileChanged } from '../../../shared/connectors/files/file-store.ts';
import { shareAddress } from '../../../shared/connectors/files/smb/address.ts';
import { TO_READ } from '../../../shared/connectors/files/smb/files.ts';
import { connectShare } from '../../../shared/connectors/files/smb/handshake.ts';
import { ACCESS, DISPOSITION, KIND, SHARE } from '../../../shared/connectors/files/smb/requests.ts';
import { startProxy } from '../../support/servers/proxy.ts';
import { startSamba } from '../../support/servers/samba.ts';
import { entriesOf, failureOf, namesIn, patterned, textAt, uploadOf } from './bytes.ts';
import { fileStoreConformance, refusalOf } from './conformance.ts';

async function setup() {
  // Small messages make a listing take several pages.
  const samba = await startSamba({ 'smb2 max trans': 65_536 });
  const seed = async (paths) => {
    for (const path of paths.map((inner) => join(samba.directory, inner))) {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, 'x');
    }
  };
  return { ...samba, seed };
}

fileStoreConformance('smb', setup, { programs: ['smbd', 'pdbedit'], forbidden: /[\\:*?"<>|\n]/, more });

async function listen(onClient) {
  const server = createServer((client) => onClient(client.on('error', () => {}))).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

function more(world) {
  it('follows links, but never round a loop or to a folder that it covers anyway', async () => {
    for (const path of ['in/day/a.csv', 'in/day/hour/b.csv', 'elsewhere/c.csv']) await world.put(path, 'x');
    const links = { current: 'day', latest: 'day/hour', up: '..', far: '../elsewhere' };
    for (const [name, target] of Object.entries(links)) {
      symlinkSync(target, join(world.server.directory, world.folder, 'in', name));
    }
    expect(await namesIn(world.store, `${world.folder}/in`)).toEqual(['day/a.csv', 'day/hour/b.csv', 'far/c.csv']);
    expect(await namesIn(world.store, `${world.folder}/in/current`)).toEqual(['a.csv', 'hour/b.csv']);
  });

  it("stops at a folder with two names, on a server that doesn't say which is the link", async () => {
    const old = await startSamba({ 'server max protocol': 'SMB3_02' });
    onTestFinished(old.stop);
    mkdirSync(join(old.directory, 'in/day'), { recursive: true });
    writeFileSync(join(old.directory, 'in/day/a.csv'), 'a');
    symlinkSync('day', join(old.directory, 'in/latest'));
    const store = await world.open(old.settings);
    await expect(namesIn(store, 'in')).rejects.toThrow(/same folder as/);
    expect(await namesIn(store, 'in/day')).toEqual(['a.csv']);
  });

  it('reads past a size that is too small', async () => {
    const { path } = await world.put('a.csv', 'id\n1\n22\n');
    const share = await connectShare(shareAddress(world.server.settings, 'files'), new Date().toISOString());
    onTestFinished(() => share.disconnect());
    const bytes = await share.withFile(path, TO_READ, (file) => buffer(share.read({ ...file, size: 0 })));
    expect(String(bytes)).toBe('id\n1\n22\n');
  });

  it.each([
    [{ password: 'not the password' }, 'SIGN_IN_FAILED', '"password"'],
    [{ password: undefined }, 'BAD_SETTING', 'Set both'],
    [{ share: 'nowhere' }, 'LOCATION_MISSING', '"share"'],
    [{ share: 'files/in' }, 'BAD_SETTING', 'path: daily'],
    [{ path: 'not/there' }, 'LOCATION_MISSING', '"path"'],
    [{ port: 'smb' }, 'BAD_SETTING', '445'],
    [{ timeout: 'soon' }, 'BAD_SETTING', 'timeout: 120'],
    [{ encryption: true }, 'BAD_SETTING', 'required'],
  ])('explains %j', async (changed, code, hint) => {
    expect(await refusalOf(world, changed)).toMatchObject({ code, hint: expect.stringContaining(hint) });
  });

  it('takes a domain in the user, and a path as Windows writes it', async () => {
    await world.put('in/a.csv', 'a');
    const store = await world.open({ user: 'FILES\\loader', path: `\\${world.folder.replace('/', '\\')}\\` });
    expect(await namesIn(store, '')).toEqual(['in/a.csv']);
    expect(await textAt(store, 'in/a.csv')).toBe('a');
  });

  it('reads from a read-only share, and says why it cannot change it', async () => {
    const { path } = await world.put('a.csv', 'a');
    const store = await world.open({ share: 'readonly' });
    for (const attempt of [() => store.write(path, uploadOf('b')), () => store.remove(path)]) {
      await expect(attempt()).rejects.toMatchObject({ name: 'Failed', code: 'ACCESS_DENIED' });
    }
    expect(await textAt(store, path)).toBe('a');
  });

  it.each(['10:30.csv', 'a\\b.csv', '*.csv', 'a\nb.csv'])('refuses to write %j', async (name) => {
    await expect(world.put(name, 'a')).rejects.toMatchObject({ code: 'BAD_PATH' });
  });

  it('says when a file stands where a folder should', async () => {
    const { path } = await world.put('a.csv', 'a');
    for (const attempt of [() => entriesOf(world.store, path), () => world.store.write(`${path}/b`, uploadOf('b'))]) {
      expect((await failureOf(attempt())).details.hint).toContain('A file stands where a folder is needed');
    }
  });

  it('neither reads nor removes a file that an uploader still has open', async () => {
    const entry = await world.put('a.csv', 'half');
    const uploader = await connectShare(shareAddress(world.server.settings, 'uploader'), new Date().toISOString());
    onTestFinished(() => uploader.disconnect());
    const writing = { kind: KIND.file, access: ACCESS.write, share: SHARE.all, disposition: DISPOSITION.open };
    await uploader.withFile(entry.path, writing, async () => {
      await expect(buffer(world.store.read(entry))).rejects.toBeInstanceOf(FileChanged);
      expect(await world.store.removeVersion(entry)).toBe(false);
    });
    expect(await textAt(world.store, entry.path)).toBe('half');
  });

  it('notices a program on the server changing a file during a read', async () => {
    const entry = await world.put('a.bin', patterned(1));
    async function readWhileItGrows() {
      for await (const _ of world.store.read(entry)) appendFileSync(join(world.server.directory, entry.path), 'more');
    }
    await expect(readWhileItGrows()).rejects.toBeInstanceOf(FileChanged);
  });

  it('serves sixteen callers at once, and connects again after a break', async () => {
    const proxy = await startProxy(Number(world.server.settings.port));
    onTestFinished(proxy.stop);
    const store = await world.open({ port: proxy.port });
    proxy.cutAfter(0);
    await expect(store.stat('a')).rejects.toMatchObject({ name: 'Transient' });
    proxy.restore();
    const paths = Array.from({ length: 16 }, (_, index) => `${world.folder}/x/y/${index}`);
    await Promise.all(paths.map((path) => store.write(path, uploadOf(path.repeat(4000)))));
    expect(await Promise.all(paths.map((path) => textAt(store, path)))).toEqual(paths.map((path) => path.repeat(4000)));
  });

  it.each(['off', 'required'])('fails a read that is damaged on its way, with encryption %s', async (encryption) => {
    const entry = await world.put('a.bin', patterned(1));
    const port = await listen((client) => {
      const server = connect(Number(world.server.settings.port), '127.0.0.1').on('error', () => {});
      let passed = 0;
      client.on('close', () => server.destroy()).pipe(server);
      server.on('data', (bytes) => {
        if (passed <= 30_000 && passed + bytes.length > 30_000) bytes[30_000 - passed] ^= 1;
        passed += bytes.length;
        client.write(bytes);
      });
    });
    const store = await world.open({ port, encryption });
    await expect(buffer(store.read(entry))).rejects.toThrow(encryption === 'off' ? /signature/ : /decrypted/);
  });

  it.each([
    ['stays silent', (client) => client.resume(), /no answer within 0.1 s/],
    ['speaks something else', (client) => client.resume().write('HTTP/1.1 400 Bad Request\r\n\r\n'), /not SMB/],
  ])('gives up on a server that %s', async (_, serve, reason) => {
    const timeout = reason.source.includes('0.1') ? 0.1 : 60;
    await expect(world.open({ port: await listen(serve), timeout })).rejects.toThrow(reason);
  });
}
