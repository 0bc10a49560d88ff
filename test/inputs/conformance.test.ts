import { execFileSync } from 'node:child_process';
import { mkdtempSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import Database from 'libsql';
import { afterAll, describe, expect, it, onTestFinished } from 'vitest';
import { openFileReader } from '../../shared/formats/read-files.ts';
import { csvQuery } from '../../shared/formats/write/csv-query.ts';
import { INPUT_KINDS } from '../../shared/inputs/kinds.ts';
import { inputContext } from '../../shared/runs/contexts.ts';
import { factsOf } from '../../shared/runs/triggers/start-run.ts';
import { timedScenario } from '../runs/timed.ts';
import { csv, inbox } from '../support/scenario.ts';
import { startHttpApi } from '../support/servers/http-api.ts';
import { needs } from '../support/servers/needs.ts';
import { freshPostgres, startPostgres } from '../support/servers/postgres.ts';
import { findProgram } from '../support/servers/programs.ts';
import { json } from '../support/servers/web-server.ts';

const DAY_MINUTES = 24 * 60;

let logical: Awaited<ReturnType<typeof startPostgres>> | undefined;
afterAll(() => logical?.stop());

/**
 * For each kind, a project whose input `source` has a bookmark. `add(id)` gives the source one row with that `id`,
 * stamped with the clock's time. `question(id)` asks `explain` about that row, if the kind can say. `lose()` puts the
 * source out of reach.
 */
const fixtures = {
  async rows() {
    const source = { connection: 'shop', table: 'orders', bookmark: { column: 'at' } };
    const app = await timedScenario({ inputs: { source } }, { shop: { type: 'sqlite', path: 'shop.db' } });
    const database = new Database(join(app.folder, 'shop.db'));
    onTestFinished(() => void database.close());
    database.exec('create table orders (id integer primary key, at text not null)');
    return {
      app,
      // Rows ahead of the database's own clock wouldn't move the bookmark.
      begins: '2020-03-01T00:00:00Z',
      add: (id) => database.exec(`insert into orders values (${id}, '${app.services.clock.now()}')`),
      question: (id) => ({ where: `id = ${id}` }),
      lose: () => database.exec('drop table orders'),
    };
  },

  async log() {
    logical ??= await startPostgres({ settings: ['wal_level=logical', 'max_replication_slots=30'] });
    const { url, close } = await freshPostgres(logical.url);
    await close();
    const sql = (text) => execFileSync(findProgram('psql'), ['-Xq', '-v', 'ON_ERROR_STOP=1', url, '-c', text]);
    sql('create table orders (id int primary key)');
    const source = { connection: 'shop', table: 'orders', bookmark: { log: true } };
    return {
      app: await timedScenario({ inputs: { source } }, { shop: { type: 'postgres', url } }),
      // The record of the table is read only once the catalog has changed.
      add: (id) => sql(`insert into orders values (${id}); alter table orders alter id set statistics ${id}`),
      question: (id) => ({ where: `id = ${id}` }),
      lose: () => sql('drop table orders'),
    };
  },

  async files() {
    const app = await timedScenario({ inputs: { source: inbox() } });
    return {
      app,
      add: (id) => app.put(`${id}.csv`, csv(id)),
      question: (id) => ({ file: `${id}.csv` }),
      lose: () => app.remove('inbox'),
    };
  },

  async window() {
    const api = await startHttpApi({ pageSize: 2 });
    onTestFinished(() => api.stop());
    const source = {
      connection: 'api',
      path: '/reports',
      search: { start: '${window_start}', end: '${window_end}' },
      records: 'items',
      paging: { next: 'next_page' },
      key: 'id',
      bookmark: { start: '2090-01-01', lookback: '2d' },
    };
    const app = await timedScenario({ inputs: { source } }, { api: api.settings });
    return {
      app,
      add: (id) => api.records.push({ id, at: app.services.clock.now() }),
      lose() {
        api.intercept = () => json({ error: 'invalid_client' }, 401);
      },
    };
  },
};

/** What the next step gets, which may be in another process. */
function stored(value) {
  const copy = JSON.parse(JSON.stringify(value));
  expect(copy).toEqual(value);
  return copy;
}

async function idsIn(table) {
  const instance = await DuckDBInstance.create();
  const connection = await instance.connect();
  const sql = table.kind === 'csv' ? csvQuery(table, statSync(table.path).size) : table.sql;
  const result = await connection.runAndReadAll(`SELECT id::INTEGER FROM (${sql})`);
  connection.closeSync();
  instance.closeSync();
  return result.getRows().flat();
}

/** Calls a kind as the steps do, and notes what it reads from and writes to the state. */
async function driven(name) {
  const kind = INPUT_KINDS[name];
  const { app, begins, add, ...fixture } = await fixtures[name]();
  if (begins) app.setTime(begins);
  const { items, objects, project } = app.services;
  const [reads, writes] = [[], []];
  const noting = (store, log, methods) =>
    Object.fromEntries(
      methods.map((method) => [
        method,
        (key, ...rest) => {
          log.push(key);
          return store[method](key, ...rest);
        },
      ]),
    );
  const services = {
    ...app.services,
    items: { ...items, ...noting(items, writes, ['put', 'delete']) },
    objects: {
      ...objects,
      ...noting(objects, writes, ['put', 'putFile', 'delete']),
      ...noting(objects, reads, ['get']),
    },
  };

  function context(more = {}) {
    const pipeline = project.pipelines.load;
    const run = factsOf(services, { pipeline, environment: 'staging', trigger: 'manual' }, 'load-1');
    return { ...inputContext(services, pipeline, run, pipeline.inputs.source), ...more };
  }

  async function load(reading, { work, shares }, outOfTime = () => false) {
    const loaded = { ids: [], results: [], calls: 0 };
    const add = async (table) => void loaded.ids.push(...(await idsIn(table)));
    const tools = { stager: { expectTable() {}, add }, openFileReader, deliveredColumns: async () => [], advance() {} };
    for (const share of shares) {
      let resume: unknown;
      do {
        const scratch = mkdtempSync(join(app.folder, 'scratch-'));
        const done = stored(await kind.load(reading, work, share, { ...tools, scratch, outOfTime }, resume));
        loaded.results.push(done.result);
        loaded.calls++;
        resume = done.resume;
      } while (resume !== undefined);
    }
    return { ...loaded, ids: loaded.ids.sort((a, b) => a - b) };
  }

  async function run(before, more = {}) {
    const reading = context(more);
    const plan = stored(await kind.plan(reading, { before }));
    const loaded = await load(reading, plan, more.outOfTime);
    const { after = before, moved } = stored(await kind.positionAfter(reading, plan.work, loaded.results));
    return { ...loaded, after, moved };
  }

  function arrive(...ids) {
    for (const id of ids) {
      app.pass(DAY_MINUTES);
      add(id);
    }
    app.pass(DAY_MINUTES);
  }

  return { ...fixture, services, reads, writes, context, load, run, arrive };
}

it('has a fixture for every kind of input', () => {
  expect(Object.keys(fixtures).sort()).toEqual(Object.keys(INPUT_KINDS).sort());
});

for (const [name, kind] of Object.entries(INPUT_KINDS))
  (name === 'log' ? needs('postgres', 'psql') : describe)(`the input kind ${name}`, () => conforms(name, kind));

function conforms(name, kind) {
  it('reads each row once, and nothing more until more arrives', async () => {
    const { arrive, run } = await driven(name);
    arrive(1, 2, 3);
    const first = await run();
    expect(first).toMatchObject({ ids: [1, 2, 3], moved: true, after: { kind: name } });
    const idle = await run(first.after);
    expect(idle).toMatchObject({ ids: [], moved: false });
    expect(kind.show(idle.after)).toEqual(kind.show(first.after));
    arrive(4);
    const next = await run(idle.after);
    expect(next).toMatchObject({ ids: [4], moved: true });
    expect(kind.show(next.after)).not.toEqual(kind.show(first.after));
  });

  it('gives no position where none is kept', async () => {
    const { arrive, run } = await driven(name);
    arrive(1, 2);
    expect(await run(undefined, { remembers: false })).toMatchObject({ ids: [1, 2], after: undefined, moved: false });
  });

  it('plans, forecasts and checks without writing, and forecasts what it then loads', async () => {
    const { arrive, run, context, writes } = await driven(name);
    arrive(1);
    const { after: before } = await run();
    arrive(2, 3);
    expect(writes.splice(0)).not.toEqual([]);
    const group = { asked: [{ context: context(), request: { before } }], positions: [before], isForecast: true };
    const [plan] = (await kind.planTogether?.(group)) ?? [await kind.plan(context(), { before })];
    const forecast = stored(await kind.forecast(context(), plan));
    expect((await kind.check(context(), async () => undefined)).filter(({ level }) => level === 'error')).toEqual([]);
    expect(writes).toEqual([]);

    const { ids, after } = await run(before);
    const count = forecast.rows ?? forecast.files;
    expect(count ?? forecast.after).toBeDefined();
    if (count !== undefined) expect(count).toBe(ids.length);
    if (forecast.after !== undefined) expect(kind.show(forecast.after)).toEqual(kind.show(after));
  });

  it('says in a check that its source is out of reach', async () => {
    const { context, lose } = await driven(name);
    lose();
    const messages = await kind.check(context(), async () => undefined).catch((error) => error.messages);
    expect(messages.filter(({ level }) => level !== 'info')).toHaveLength(1);
  });

  it('loads the same rows when a step is repeated', async () => {
    const { arrive, run, load, context } = await driven(name);
    arrive(1);
    const { after: before } = await run();
    arrive(2, 3);
    const reading = context();
    const plan = stored(await kind.plan(reading, { before }));
    for (const { ids, results } of [await load(reading, plan), await load(reading, plan)]) {
      expect(ids).toEqual([2, 3]);
      const { after } = await kind.positionAfter(reading, plan.work, results);
      expect((await run(after)).ids).toEqual([]);
    }
  });

  it('loads each row once when every Load runs out of time', async () => {
    const { arrive, run } = await driven(name);
    arrive(1, 2, 3, 4, 5);
    const { ids, calls, after } = await run(undefined, { limits: { sliceRows: 2 }, outOfTime: () => true });
    expect(ids).toEqual([1, 2, 3, 4, 5]);
    expect(calls).toBeGreaterThan(2);
    expect((await run(after)).ids).toEqual([]);
  });

  it('loads each row once when the work is cut into shares', async () => {
    const { arrive, run } = await driven(name);
    arrive(1, 2, 3, 4, 5);
    const { ids, after } = await run(undefined, { limits: { share: { rows: 2, files: 2, bytes: 1000 } } });
    expect([ids, (await run(after)).ids]).toEqual([[1, 2, 3, 4, 5], []]);
  });

  it('starts from now, and does not go back behind a run that came in between', async () => {
    const { arrive, run, context, services } = await driven(name);
    arrive(1, 2);
    if (kind.cannotGoBack) return expect(kind.positionNow(context())).rejects.toMatchObject({ code: 'CANNOT_SET' });
    const position = stored(await kind.positionNow(context()));
    const onceSet = (before) =>
      kind.positionOnceSet({ position, fromNow: true, sameValues: true }, before, services, context().scope);
    arrive(3);
    const between = await run(await onceSet(undefined));
    expect(between.ids).toEqual([3]);
    arrive(4);
    expect((await run(await onceSet(between.after))).ids).toEqual([4]);
  });

  it('can be set to the values that it shows, or refuses if it shows none', async () => {
    const { arrive, run, context } = await driven(name);
    arrive(1, 2);
    const values = kind.show((await run()).after);
    if (kind.cannotGoBack)
      return expect(kind.positionAt(context(), values)).rejects.toMatchObject({ code: 'CANNOT_SET' });
    await expect(kind.positionAt(context(), ['1', '2', '3'])).rejects.toMatchObject({
      code: Array.isArray(values) ? 'WRONG_NUMBER_OF_VALUES' : 'WRONG_KIND_OF_VALUE',
    });
    if (!Array.isArray(values)) return;
    arrive(3);
    const position = stored(await kind.positionAt(context(), values));
    expect([kind.show(position), (await run(position)).ids]).toEqual([values, [3]]);
  });

  it('names every object that a later run reads', async () => {
    const { arrive, run, reads, writes } = await driven(name);
    arrive(1, 2);
    const { after } = await run();
    const earlier = new Set(writes);
    arrive(3);
    reads.length = 0;
    await run(after);
    const needed = new Set(reads.filter((key) => earlier.has(key)));
    expect(needed.size).toBeGreaterThan(0);
    expect(kind.objectsOf(after)).toEqual(expect.arrayContaining([...needed]));
  });

  it('takes its own position back from an export, and no damaged one', async () => {
    const { arrive, run, services } = await driven(name);
    arrive(1, 2);
    const { after } = await run();
    expect(await kind.parsePosition(after)).toEqual(after);
    await expect(kind.parsePosition({ ...after, unknown: 1 })).rejects.toThrow();
    expect(await kind.isWhole(services, after)).toBe(true);
    await services.objects.delete(kind.objectsOf(after));
    expect(await kind.isWhole(services, after).catch(() => false)).toBe(false);
  });

  it('explains which rows were delivered, or says what to ask instead', async () => {
    const { arrive, run, context, question } = await driven(name);
    arrive(1);
    const { after } = await run();
    arrive(2);
    await expect(kind.explain(context(), after, {})).rejects.toMatchObject({ code: 'BAD_USAGE' });
    if (question === undefined) return;
    expect(await kind.explain(context(), after, question(1))).toMatchObject([{ delivered: true }]);
    expect(await kind.explain(context(), after, question(2))).toMatchObject([{ delivered: false, reason: 'new' }]);
  });
}
