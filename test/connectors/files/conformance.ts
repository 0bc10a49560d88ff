import { writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { contentHash } from '../../../shared/connectors/files/content-hash.ts';
import { FileChanged } from '../../../shared/connectors/files/file-store.ts';
import { createConnectors } from '../../../shared/connectors/registry.ts';
import { connectionSettings } from '../../../shared/project/connections/index.ts';
import { objectMissing } from '../../../shared/state/stores/object-store.ts';
import { needs } from '../../support/servers/needs.ts';
import { freePort } from '../../support/servers/process.ts';
import { startProxy } from '../../support/servers/proxy.ts';
import { surroundings, temporaryFolder } from '../../support/surroundings.ts';
import { bytesAt, entriesOf, failureOf, inParallel, namesIn, patterned, textAt, uploadOf } from './bytes.ts';

const ODD_NAMES = [
  ...['a b+c%20d.csv', 'ünï çödé 日本語 😀.csv', "it's #1 & [2]; x=y,z@$.csv", 'dt=2026-01-01/part 0.csv', '100%.csv'],
  ...['a-1.csv', 'a.csv', 'a/z.csv', '..two dots.csv', '.hidden', ' leading space.csv', `${'long'.repeat(60)}.csv`],
  ...['"quoted" <a>|b*?.csv', '10:30:00.csv', 'line\nbreak\t.csv', 'back\\slash.csv'],
];

/** Opens a store as a run does: through the project file's schema and the registry. It is named `inbox`. */
export function openStore(settings) {
  const connectors = createConnectors(surroundings, tmpdir(), { env: process.env });
  return connectors.files({ name: 'inbox', settings: connectionSettings.parse(settings) });
}

/**
 * What every file store must do. `DOGEAR_TEST_<NAME>`, holding a connection's settings as JSON, points the suite at a
 * real service instead, where it works in a random folder and removes its files.
 *
 * `setup` starts a server and returns `{ settings, stop }`, and optionally `seed(paths)`, a quick way to make many
 * files. The traits are all optional:
 * - `programs`: the server programs that `setup` needs.
 * - `network`: false if there is no connection to lose. Otherwise the settings hold a `port` or an `endpoint`.
 * - `pageSize`: how many files that server lists at a time.
 * - `forbidden`: matches the names that the system can't hold.
 * - `more(world)`: declares further tests for the same server. While they run, `world` has `server`, `store`, an
 *   empty `folder`, `put(name, contents)` and `open(changedSettings)`.
 */
export function fileStoreConformance(name, setup, traits = {}) {
  const { programs = [], network = true, pageSize = 1000, forbidden, more } = traits;
  const real = process.env[`DOGEAR_TEST_${name.toUpperCase()}`];
  const top = `dogear-test-${surroundings.randomId()}`;
  const world = {
    async open(changed = {}) {
      const store = await openStore({ ...world.server.settings, ...changed });
      onTestFinished(() => store.close());
      return store;
    },
    async put(file, contents) {
      await world.store.write(`${world.folder}/${file}`, uploadOf(contents));
      return world.store.stat(`${world.folder}/${file}`);
    },
  };

  (real ? describe : needs(...programs))(`the ${name} file store`, () => {
    beforeAll(async () => {
      world.server = real ? { settings: JSON.parse(real) } : await setup();
      world.store = await openStore(world.server.settings);
    });
    beforeEach(() => {
      world.folder = `${top}/${surroundings.randomId()}`;
    });
    afterAll(async () => {
      if (real) await inParallel(await entriesOf(world.store, top), ({ path }) => world.store.remove(path));
      await world.store?.close();
      await world.server?.stop?.();
    });

    describe('listing', () => listing(world, real ? 5000 : pageSize, forbidden));
    describe('reading', () => reading(world));
    describe('writing', () => writing(world));
    describe('removing', () => removing(world));
    if (network && !real) describe('a lost connection', () => losing(world));
    if (!real) more?.(world);
  });
}

function listing(world, pageSize, forbidden) {
  it('finds files at any depth, and none from a folder whose name starts the same', async () => {
    for (const file of ['in/a.csv', 'in/x/y/b.csv', 'inner/c.csv', 'in.csv']) await world.put(file, 'id\n1\n');
    const entries = await entriesOf(world.store, `${world.folder}/in`);
    expect(entries.map(({ path }) => path).sort()).toEqual([
      `${world.folder}/in/a.csv`,
      `${world.folder}/in/x/y/b.csv`,
    ]);
    for (const entry of entries) {
      expect(await world.store.stat(entry.path)).toMatchObject({ path: entry.path, size: 5, tag: entry.tag });
      expect(entry.size).toBe(5);
      expect(new Date(entry.modifiedAt).toISOString()).toBe(entry.modifiedAt);
      expect(Math.abs(Date.parse(entry.modifiedAt) - Date.now())).toBeLessThan(600_000);
    }
  });

  it('takes a missing folder as empty, and a missing file or a folder as no file', async () => {
    await world.put('sub/a.csv', 'a');
    expect(await entriesOf(world.store, `${world.folder}/none/deeper`)).toEqual([]);
    for (const path of ['none.csv', 'none/a.csv', 'sub']) {
      expect(await world.store.stat(`${world.folder}/${path}`)).toBeUndefined();
    }
  });

  it('gives each file of more than a page once', { timeout: 600_000 }, async () => {
    const names = Array.from({ length: pageSize + 30 }, (_, index) => `${index % 10 ? '' : 'sub/'}${index}.csv`);
    const paths = names.map((file) => `${world.folder}/${file}`);
    await (world.server.seed?.(paths) ?? inParallel(paths, (path) => world.store.write(path, uploadOf('x'))));
    expect(await namesIn(world.store, world.folder)).toEqual(names.sort());
  });

  it('lists, reads and removes files with odd names', async () => {
    const names = ODD_NAMES.filter((file) => !forbidden?.test(file));
    for (const file of names) await world.put(file, file);
    expect(await namesIn(world.store, world.folder)).toEqual(names.sort());
    for (const entry of await entriesOf(world.store, world.folder)) {
      expect(`${world.folder}/${await buffer(world.store.read(entry))}`).toBe(entry.path);
      expect(await world.store.removeVersion(entry, await hashOf(world.store, entry))).toBe(true);
    }
    expect(await namesIn(world.store, world.folder)).toEqual([]);
  });

  it('refuses a path that would leave the root', async () => {
    const { store } = world;
    for (const path of ['../x.csv', `${world.folder}/../../x.csv`, '/x.csv']) {
      const attempts = [
        () => entriesOf(store, path),
        () => store.stat(path),
        () => store.write(path, uploadOf('x')),
        () => store.remove(path),
      ];
      for (const attempt of attempts) await expect(attempt()).rejects.toMatchObject({ code: 'BAD_PATH' });
    }
  });

  it('gives addresses without secrets', () => {
    const address = world.store.locate('in/a.csv');
    expect(address).toMatch(/in.a\.csv$/);
    expectNoSecrets(address, world.server.settings);
  });
}

function reading(world) {
  it('gives back an empty file and a large one exactly', async () => {
    for (const bytes of [Buffer.alloc(0), patterned(9).subarray(3)]) {
      const entry = await world.put(`${bytes.length}.bin`, bytes);
      expect(entry.size).toBe(bytes.length);
      expect((await buffer(world.store.read(entry))).equals(bytes)).toBe(true);
    }
  });

  it('changes the tag when a file is rewritten at the same size', async () => {
    const before = await world.put('a.csv', 'one');
    await sleep(world.store.tagResolution ?? 0);
    expect((await world.put('a.csv', 'two')).tag).not.toBe(before.tag);
  });

  it('says that a file was replaced or removed since it was listed', async () => {
    for (const contents of ['old', '']) {
      const entry = await world.put('a.csv', contents);
      await world.put('a.csv', 'newer');
      await expect(buffer(world.store.read(entry))).rejects.toBeInstanceOf(FileChanged);
      await world.store.remove(entry.path);
      await expect(buffer(world.store.read(entry))).rejects.toBeInstanceOf(FileChanged);
    }
  });

  it('never mixes two versions when a file is replaced during a read', async () => {
    const old = patterned(3);
    const pieces = world.store.read(await world.put('a.bin', old))[Symbol.asyncIterator]();
    const first = await pieces.next();
    // A store may also keep writers out while a file is open.
    await world.put('a.bin', patterned(2, 7)).catch((error) => expect(error.name).toBe('Transient'));
    const outcome = await buffer({ [Symbol.asyncIterator]: () => pieces }).catch((error) => error);
    expect(outcome instanceof FileChanged || Buffer.concat([first.value, outcome]).equals(old)).toBe(true);
  });

  it('goes on working after reads that were given up', async () => {
    const entry = await world.put('a.bin', patterned(2));
    for (let round = 0; round < 3; round++) for await (const _ of world.store.read(entry)) break;
    expect((await buffer(world.store.read(entry))).length).toBe(entry.size);
  });
}

function writing(world) {
  it('shows nothing of a file until it is whole', async () => {
    const bytes = patterned(2);
    const seen = [];
    async function* slowly() {
      yield bytes.subarray(0, 1_500_000);
      await sleep(50);
      seen.push(await namesIn(world.store, world.folder));
      yield bytes.subarray(1_500_000);
    }
    await world.store.write(`${world.folder}/a.bin`, { size: bytes.length, open: async () => slowly() });
    expect(seen.map((names) => names.filter((file) => !file.startsWith('.')))).toEqual([[]]);
    expect(await namesIn(world.store, world.folder)).toEqual(['a.bin']);
    expect((await bytesAt(world.store, `${world.folder}/a.bin`)).equals(bytes)).toBe(true);
  });

  it.each([0, 1, 9])('keeps the old file if a source of %i MB fails after its last byte', async (megabytes) => {
    const { path } = await world.put('a.bin', 'old');
    const bytes = patterned(megabytes);
    const failure = new FileChanged('the source changed');
    async function* failing() {
      yield* await uploadOf(bytes).open();
      await sleep(20);
      throw failure;
    }
    await expect(world.store.write(path, { size: bytes.length, open: async () => failing() })).rejects.toBe(failure);
    expect(await namesIn(world.store, world.folder)).toEqual(['a.bin']);
    expect(await textAt(world.store, path)).toBe('old');
  });

  it('writes a file from this machine, and says when it is gone', async () => {
    const localPath = join(temporaryFolder(), 'part');
    const path = `${world.folder}/a.csv`;
    const gone = { size: 5, localPath, open: () => Promise.reject(objectMissing('part')) };
    await expect(world.store.write(path, gone)).rejects.toMatchObject({ code: 'OBJECT_MISSING' });
    expect(await namesIn(world.store, world.folder)).toEqual([]);
    writeFileSync(localPath, 'local');
    await world.store.write(path, { ...uploadOf('local'), localPath });
    expect(await textAt(world.store, path)).toBe('local');
  });

  it('copies within itself, several files at once into a new folder', async () => {
    const entry = await world.put('a.csv', 'contents');
    const upload = { size: entry.size, open: async () => world.store.read(entry) };
    const copies = ['1', '2', '3', '4'].map((file) => `${world.folder}/new/deep/${file}`);
    await Promise.all(copies.map((path) => world.store.write(path, upload)));
    for (const path of copies) expect(await textAt(world.store, path)).toBe('contents');
  });
}

function removing(world) {
  it('removes a file, and takes one that is gone as done', async () => {
    const { path } = await world.put('a.csv', 'a');
    await world.put('b.csv', 'b');
    for (const gone of [path, path, `${world.folder}/none/a.csv`]) await world.store.remove(gone);
    expect(await namesIn(world.store, world.folder)).toEqual(['b.csv']);
  });

  it('removes the version that was read, and can repeat that', async () => {
    const entry = await world.put('a.csv', 'one');
    const hash = await hashOf(world.store, entry);
    expect(await world.store.removeVersion(entry, hash)).toBe(true);
    expect(await world.store.removeVersion(entry, hash)).toBe(true);
    expect(await namesIn(world.store, world.folder)).toEqual([]);
  });

  it('keeps a version that was not read, even of the same size and second', async () => {
    const entry = await world.put('a.csv', 'one');
    const hash = await hashOf(world.store, entry);
    await world.put('a.csv', 'two');
    expect(await world.store.removeVersion(entry, hash)).toBe(false);
    expect(await namesIn(world.store, world.folder)).toEqual(['a.csv']);
    expect(await textAt(world.store, entry.path)).toBe('two');
  });
}

function losing(world) {
  const lost = { name: 'Transient', message: expect.stringContaining('inbox') };
  const atPort = (port) => {
    const { endpoint } = world.server.settings;
    return endpoint ? { endpoint: endpoint.replace(/:\d+/, `:${port}`) } : { port };
  };
  async function behindProxy() {
    const { endpoint, port } = world.server.settings;
    const proxy = await startProxy(Number(endpoint ? new URL(endpoint).port : port));
    onTestFinished(proxy.stop);
    const store = await world.open(atPort(proxy.port));
    await store.stat(`${world.folder}/none`);
    return { proxy, store };
  }

  it('fails a read, and reads again once it is back', async () => {
    const entry = await world.put('a.bin', patterned(2));
    const { proxy, store } = await behindProxy();
    proxy.cutAfter(700_000);
    await expect(buffer(store.read(entry))).rejects.toMatchObject(lost);
    proxy.restore();
    expect((await buffer((await world.open(atPort(proxy.port))).read(entry))).equals(patterned(2))).toBe(true);
  });

  it('fails a listing', async () => {
    await inParallel([...'abcdefghijkl'], (letter) => world.put(letter.repeat(100), 'x'));
    const { proxy, store } = await behindProxy();
    proxy.cutAfter(1500);
    await expect(entriesOf(store, world.folder)).rejects.toMatchObject(lost);
  });

  it('fails a write, and leaves nothing behind once it is repeated', async () => {
    const { proxy, store } = await behindProxy();
    const path = `${world.folder}/a.bin`;
    proxy.cutAfter(300_000, 'up');
    await expect(store.write(path, uploadOf(patterned(1)))).rejects.toMatchObject(lost);
    expect(await world.store.stat(path)).toBeUndefined();
    await (await world.open()).write(path, uploadOf('again'));
    expect(await namesIn(world.store, world.folder)).toEqual(['a.bin']);
  });

  it('never takes a server that is down for an empty one', async () => {
    const down = atPort(await freePort());
    const attempts = [(store) => entriesOf(store, world.folder), (store) => store.stat('a.csv')];
    const failures = await Promise.all(attempts.map((attempt) => failureOf(world.open(down).then(attempt))));
    for (const failure of failures) {
      expect(failure).toMatchObject(lost);
      expectNoSecrets(failure.message, world.server.settings);
    }
  });
}

function hashOf(store, entry) {
  return store.tagResolution === undefined ? undefined : contentHash(store.read(entry));
}

function expectNoSecrets(text, settings) {
  for (const [key, value] of Object.entries(settings)) {
    if (/password|passphrase|privateKey|secret|accountKey|token|connectionString|credentials/i.test(key) && value) {
      expect(text).not.toContain(value);
    }
  }
}

/** Lists with changed settings, and returns the one message, having checked that it is fit to show. */
export async function refusalOf(world, changed) {
  const error = await failureOf(world.open(changed).then((store) => entriesOf(store, '')));
  expect(error).toMatchObject({ name: 'Failed', message: expect.stringContaining('Connection inbox') });
  expectNoSecrets(JSON.stringify(error.messages), { ...world.server.settings, ...changed });
  return error.messages[0];
}
