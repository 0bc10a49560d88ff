import { readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { Failed } from '../../shared/base/errors.ts';
import { anotherState, aroundFiles, outliveLeases } from '../support/destinations.ts';
import { writeIn } from '../support/folder-host.ts';
import { codesIn, csv, here, inbox, jsonl, messageIn, scenario } from '../support/scenario.ts';

const writingTo = (path, more = {}, pipeline = {}) => ({
  inputs: { rows: inbox() },
  outputs: { out: jsonl(path, more) },
  ...pipeline,
});
const marksIn = (app, folder = 'out') => readdirSync(join(app.folder, 'lake', folder, '_dogear'));
const regions = (path) => ({
  parameters: { region: { type: 'text' } },
  inputs: { rows: inbox({ folder: '${region}' }) },
  outputs: { out: jsonl(path) },
});
const [eu, us] = [{ parameters: { region: 'eu' } }, { parameters: { region: 'us' } }];

async function loaded(project = writingTo('out')) {
  const app = await scenario(project);
  app.put('1.csv', csv(1));
  await app.load();
  return app;
}

describe("a folder that holds batches which the state doesn't know", () => {
  it.each(['out', 'out/${date}', 'out/run=${run_id}'])('stops a fresh state at %s', async (path) => {
    const app = await loaded(writingTo(path));
    const fresh = await anotherState(app);
    expect(await fresh.stopped('DESTINATION_AHEAD', { date: '2031-01-01' })).toMatchObject({
      refused: true,
      node: 'out',
    });
    expect(await fresh.positions()).not.toContain(1);
    app.put('2.csv', csv(2));
    await app.load();
    expect(app.ids()).toEqual([1, 2]);
    expect(marksIn(app)).toHaveLength(1);
  });

  it('stops an older copy of the state, even one made just after a Reset', async () => {
    const app = await loaded();
    await app.change({ kind: 'reset', input: 'rows' });
    const older = await anotherState(app, { copy: true });
    await app.load();
    await older.stopped('DESTINATION_AHEAD');
    await older.stopped('DESTINATION_AHEAD');
    expect(app.ids()).toEqual([1, 1]);
  });

  it('drops the unfinished batch of an older copy, which the real state has since delivered', async () => {
    const app = await scenario(writingTo('out'));
    app.put('1.csv', csv(1));
    const held = await app.hold('Deliver');
    const older = await anotherState(app, { copy: true });
    await held.release();
    outliveLeases(older);
    await older.stopped('DESTINATION_AHEAD');
    expect((await older.operations.status(here)).pipelines[0].unfinishedBatches).toEqual([]);
    expect(app.ids()).toEqual([1]);
  });

  it.each([
    ['a Set', async () => ({ kind: 'start-from-now', input: 'rows' }), [1, 2]],
    ['a Reset', async () => ({ kind: 'reset', input: 'rows' }), [1, 1, 2]],
    [
      'an import',
      async (app) => ({ kind: 'import', bookmarks: (await app.operations.exportBookmarks(here)).bookmarks }),
      [1, 2],
    ],
  ])('goes on after %s, and then stops the first state', async (_, change, ids) => {
    const app = await loaded();
    const fresh = await anotherState(app);
    await fresh.change(await change(app));
    app.put('2.csv', csv(2));
    await fresh.load();
    await app.stopped('DESTINATION_AHEAD');
    expect(app.ids()).toEqual(ids);
  });

  it.each(['out', 'out/${region}'])('wants a decision for each value that is in %s', async (path) => {
    const app = await scenario(regions(path));
    app.put('eu/1.csv', csv(1));
    app.put('us/2.csv', csv(2));
    await Promise.all([app.load(eu), app.load(us)]);
    const fresh = await anotherState(app);
    await fresh.change({ kind: 'start-from-now', input: 'rows', ...eu });
    app.put('eu/3.csv', csv(3));
    await fresh.load(eu);
    await fresh.stopped('DESTINATION_AHEAD', us);
    app.put('new/4.csv', csv(4));
    await fresh.load({ parameters: { region: 'new' } });
    expect(app.ids()).toEqual([1, 2, 3, 4]);
  });

  it('is known through a rename, and its record moves with it', async () => {
    const app = await loaded();
    renameSync(join(app.folder, 'lake/out'), join(app.folder, 'lake/moved'));
    await app.edit({ pipelines: { renamed: writingTo('moved', {}, { formerly: 'load' }) } });
    app.put('2.csv', csv(2));
    await (await anotherState(app)).stopped('DESTINATION_AHEAD', { pipeline: 'renamed' });
    await app.load({ pipeline: 'renamed' });
    expect(app.ids()).toEqual([1, 2]);
    expect(marksIn(app, 'moved')).toHaveLength(1);
  });
});

describe('nothing stops', () => {
  it('values that go side by side into one folder', async () => {
    const app = await scenario(regions('out'));
    for (const round of [0, 1, 2]) {
      app.put(`eu/${round}.csv`, csv(round));
      app.put(`us/${round}.csv`, csv(round + 3));
      await Promise.all([app.load(eu), app.load(us)]);
    }
    expect(app.ids()).toEqual([0, 1, 2, 3, 4, 5]);
    expect(marksIn(app)).toHaveLength(2);
  });

  it('a rewind, or a run after a consumer took the files, with or without the record', async () => {
    const app = await scenario(writingTo('out'));
    app.put('1.csv', csv(1));
    const first = await app.load();
    app.put('2.csv', csv(2));
    await app.load();
    for (const path of Object.keys(app.files('lake/out'))) rmSync(join(app.folder, 'lake/out', path));
    await app.change({ kind: 'rewind', to: first.id });
    await app.load();
    expect(app.ids()).toEqual([2]);
    rmSync(join(app.folder, 'lake'), { recursive: true });
    app.put('3.csv', csv(3));
    await app.load();
    expect(app.ids()).toEqual([3]);
  });

  it('another pipeline that appends to the same folder', async () => {
    const app = await loaded({
      pipelines: { load: writingTo('out'), other: writingTo('out', {}, { inputs: { more: inbox() } }) },
    });
    await app.load({ pipeline: 'other', environment: 'production' });
    expect(app.ids()).toEqual([1, 1]);
  });

  it('a folder that may be written but not listed', async () => {
    const app = await scenario(writingTo('out'));
    aroundFiles(app, 'lake', {
      list() {
        throw new Failed('ACCESS_DENIED', 'Not allowed to list');
      },
    });
    app.put('1.csv', csv(1));
    expect(codesIn(await app.load())).toContain('WRITERS_UNRECORDED');
    expect(app.ids()).toEqual([1]);
  });
});

describe('a folder that another environment appends to', () => {
  it.each(['development', 'production'])('stops %s, until the output is shared', async (environment) => {
    const app = await loaded();
    await app.stopped('DESTINATION_SHARED', { environment });
    app.put('2.csv', csv(2));
    await app.load();
    expect(app.ids()).toEqual([1, 2]);
    await app.edit(writingTo('out', { shared: true }));
    await app.load({ environment });
    expect(app.ids()).toEqual([1, 1, 2, 2]);
  });

  it('is free once the marks that the hint names are gone', async () => {
    const app = await loaded();
    const { hint } = await app.stopped('DESTINATION_SHARED', { environment: 'production' });
    const [, prefix] = /_dogear\/(\S+)\*/.exec(hint);
    for (const name of marksIn(app).filter((one) => one.startsWith(prefix)))
      rmSync(join(app.folder, 'lake/out/_dogear', name));
    await app.load({ environment: 'production' });
  });

  it.each(['out/${environment}', 'out/${date}/${environment}', 'out/${run_id}'])('is not %s', async (path) => {
    const app = await loaded(writingTo(path));
    await app.load({ environment: 'development' });
    await app.load({ environment: 'production' });
    expect(app.ids()).toEqual([1, 1, 1]);
  });
});

describe('a new output on an old bookmark', () => {
  const two = (more = {}) => ({ inputs: { rows: inbox() }, outputs: { out: jsonl('out'), late: jsonl('late', more) } });
  const statusOf = async (app) => {
    const status = await app.operations.status(here);
    return [status.pipelines[0].health, ...codesIn(status)];
  };

  it('lacks history, through runs and a Set, until a Reset', async () => {
    const app = await loaded();
    await app.edit(two());
    expect(messageIn(await app.load(), 'OUTPUT_LACKS_HISTORY').node).toBe('late');
    app.put('2.csv', csv(2));
    expect(codesIn(await app.load())).toContain('OUTPUT_LACKS_HISTORY');
    await app.change({ kind: 'start-from-now', input: 'rows' });
    expect(await statusOf(app)).toEqual(['attention', 'OUTPUT_LACKS_HISTORY']);
    await app.change({ kind: 'reset', input: 'rows' });
    expect(codesIn(await app.load())).not.toContain('OUTPUT_LACKS_HISTORY');
    expect(await statusOf(app)).toEqual(['fresh']);
  });

  it('can be accepted, and is not an output that was only renamed', async () => {
    const app = await loaded();
    await app.edit(two({ history: false }));
    expect(await statusOf(app)).toEqual(['fresh']);
    await app.edit({ inputs: { rows: inbox() }, outputs: { renamed: jsonl('out') } });
    expect(await statusOf(app)).toEqual(['fresh']);
  });
});

describe('raw copies that replace', () => {
  const mirror = {
    inputs: { rows: { connection: 'inbox' } },
    outputs: { out: jsonl('out', { format: 'raw', mode: 'replace' }) },
  };
  const swap = (app, gone, come) => {
    rmSync(join(app.folder, 'inbox', gone));
    app.put(come, csv(1));
  };

  it("remove earlier copies, whichever state made them, and nobody else's file", async () => {
    const app = await scenario(mirror);
    writeIn(app.folder, 'lake/out/notes.txt', 'Not a copy');
    app.put('1.csv', csv(1));
    expect(codesIn(await app.load())).toContain('FOREIGN_FILES');
    swap(app, '1.csv', '2.csv');
    await (await anotherState(app)).load();
    expect(Object.keys(app.files('lake/out')).sort()).toEqual(['2.csv', 'notes.txt']);
    expect(marksIn(app)).toHaveLength(1);
  });

  it('take over a folder that an earlier run filled without a list', async () => {
    const app = await loaded(mirror);
    rmSync(join(app.folder, 'lake/out/_dogear'), { recursive: true });
    swap(app, '1.csv', '2.csv');
    await app.load();
    expect(Object.keys(app.files('lake/out'))).toEqual(['2.csv']);
  });
});
