import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { onSchedule } from '../../shared/runs/triggers/triggers.ts';
import { upTo } from '../support/hosts.ts';
import { codesIn, csv, here, inbox, jsonl, messageIn, refusalOf, scenario } from '../support/scenario.ts';
import { follow } from '../support/scenario-command.ts';
import { postgresShop, table } from '../support/scenario-postgres.ts';
import { needs } from '../support/servers/needs.ts';
import { startProxy } from '../support/servers/proxy.ts';

const inputs = { rows: table(true) };
const ids = (first, last) => `insert into orders select generate_series(${first}, ${last});`;
const region = { parameters: { region: { type: 'text' } }, outputs: { out: jsonl('${region}') } };
const [EU, US] = ['EU', 'US'].map((value) => ({ parameters: { region: value } }));

needs('postgres')('a run', () => {
  const shop = postgresShop();
  const orders = (count, project = { inputs }) =>
    shop.scenario(`create table orders (id serial primary key); ${ids(1, count)}`, project);
  const waiting = (app, id) =>
    vi.waitFor(async () => expect((await app.operations.getRun({ id })).waitingFor).toBeDefined(), 60_000);
  const status = async (app) => (await app.operations.status(here)).pipelines[0];

  /** Makes a lake folder unwritable, and gives the cure. */
  function block(app, folder) {
    const path = join(app.folder, 'lake', folder);
    app.put('../lake/.keep', '');
    writeFileSync(path, '');
    return () => rmSync(path);
  }

  it('with nothing new succeeds, writes nothing, and leaves the position and its mover alone', async () => {
    const app = await orders(10);
    const first = await app.load();
    const [bookmarks, files] = [await app.operations.bookmarks(here), app.files('lake')];
    expect(await app.load()).toMatchObject({ batchId: null, inputs: { rows: { rows: 0, after: ['10'] } } });
    expect([await app.operations.bookmarks(here), app.files('lake')]).toEqual([bookmarks, files]);
    expect(bookmarks.bookmarks[0].movedBy).toEqual({ run: first.id });
    await shop.sql(ids(11, 11));
    expect((await app.load()).inputs.rows.rows).toBe(1);
    expect(app.ids()).toEqual(upTo(11));
  });

  it('moves all of its inputs or none, and the next makes up the difference', async () => {
    const app = await orders(2, { inputs: { ...inputs, files: inbox() } });
    app.put('a.csv', 'id,name\n3,a,b\n');
    await app.stopped('BAD_FILE');
    expect([await app.positions(), app.ids()]).toEqual([[], []]);
    app.put('a.csv', csv(3));
    await app.load();
    expect([await app.positions(), app.ids()]).toEqual([[['2'], 1], upTo(3)]);
  });

  it('as a Test reads from the beginning, shows samples, writes and does nothing, and waits for nobody', async () => {
    const actions = { tidy: { type: 'delete', environments: ['staging'] } };
    const app = await orders(2, { inputs: { ...inputs, files: inbox() }, actions });
    await app.load();
    app.put('a.csv', csv(3));
    const held = await app.hold('Plan');
    const test = await app.load({ test: true });
    expect(test).toMatchObject({ mode: 'test', batchId: null, inputs: { rows: { rows: 2 }, files: { rows: 1 } } });
    expect(test.samples.rows.rows).toHaveLength(2);
    expect([app.ids(), await app.positions(), app.files('inbox')['a.csv']]).toEqual([[1, 2], [['2']], csv(3)]);
    await held.release();
    expect(app.ids()).toEqual(upTo(3));
  });

  it('writes but keeps no bookmark in development, and keeps one each for staging and production', async () => {
    const app = await orders(1, { inputs, outputs: { out: jsonl('${environment}') } });
    const environments = ['development', 'staging', 'production'];
    for (const environment of [...environments, ...environments]) await app.load({ environment });
    expect(environments.map((folder) => app.ids(folder))).toEqual([[1, 1], [1], [1]]);
    expect(await app.positions({ environment: 'development' })).toEqual([]);
  });

  describe('beside others', () => {
    it('takes turns on one bookmark, while other values go ahead', async () => {
      const app = await orders(2, { inputs, ...region });
      const held = await app.hold('Seal', EU);
      const second = await app.start(EU);
      await waiting(app, second);
      await app.stopped('BUSY', { ...EU, wait: false });
      await app.load(US);
      await shop.sql(ids(3, 3));
      await held.release();
      expect((await app.finished(second)).inputs.rows).toEqual({ rows: 1, before: ['2'], after: ['3'] });
      expect([app.ids('EU'), app.ids('US')]).toEqual([upTo(3), upTo(2)]);
    });

    it.each([
      ['merges into the one that waits', {}, 1],
      ['stays apart if the pipeline uses session times', { outputs: { out: jsonl('${session_time:%H%M}') } }, 2],
    ])('when triggered %s', async (_, more, count) => {
      const app = await orders(1, { inputs, triggers: [{ schedule: '* * * * *', environment: 'staging' }], ...more });
      const held = await app.hold('Plan');
      const tick = (time) => onSchedule(app.services, { ...here, trigger: 0, time: `2025-03-01T${time}:00.000Z` });
      expect(new Set([...(await tick('09:00')), ...(await tick('09:01'))]).size).toBe(count);
      await held.release();
      await app.idle();
      expect(app.ids()).toEqual([1]);
    });

    it('merges two values into one table at the same moment, each row once', async () => {
      const query = 'select id, ${region} as region from orders';
      const app = await orders(3, {
        parameters: region.parameters,
        inputs: { rows: { connection: 'shop', query, bookmark: { column: 'id' } } },
        outputs: { out: { connection: 'shop', table: 'merged', mode: 'merge', key: ['region', 'id'] } },
      });
      const held = [await app.hold('Deliver', EU), await app.hold('Deliver', US)];
      const runs = await Promise.all(held.map(({ release }) => release()));
      expect(runs.map((run) => run.status)).toEqual(['succeeded', 'succeeded']);
      const rows = await shop.sql('select region || id as row from merged order by 1');
      expect(rows.map(({ row }) => row)).toEqual(['EU1', 'EU2', 'EU3', 'US1', 'US2', 'US3']);
    });
  });

  describe('whose delivery breaks off', () => {
    const two = (second) => ({ inputs, outputs: { first: jsonl('first'), second: jsonl(second) } });

    it('is completed by the next, with the paths that it began with, which reads on and gets the credit', async () => {
      const app = await orders(2, two('second'));
      const unblock = block(app, 'second');
      const failed = await app.run();
      expect([failed.status, await app.positions()]).toEqual(['failed', []]);
      const shown = await app.operations.status(here);
      expect(shown.pipelines[0].unfinishedBatches).toMatchObject([{ delivered: ['first'], remaining: ['second'] }]);
      expect(codesIn(await app.operations.exportBookmarks(here))).toEqual(['UNFINISHED_BATCH']);
      unblock();
      await app.edit(two('third'));
      await shop.sql(ids(3, 3));
      const { id } = await follow(app, messageIn(shown, 'UNFINISHED_BATCH'), /run/);
      expect(['first', 'second', 'third'].map((folder) => app.ids(folder))).toEqual([upTo(3), [1, 2], [3]]);
      expect((await app.operations.timeline(here)).events).toMatchObject([
        { by: { run: id }, before: ['2'], after: ['3'] },
        { by: { run: id }, before: null, after: ['2'] },
      ]);
      expect((await status(app)).unfinishedBatches).toEqual([]);
    });

    it('in production, gives a command that reaches production', async () => {
      const app = await orders(2, two('second'));
      block(app, 'second');
      const { hint } = messageIn(await app.run({ environment: 'production' }), 'UNFINISHED_BATCH');
      expect(hint).toContain('--output second --env production"');
    });

    it('can have an output skipped, by a change that says which outputs have the data', async () => {
      const app = await orders(2, two('second'));
      block(app, 'second');
      await app.run();
      const [{ id: batch }] = (await status(app)).unfinishedBatches;
      const change = await app.change({ kind: 'skip', batch, output: 'second' });
      expect(messageIn(change, 'OUTPUT_SKIPPED').text).toContain('Its data is in first');
      await app.load();
      expect([app.ids('first'), await app.positions()]).toEqual([[1, 2], [['2']]]);
      expect((await app.operations.timeline(here)).events.map(({ kind }) => kind)).toEqual(['moved', 'skipped']);
    });
  });

  describe('that is stopped', () => {
    it('can be cancelled until its delivery begins, and no later', async () => {
      const app = await orders(2);
      const early = await app.hold('Seal');
      await app.operations.cancel({ id: early.id });
      expect([(await early.release()).status, app.ids(), await app.positions()]).toEqual(['cancelled', [], []]);
      const late = await app.hold('Deliver');
      expect((await refusalOf(app.operations.cancel({ id: late.id }))).code).toBe('TOO_LATE_TO_CANCEL');
      expect([(await late.release()).status, app.ids()]).toEqual(['succeeded', [1, 2]]);
    });

    it.each([
      ['Seal', []],
      ['Deliver', []],
      ['Commit', upTo(3)],
      ['FollowUp', upTo(3)],
    ])('by dying before %s frees its bookmark, and each row and each move appears once', async (step, seen) => {
      const app = await orders(3);
      const dead = await app.hold(step);
      expect(app.ids()).toEqual(seen);
      const { self } = app.services.processes;
      app.services.processes = { self: 'next', isDead: (process) => process === self };
      await app.load();
      await dead.release();
      expect(app.ids()).toEqual(upTo(3));
      expect((await app.operations.timeline(here)).events).toMatchObject([{ before: null, after: ['3'] }]);
    });
  });

  it('stops near maxRows or maxFiles, says that there is more, and the next starts at once', async () => {
    const app = await orders(5, { inputs: { ...inputs, files: inbox() }, maxRows: 2, maxFiles: 1 });
    for (const id of [6, 7]) app.put(`${id}.csv`, csv(id));
    expect(await app.load()).toMatchObject({ more: true, inputs: { rows: { rows: 2 }, files: { files: 1 } } });
    await app.idle();
    const { runs } = await app.operations.listRuns(here);
    expect(runs.map(({ more }) => more)).toEqual([false, true, true]);
    expect(app.ids()).toEqual(upTo(7));
  });

  it('with nothing new among 500,000 tied rows moves no row and stores a small, fixed amount', async () => {
    await shop.sql('create unlogged table orders as select i as id, 1 as day from generate_series(1, 500000) i');
    const url = new URL(shop.url());
    const proxy = await startProxy(Number(url.port));
    onTestFinished(() => proxy.stop());
    url.port = proxy.port;
    const app = await scenario(
      { inputs: { rows: table({ column: 'day' }) } },
      { shop: { type: 'postgres', url: url.href } },
    );
    expect((await app.load()).inputs.rows.rows).toBe(500_000);

    const stored = [];
    for (const store of [app.services.items, app.services.objects]) {
      const put = store.put.bind(store);
      store.put = (key, value, ...rest) => {
        stored.push(value.body?.length ?? Number.POSITIVE_INFINITY);
        return put(key, value, ...rest);
      };
    }
    // The proxy drops the connection after this many bytes; the rows would take a hundred times as many.
    proxy.cutAfter(20_000);
    expect((await app.load()).inputs.rows.rows).toBe(0);
    expect(stored.reduce((sum, size) => sum + size)).toBeLessThan(20_000);
  });
});
