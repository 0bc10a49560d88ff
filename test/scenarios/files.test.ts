import { gzipSync } from 'node:zlib';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Failed, Transient } from '../../shared/base/errors.ts';
import { sweep } from '../../shared/runs/upkeep/sweeper.ts';
import { upTo } from '../support/hosts.ts';
import { codesIn, csv, here, inbox, messageIn } from '../support/scenario.ts';
import { later, names, RAGGED, reading, remove, TEN } from './file-input.ts';

const explain = async (app, file) => (await app.operations.explain({ ...here, input: 'files', file })).findings[0];

describe('a file input', () => {
  it('finds a file with an early name or an early time, and new contents of the same size and time', async () => {
    const app = await reading();
    app.put('b.csv', csv(1), TEN);
    await app.load();
    app.put('a.csv', csv(2), TEN);
    app.put('sub/b.csv', csv(3), '2020-01-01T00:00:00Z');
    app.put('b.csv', csv(4), TEN);
    await app.load();
    expect([app.ids(), await app.positions()]).toEqual([upTo(4), [3]]);
    const { events } = await app.operations.timeline(here);
    expect(events.map(({ note }) => note)).toEqual(['Read new contents of 1 known file', undefined]);
  });

  it('loads nothing from the same bytes again, even if the file was gone for years', async () => {
    const app = await reading();
    app.put('a.csv', csv(1), TEN);
    await app.load();
    app.put('a.csv', csv(1));
    await app.load();
    remove(app, 'a.csv');
    later(app, 3 * 365 * 86_400_000);
    await app.load();
    await sweep(app.services, ['staging']);
    app.put('a.csv', csv(1));
    await app.load();
    expect(app.ids()).toEqual([1]);
  });

  it('reads every file every time without a bookmark', async () => {
    const app = await reading({ bookmark: false });
    app.put('a.csv', csv(1));
    await app.load();
    await app.load();
    expect([app.ids(), await app.positions()]).toEqual([[1, 1], []]);
  });

  it('loads all of 2,300 files', async () => {
    const app = await reading();
    for (const id of upTo(2300)) app.put(`${id}.csv`, csv(id));
    await app.load();
    expect(app.ids()).toEqual(upTo(2300));
    const page = await app.operations.files({ ...here, input: 'files', limit: 2000 });
    const rest = await app.operations.files({ ...here, input: 'files', cursor: page.next });
    expect(new Set([...page.files, ...rest.files].map(({ path }) => path)).size).toBe(2300);
  });

  it('keeps cells as written, drops a byte-order mark, adds a new column, and counts an empty file as read', async () => {
    const app = await reading();
    app.put('a.csv', '\uFEFFid,code\n1,123\n');
    app.put('empty.csv', '');
    app.put('header.csv', 'id,code\n');
    expect((await app.load()).inputs.files).toMatchObject({ rows: 1, files: 3 });
    app.put('b.csv', 'id,code,extra\n2,A17,x\n3,007,y\n');
    expect((await app.load()).inputs.files).toMatchObject({ rows: 2, files: 1 });
    expect(app.rows()).toEqual([
      { id: '1', code: '123' },
      { id: '2', code: 'A17', extra: 'x' },
      { id: '3', code: '007', extra: 'y' },
    ]);
  });

  describe('that reads a large file where it lies', () => {
    const padded = (ids) => `id,pad\n${ids.map((id) => `${id},${'x'.repeat(2 ** 20)}\n`).join('')}`;

    /** Calls `disturb` once, when a reading has got to the third megabyte. */
    function midway(app, disturb) {
      const { connectors } = app.services;
      const open = connectors.files.bind(connectors);
      const once = vi.fn().mockImplementationOnce(disturb);
      vi.spyOn(connectors, 'files').mockImplementation(async (endpoint) => {
        const store = await open(endpoint);
        const whole = store.read.bind(store);
        async function* read(entry) {
          let pieces = 0;
          for await (const piece of whole(entry)) {
            if (++pieces === 3) once();
            yield piece;
          }
        }
        return Object.assign(store, { read });
      });
      return once;
    }

    it('knows its bytes when they come again, and those of one that it skipped', async () => {
      const app = await reading({ onBadFile: 'skip' });
      const files = { 'good.csv': padded([1, 2, 3]), 'bad.csv': padded(['4,5', 6, 7, 8, 9]) };
      for (const [name, text] of Object.entries(files)) app.put(name, text, TEN);
      expect(codesIn(await app.load())).toContain('BAD_FILE');
      for (const [name, text] of Object.entries(files)) app.put(name, text);
      expect(codesIn(await app.load())).not.toContain('BAD_FILE');
      expect(app.ids()).toEqual([1, 2, 3]);
    });

    it('delivers nothing of it if it changes midway, and then only the new version', async () => {
      const app = await reading();
      app.put('a.csv', csv(1), TEN);
      app.put('big.csv', padded([2, 3, 4, 5, 6]), TEN);
      midway(app, () => app.put('big.csv', padded([7, 8, 9, 7, 8]), TEN));
      expect(codesIn(await app.load())).toContain('FILES_DEFERRED');
      expect(app.ids()).toEqual([1]);
      await app.load();
      expect(app.ids()).toEqual([1, 7, 7, 8, 8, 9]);
    });

    it("never takes the store's failure for damage to it", async () => {
      const app = await reading({ onBadFile: 'skip' });
      app.put('big.csv.gz', gzipSync(padded([1, 2, 3, 4]), { level: 0 }), TEN);
      const failed = midway(app, () => {
        throw new Transient('STORE_UNAVAILABLE', 'The disk is away');
      });
      await app.load();
      expect(failed).toHaveBeenCalled();
      expect(app.ids()).toEqual([1, 2, 3, 4]);
    });
  });

  describe('leaves for a later run', () => {
    it('a file that changes or vanishes during the run, and records the version that it read', async () => {
      const app = await reading();
      for (const id of [1, 2, 3]) app.put(`${id}.csv`, csv(id), TEN);
      const held = await app.hold('Load');
      const sealing = app.holdNext('Seal');
      app.put('1.csv', csv(11));
      remove(app, '2.csv');
      const ended = held.release();
      await sealing.reached;
      app.put('3.csv', csv(13));
      sealing.release();
      expect(codesIn(await ended)).toContain('FILES_DEFERRED');
      expect(app.ids()).toEqual([3]);
      app.put('2.csv', csv(2), TEN);
      await app.load();
      expect(app.ids()).toEqual([2, 3, 11, 13]);
    });

    it('a file with a temporary name, or younger than minAge', async () => {
      const app = await reading({ minAge: '10m' });
      for (const name of ['a.csv.part', 'a.csv.filepart', 'a.tmp', '.a.csv']) app.put(name, csv(9), TEN);
      app.put('young.csv', csv(1));
      expect(messageIn(await app.load(), 'FILES_DEFERRED').text).toContain('young.csv');
      expect(app.ids()).toEqual([]);
      later(app, 601_000);
      await app.load();
      expect(app.ids()).toEqual([1]);
    });
  });

  describe("with a file that can't be read", () => {
    it('fails, naming the file, the line and the cause', async () => {
      const app = await reading();
      app.put('good.csv', csv(5));
      app.put('bad.csv', RAGGED);
      expect(await app.stopped('BAD_FILE')).toMatchObject({
        node: 'files',
        file: 'bad.csv',
        line: 3,
        text: expect.stringMatching(/4.*3/),
      });
      expect(app.ids()).toEqual([]);
    });

    it('can skip it: reported, listed, left by actions, and tried again once it or the settings change', async () => {
      const actions = { tidy: { type: 'delete', environments: 'staging' } };
      const app = await reading({ onBadFile: 'skip' }, { actions });
      app.put('good.csv', 'id;city;qty\n5;Oslo;1\n');
      for (const name of ['fixed.csv', 'bad.csv']) app.put(name, RAGGED);
      expect(messageIn(await app.load(), 'BAD_FILE')).toMatchObject({ level: 'warning', node: 'files' });
      expect([app.ids(), names(app)]).toEqual([[5], ['bad.csv', 'fixed.csv']]);
      const { files } = await app.operations.files({ ...here, input: 'files' });
      expect(files.map(({ status }) => status)).toEqual(['bad', 'bad', 'read']);
      expect(await explain(app, 'bad.csv')).toMatchObject({ delivered: false, reason: 'bad-file' });

      app.put('fixed.csv', 'id;city;qty\n6;Bern;1\n');
      expect(codesIn(await app.load())).not.toContain('BAD_FILE');
      await app.edit({ inputs: { files: inbox({ onBadFile: 'skip', onBadRow: 'reject' }) } });
      await app.load();
      expect([app.ids(), await app.positions()]).toEqual([[1, 5, 6], [3]]);
      const rejected = Object.entries(app.files('lake')).filter(([path]) => path.includes('_rejected/'));
      expect(rejected).toEqual([[expect.any(String), expect.stringMatching(/bad\.csv.*Bay;Area|Bay;Area.*bad\.csv/s)]]);
    });

    it('can skip one that the store withholds for days, and loads it once the store gives it up', async () => {
      const app = await reading({ onBadFile: 'skip', folder: '${date}' });
      app.put('2025-03-01/a.csv', csv(1));
      await app.load({ date: '2025-03-01' });
      app.put('2025-03-01/a.csv', csv(22));
      const { connectors } = app.services;
      const open = connectors.files.bind(connectors);
      const locked = vi.spyOn(connectors, 'files').mockImplementation(async (endpoint) =>
        Object.assign(await open(endpoint), {
          read() {
            throw new Failed('BAD_FILE', 'The file is locked');
          },
        }),
      );
      onTestFinished(() => locked.mockRestore());
      expect(messageIn(await app.load({ date: '2025-03-05' }), 'BAD_FILE').level).toBe('warning');
      locked.mockRestore();
      await app.load({ date: '2025-03-06' });
      expect(app.ids()).toEqual([1, 22]);
    });
  });

  it('explains whether a file was delivered and by which run, or why not', async () => {
    const app = await reading({ folder: 'in', pattern: '*.csv', minAge: '1m' });
    for (const name of ['read', 'gone', 'changed']) app.put(`in/${name}.csv`, csv(1), TEN);
    const { id } = await app.load();
    remove(app, 'in/gone.csv');
    for (const name of ['changed.csv', 'new.csv', 'a.txt', 'a.csv.part']) app.put(`in/${name}`, csv(22), TEN);
    app.put('in/young.csv', csv(3));
    for (const path of ['in/read.csv', 'read.csv', 'gone.csv']) {
      expect(await explain(app, path)).toMatchObject({ delivered: true, run: id });
    }
    const reasons = {
      'changed.csv': 'changed',
      'new.csv': 'new',
      'a.txt': 'not-matched',
      'a.csv.part': 'temporary-name',
      'young.csv': 'too-young',
      'none.csv': 'missing',
    };
    for (const [path, reason] of Object.entries(reasons)) {
      expect(await explain(app, path)).toMatchObject({ delivered: false, reason });
    }
  });
});
