import { join } from 'node:path';
import Database from 'libsql';
import { describe, expect, it, onTestFinished } from 'vitest';
import { writeIn } from '../support/folder-host.ts';
import { codesIn, csv, here, inbox, jsonl, messageIn, refusalOf } from '../support/scenario.ts';
import { timedScenario } from './timed.ts';

const at = (hour) => `2090-03-01T${String(hour).padStart(2, '0')}:00:00.000Z`;
const BETWEEN = "select id from events where at >= '${last_session_time}' and at < '${session_time}'";
const hourly = {
  triggers: [{ schedule: '@hourly' }],
  inputs: { events: { connection: 'shop', query: BETWEEN } },
};

/** The event with the id N happened at N:30, so it belongs to the session of N + 1. */
async function withEvents(pipeline = hourly) {
  const app = await timedScenario(pipeline, { shop: { type: 'sqlite', path: 'shop.db' } });
  const shop = new Database(join(app.folder, 'shop.db'));
  onTestFinished(() => shop.close());
  const rows = [0, 1, 2, 3, 4, 5, 6, 7, 8].map((id) => `(${id}, '2090-03-01T0${id}:30:00Z')`);
  shop.exec(`create table events (id integer primary key autoincrement, at text); insert into events values ${rows}`);
  return Object.assign(app, {
    sql: (statement) => shop.exec(statement),
    async sessions(request = {}) {
      const { sessions } = await app.operations.sessions({ ...here, ...request });
      return sessions.map(({ time, parameters, status }) =>
        [Number(time.slice(11, 13)), ...Object.values(parameters), status].join(' '),
      );
    },
    async backfill(request) {
      const { id } = await app.operations.startBackfill({ ...here, ...request });
      await app.idle();
      return app.operations.getBackfill({ id });
    },
  });
}

describe('sessions whose schedule is edited', () => {
  const everyFourHours = { ...hourly, triggers: [{ schedule: '0 */4 * * *' }] };

  it('start where the shorter ones ended, and keep that span when repeated', async () => {
    const app = await withEvents();
    for (const hour of [2, 3]) await app.tick(at(hour));
    await app.edit(everyFourHours);
    await app.tick(at(4));
    await app.load({ session: at(4) });
    await app.tick(at(8));
    expect(app.ids()).toEqual([1, 2, 3, 4, 5, 6, 7]);
  });

  it('load nothing that a longer one has loaded', async () => {
    const app = await withEvents(everyFourHours);
    await app.tick(at(4));
    await app.edit(hourly);
    await app.tick(at(7));
    for (const hour of [3, 2, 3]) expect(codesIn(await app.load({ session: at(hour) }))).toEqual(['SESSION_DONE']);
    expect(await app.backfill({ from: at(1), to: at(7) })).toMatchObject({ status: 'succeeded' });
    expect(app.ids()).toEqual([0, 1, 2, 3, 4, 5, 6]);
  });

  it('stop where the earlier ones left a hole, until it is filled', async () => {
    const app = await withEvents();
    for (const hour of [1, 3]) await app.tick(at(hour));
    await app.edit(everyFourHours);
    const [stopped] = await app.tick(at(4));
    expect(codesIn(stopped)).toEqual(['SESSIONS_OVERLAP']);
    await app.edit(hourly);
    await app.load({ session: at(2) });
    await app.edit(everyFourHours);
    await app.finished((await app.operations.retry({ id: stopped.id })).id);
    expect(app.ids()).toEqual([0, 1, 2, 3]);
  });
});

describe('a session', () => {
  it('reads from the tick before up to its own, and runs again only on request', async () => {
    const app = await withEvents();
    expect(await app.tick(at(1))).toMatchObject([{ session: at(1), status: 'succeeded' }]);
    await app.tick(at(2));
    expect(await app.tick(at(2))).toEqual([]);
    expect(codesIn(await app.load())).toEqual(['SESSION_DONE']);
    expect(app.ids()).toEqual([0, 1]);
    expect(await app.positions()).toEqual([]);
  });

  it('replaces its own files when it is repeated, even with none', async () => {
    const app = await withEvents({ ...hourly, outputs: { files: jsonl('events/${run_id}') } });
    await app.tick(at(1));
    const [second] = await app.tick(at(2));
    app.sql("insert into events values (20, '2090-03-01T01:45:00Z')");
    await app.runsOf(() => app.operations.retry({ id: second.id }));
    expect(app.ids()).toEqual([0, 1, 20]);
    app.sql('delete from events where id = 1');
    await app.runsOf(() => app.start({ session: at(2) }));
    expect(app.ids()).toEqual([0, 20]);
    app.sql('delete from events where id = 20');
    await app.runsOf(() => app.start({ session: at(2) }));
    expect(app.ids()).toEqual([0]);
  });

  it("leaves a bookmarked input's files alone when it is repeated", async () => {
    const app = await withEvents({ ...hourly, inputs: { ...hourly.inputs, files: inbox() } });
    app.put('a.csv', csv(50));
    await app.tick(at(1));
    await app.runsOf(() => app.start({ session: at(1) }));
    expect(app.ids()).toEqual([0, 50]);
  });

  it('is listed as failed or missed until it succeeds, and a retry reuses its times', async () => {
    const app = await withEvents();
    await app.tick(at(1));
    app.sql('alter table events rename to away');
    const [failed] = await app.tick(at(2));
    app.sql('alter table away rename to events');
    await app.tick(at(4));
    app.setTime('2090-03-01T05:01:00Z');
    expect(await app.sessions()).toEqual(['4 succeeded', '3 missed', '2 failed', '1 succeeded']);
    app.pass(2);
    expect(await app.sessions({ gaps: true })).toEqual(['5 missed', '3 missed', '2 failed']);
    const { next } = await app.operations.sessions({ ...here, limit: 2 });
    expect(await app.sessions({ cursor: next })).toEqual(['3 missed', '2 failed', '1 succeeded']);

    await app.finished((await app.operations.retry({ id: failed.id })).id);
    expect(app.ids()).toEqual([0, 1, 3]);
    for (const hour of [3, 5]) await app.load({ session: at(hour) });
    expect([await app.sessions({ gaps: true }), app.ids()]).toEqual([[], [0, 1, 2, 3, 4]]);
  });

  it('whose delivery broke off is finished by its retry, once', async () => {
    const app = await withEvents({ ...hourly, outputs: { files: { ...jsonl('out'), connection: 'inbox' } } });
    app.setTime(at(1));
    const held = await app.hold('Deliver');
    app.put('out', 'A file is in the way');
    expect((await held.release()).status).toBe('failed');
    app.remove('inbox/out');
    await app.finished((await app.operations.retry({ id: held.id })).id);
    expect(Object.values(app.files('inbox/out'))).toEqual(['{"id":0}\n']);
    expect(await app.sessions()).toEqual(['1 succeeded']);
  });

  it('fails, and delivers nothing, while one of its files is too young to read', async () => {
    const files = { connection: 'inbox', folder: '${last_session_time:%H}', minAge: '1m' };
    const app = await withEvents({ ...hourly, inputs: { files } });
    app.put('01/early.csv', csv(1));
    app.put('01/late.csv', csv(2), '2090-03-01T01:59:30Z');
    const [run] = await app.tick(at(2));
    expect([run.messages[0].code, await app.sessions(), app.ids()]).toEqual(['SESSION_INCOMPLETE', ['2 failed'], []]);
    app.pass(1);
    await app.runsOf(() => app.operations.retry({ id: run.id }));
    expect(app.ids()).toEqual([1, 2]);
  });

  it('is never merged into another that waits', async () => {
    const app = await withEvents();
    app.setTime(at(3));
    const held = await app.hold('Plan', { session: at(1) });
    for (const hour of [2, 3]) await app.fire(at(hour));
    await held.release();
    await app.idle();
    expect(app.ids()).toEqual([0, 1, 2]);
  });

  it('must be a tick, and one that has come', async () => {
    const app = await withEvents();
    app.setTime(at(2));
    const between = await refusalOf(app.start({ session: '2090-03-01T01:20:00Z' }));
    expect(between).toMatchObject({
      code: 'NOT_A_SESSION',
      details: { hint: `The nearest ticks are ${at(1)} and ${at(2)}.` },
    });
    // It would count as done, and its own tick would then read nothing.
    expect(await refusalOf(app.start({ session: at(3) }))).toMatchObject({ code: 'FUTURE_SESSION' });
  });

  it('follows only the schedules that run its values', async () => {
    const app = await withEvents({
      parameters: { region: { type: 'text', default: 'EU' } },
      triggers: [{ schedule: '0 0,3,6 * * *' }, { schedule: '0 0,2,5 * * *', parameters: { region: 'US' } }],
      inputs: hourly.inputs,
      outputs: { files: jsonl('${region}') },
    });
    await app.tick(at(2), { trigger: 1 });
    await app.tick(at(3));
    app.setTime(at(7));
    expect([app.ids('EU'), app.ids('US')]).toEqual([
      [0, 1, 2],
      [0, 1],
    ]);
    expect(await app.sessions()).toEqual(['6 EU missed', '5 US missed', '3 EU succeeded', '2 US succeeded']);
    expect(await app.backfill({ from: at(1), to: at(7), parameters: { region: 'US' } })).toMatchObject({ total: 2 });
    expect(app.ids('US')).toEqual([0, 1, 2, 3, 4]);
  });
});

describe('a backfill of sessions', () => {
  it('runs each from one bound up to the other, but none that has succeeded or is yet to come', async () => {
    const app = await withEvents();
    await app.tick(at(2));
    app.setTime('2090-03-01T05:30:00Z');
    expect(await app.backfill({ from: at(1), to: at(4) })).toMatchObject({ status: 'succeeded', done: 3, rows: 2 });
    expect(app.ids()).toEqual([0, 1, 2]);
    expect(await app.backfill({ from: at(4), to: at(9) })).toMatchObject({ status: 'succeeded', done: 2, total: 2 });
    expect(app.ids()).toEqual([0, 1, 2, 3, 4]);
  });

  it.each(['Load', 'Deliver'])('can be stopped before %s, and resumed', async (step) => {
    const app = await withEvents();
    app.setTime(at(9));
    const range = { from: at(1), to: at(4) };
    const { reached, release } = app.holdNext(step);
    const { id } = await app.operations.startBackfill({ ...here, ...range });
    await reached;
    expect(await app.operations.cancel({ id })).toMatchObject({ status: 'stopped' });
    release();
    await app.idle();
    expect(app.ids()).toEqual(step === 'Load' ? [] : [0]);
    expect(await app.backfill(range)).toMatchObject({ id, status: 'succeeded', done: 3, rows: 3 });
    expect(app.ids()).toEqual([0, 1, 2]);
  });

  it('carries on along a schedule that has changed meanwhile', async () => {
    const app = await withEvents();
    app.setTime(at(9));
    app.sql('alter table events rename to away');
    const range = { from: at(1), to: at(5) };
    expect(await app.backfill(range)).toMatchObject({ status: 'failed', done: 0 });
    app.sql('alter table away rename to events');
    await app.edit({ ...hourly, triggers: [{ schedule: '0 */2 * * *' }] });
    expect(await app.backfill(range)).toMatchObject({ status: 'succeeded' });
    expect(app.ids()).toEqual([0, 1, 2, 3]);
  });

  it.each([
    ['its pipeline is removed', { pipelines: { other: hourly } }, 'UNKNOWN_PIPELINE'],
    [
      'it lacks a new parameter',
      {
        ...hourly,
        parameters: { n: { type: 'number' } },
        triggers: [{ schedule: '@hourly', parameters: { n: 1 } }],
        outputs: { files: jsonl('${n}') },
      },
      'MISSING_PARAMETER',
    ],
  ])('fails with the reason when %s, and holds up nothing else', async (_, edited, code) => {
    const app = await withEvents();
    app.setTime(at(9));
    const { reached, release } = app.holdNext('FollowUp');
    const { id } = await app.operations.startBackfill({ ...here, from: at(1), to: at(4) });
    await reached;
    await app.edit(edited);
    release();
    await app.idle();
    app.pass(1);
    await app.sweep();
    const backfill = await app.operations.getBackfill({ id });
    expect([backfill.status, codesIn(backfill), app.ids()]).toEqual(['failed', [code], [0]]);
  });
});

describe('a backfill of a range', () => {
  const byId = {
    inputs: { events: { connection: 'shop', table: 'events', bookmark: { column: 'id', startFrom: 7 } } },
  };

  it('loads from one bound up to the other, and moves no bookmark', async () => {
    const app = await withEvents(byId);
    await app.load();
    const { events } = await app.operations.timeline(here);
    expect(await app.backfill({ from: '2', to: '5' })).toMatchObject({ status: 'succeeded', rows: 3 });
    expect([app.ids(), await app.positions()]).toEqual([[2, 3, 4, 7, 8], [['8']]]);
    expect((await app.operations.timeline(here)).events).toEqual(events);
  });

  it('goes in runs of maxRows, and resumes after the last that succeeded', async () => {
    const app = await withEvents({ ...byId, maxRows: 2 });
    const [first, second] = [app.holdNext('Load'), app.holdNext('Load')];
    first.release();
    const { id } = await app.operations.startBackfill({ ...here, from: '1', to: '6' });
    await second.reached;
    await app.operations.cancel({ id });
    second.release();
    await app.idle();
    expect(app.ids()).toEqual([1, 2]);
    expect(await app.backfill({ from: '1', to: '6' })).toMatchObject({ id, status: 'succeeded', rows: 5 });
    expect([app.ids(), await app.positions()]).toEqual([[1, 2, 3, 4, 5], []]);
  });

  it('is named as what finishes its own unfinished batch, since no run does', async () => {
    const app = await withEvents(byId);
    const range = { from: '2', to: '5' };
    writeIn(app.folder, 'lake/events', 'a file where the folder should be');
    expect(messageIn(await app.backfill(range), 'UNFINISHED_BATCH').hint).toMatch(/^Repeating the backfill/);
    app.remove('lake/events');
    await app.load();
    expect(messageIn(await app.operations.status(here), 'UNFINISHED_BATCH').hint).toContain('dogear backfill');
    await app.backfill(range);
    expect([app.ids(), (await app.operations.status(here)).messages]).toEqual([[2, 3, 4, 7, 8], []]);
  });

  it('says so when a bound is of the wrong kind, or the bounds are in the wrong order', async () => {
    const app = await withEvents(byId);
    expect(await app.backfill({ from: 'x', to: '5' })).toMatchObject({
      status: 'failed',
      messages: [{ code: 'WRONG_KIND_OF_VALUE' }],
    });
    expect((await app.backfill({ from: '5', to: '2' })).messages).toMatchObject([{ code: 'CANNOT_BACKFILL' }]);
    expect(app.ids()).toEqual([]);
  });
});
