import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { onDrops } from '../../shared/runs/triggers/triggers.ts';
import { csv, inbox, jsonl } from '../support/scenario.ts';
import { editLedgers, forget, later, RAGGED, reading, remove } from './file-input.ts';

describe('what tools leave beside the data', () => {
  const litter = ['_temporary/0/a.csv', 'x/#recycle/a.csv', '#snapshot/1/a.csv', '~snapshot/h/a.csv', '@eaDir/a.csv'];

  it.each([
    [{}, [1, 2]],
    [{ pattern: '**/*.csv' }, [1, 2]],
    [{ pattern: '{_temporary,@eaDir}/**' }, [10, 14]],
    [{ pattern: '~$*.csv' }, [15]],
    [{ file: 'x/#recycle/a.csv' }, [11]],
    [{ folder: '#snapshot' }, [12]],
  ])('is passed over unless it is named: %o', async (settings, ids) => {
    const app = await reading(settings);
    for (const [index, path] of [...litter, '~$a.csv', 'a.csv~', '_delta_log/0.json'].entries())
      app.put(path, csv(10 + index));
    app.put('my_temporary/a.csv', csv(1));
    app.put('_a~$.csv', csv(2));
    await app.load();
    expect(app.ids()).toEqual(ids);
  });
});

describe('a link to a file', () => {
  const link = (app, path, target) => symlinkSync(target, join(app.folder, 'inbox', path));

  it.each([
    [{ folder: 'in' }, [1, 2]],
    [{ folder: 'in', pattern: 'latest*' }, [1]],
    [{ folder: 'in', file: 'latest.csv' }, [1]],
  ])('is read only if the input does not read that file itself: %o', async (settings, ids) => {
    const app = await reading(settings);
    app.put('in/day/a.csv', csv(1));
    app.put('elsewhere/b.csv', csv(2));
    link(app, 'in/latest.csv', 'day/a.csv');
    link(app, 'in/far.csv', '../elsewhere/b.csv');
    await app.load();
    await app.load();
    expect(app.ids()).toEqual(ids);
  });

  it('is not read when a drop names it', async () => {
    const app = await reading({}, { triggers: [{ drop: 'files', environment: 'staging' }] });
    app.put('a.csv', csv(1));
    await app.load();
    link(app, 'latest.csv', 'a.csv');
    await onDrops(app.services, [{ connection: 'inbox', environment: 'staging', path: 'latest.csv' }]);
    await app.idle();
    expect(app.ids()).toEqual([1]);
  });
});

describe('a file that comes late to a dated folder', () => {
  const dated = { folder: 'in/${date}' };
  const triggers = [{ drop: 'files', environment: 'staging' }];
  const day = (ago) => new Date(Date.now() - ago * 86_400_000).toISOString().slice(0, 10);

  async function drop(app, path, text) {
    app.put(path, text);
    await onDrops(app.services, [{ connection: 'inbox', environment: 'staging', path }]);
    await app.idle();
  }

  it.each([
    [dated, (date) => `in/${date}/a.csv`],
    [{ file: 'a_${date}.csv' }, (date) => `a_${date}.csv`],
  ])('is read within a day, up to 31 days late, and never from before the bookmark began: %o', async (input, path) => {
    const app = await reading(input);
    await app.load({ date: '2025-03-02' });
    await app.load({ date: '2025-03-07' });
    app.put(path('2025-03-01'), csv(1));
    app.put(path('2025-03-04'), csv(4));
    later(app, 86_400_000);
    await app.load({ date: '2025-03-07' });
    await app.load({ date: '2025-04-05' });
    app.put(path('2025-03-05'), csv(5));
    app.put(path('2025-03-06'), csv(6));
    await app.load({ date: '2025-04-06' });
    expect(app.ids()).toEqual([4, 6]);
  });

  it('is not one that a start from now skipped, nor one in the past of another folder', async () => {
    const app = await reading({ folder: 'in/${date}' });
    await app.load({ date: day(9) });
    await app.load({ date: day(0) });
    app.put(`in/${day(5)}/a.csv`, csv(5));
    app.put(`copy/${day(5)}/a.csv`, csv(6));
    await app.change({ kind: 'start-from-now', input: 'files' });
    await app.load({ date: day(-1) });
    await app.edit({ inputs: { files: inbox({ folder: 'copy/${date}' }) } });
    await app.load({ date: day(-2) });
    expect(app.ids()).toEqual([]);
  });

  it('is read on any day that a drop names, also when the run must list', async () => {
    const app = await reading(dated, { triggers });
    await app.load({ date: day(60) });
    await app.load();
    await drop(app, `in/${day(0)}/bad.csv`, RAGGED);
    remove(app, `in/${day(0)}/bad.csv`);
    app.put(`in/${day(50)}/untold.csv`, csv(1));
    await drop(app, `in/${day(50)}/a.csv`, csv(2));
    expect(app.ids()).toEqual([1, 2]);
  });

  it("is read from the ledger's first day on, where the position doesn't say when it began", async () => {
    const app = await reading(dated);
    app.put('in/2025-03-02/a.csv', csv(2));
    await app.load({ date: '2025-03-02' });
    await app.load({ date: '2025-03-07' });
    await editLedgers(app);
    app.put('in/2025-03-01/a.csv', csv(1));
    app.put('in/2025-03-03/a.csv', csv(3));
    await app.load({ date: '2025-03-07' });
    expect(app.ids()).toEqual([2, 3]);
  });
});

describe('an output that is replaced', () => {
  const replacing = (settings) => ({
    inputs: { files: inbox({ bookmark: false, folder: 'in', ...settings }) },
    outputs: { out: jsonl('out', { from: 'files', mode: 'replace' }) },
  });

  async function loaded() {
    const app = await reading({}, replacing({}));
    await app.load();
    app.put('in/a.csv', csv(1));
    await app.load();
    return app;
  }

  it.each([
    [{ folder: 'ni' }, 'ni/a.csv'],
    [{ pattern: '*.cvs' }, 'in/a.cvs'],
    [{ file: 'b.csv' }, 'in/b.csv'],
  ])('is not emptied by %o, which never matched, until an empty file is there', async (typo, path) => {
    const app = await loaded();
    await app.edit(replacing(typo));
    for (const _ of [1, 2]) await app.stopped('FOLDER_NEVER_SEEN');
    expect(app.ids()).toEqual([1]);
    app.put(path, '');
    await app.load();
    expect(app.ids()).toEqual([]);
  });

  it.each([false, true])('is emptied by a folder that was emptied (no note of places: %s)', async (hasNoNote) => {
    const app = await loaded();
    if (hasNoNote) await forget(app, 'folders');
    await app.edit(replacing({ folder: 'ni' }));
    await app.stopped('FOLDER_NEVER_SEEN');
    await app.edit(replacing({}));
    remove(app, 'in/a.csv');
    await app.load();
    expect(app.ids()).toEqual([]);
  });
});
