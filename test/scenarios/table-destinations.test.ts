import { afterAll, beforeAll, expect, it } from 'vitest';
import { timedScenario } from '../runs/timed.ts';
import { anotherState } from '../support/destinations.ts';
import { codesIn, csv, inbox, jsonl, scenario } from '../support/scenario.ts';
import { freshMysql } from '../support/servers/mysql.ts';
import { needs } from '../support/servers/needs.ts';
import { freshPostgres } from '../support/servers/postgres.ts';

const systems = [
  { type: 'postgres', program: 'postgres', fresh: freshPostgres, user: 'create role', login: 'login' },
  { type: 'mysql', program: 'mysqld', fresh: freshMysql, user: 'create user', login: '' },
];

for (const system of systems) {
  needs(system.program)(`a ${system.type} table as a destination`, () => {
    let database = null;
    let tables = 0;
    beforeAll(async () => {
      database = await system.fresh();
    });
    afterAll(() => database.close());

    const ids = async (table) =>
      (await database.query(`select id from ${table} order by id`)).map(({ id }) => Number(id));
    const into = (table, more = {}) => ({
      inputs: { rows: inbox({ columns: { id: 'integer' } }) },
      outputs: { out: { connection: 'warehouse', table, ...more } },
    });
    const at = (url = database.url) => ({ warehouse: { type: system.type, url } });

    async function loaded(more = {}) {
      const table = `t${++tables}`;
      const app = await scenario(into(table, more), at());
      app.put('1.csv', csv(1));
      await app.load();
      app.put('2.csv', csv(2));
      return { app, table };
    }

    /** The address of a user who may only read and add to the receipts and these tables. */
    async function userOf(...granted) {
      const url = new URL(database.url);
      url.username = `u${tables}_${url.pathname.slice(1)}`;
      await database.query(`${system.user} ${url.username} ${system.login}`);
      for (const table of ['_dogear_batches', ...granted])
        await database.query(`grant select, insert on ${table} to ${url.username}`);
      if (system.type === 'mysql')
        await database.query(`grant create temporary tables on ${url.pathname.slice(1)}.* to ${url.username}`);
      return url.href;
    }

    it('stops another state and another environment, and keeps one mark', async () => {
      const { app, table } = await loaded();
      await app.load();
      const fresh = await anotherState(app);
      await fresh.stopped('DESTINATION_AHEAD');
      const { hint } = await app.stopped('DESTINATION_SHARED', { environment: 'development' });
      expect(await ids(table)).toEqual([1, 2]);
      await fresh.change({ kind: 'start-from-now', input: 'rows' });
      app.put('3.csv', csv(3));
      await fresh.load();
      expect(await ids(table)).toEqual([1, 2, 3]);
      const marks = `select output from _dogear_batches where status = 'writer' and table_name = '${table}'`;
      expect(await database.query(marks)).toHaveLength(1);
      await database.query(/DELETE .*%'/.exec(hint)[0]);
      await app.load({ environment: 'development' });
    });

    it.each([{}, { mode: 'merge', key: 'id' }])('stops once it is dropped, until a Reset: %j', async (more) => {
      const { app, table } = await loaded(more);
      await database.query(`drop table ${table}`);
      await app.stopped('DESTINATION_MISSING');
      await database.query('drop table _dogear_batches');
      await app.stopped('DESTINATION_MISSING');
      expect(await app.positions()).toEqual([1]);
      await app.change({ kind: 'reset', input: 'rows' });
      await app.load();
      expect(await ids(table)).toEqual([1, 2]);
    });

    it.each([{}, { mode: 'merge', key: 'id' }])('stops each value that a new table lacks: %j', async (more) => {
      const table = `t${++tables}`;
      const inputs = { rows: inbox({ folder: '${region}', columns: { id: 'integer' } }) };
      const app = await scenario({ ...into(table, more), parameters: { region: { type: 'text' } }, inputs }, at());
      const [eu, us] = ['eu', 'us'].map((region) => ({ parameters: { region } }));
      for (const id of [1, 2]) {
        app.put(`eu/${id}.csv`, csv(id));
        app.put(`us/${id}.csv`, csv(id + 10));
        await Promise.all([app.load(eu), app.load(us)]);
      }
      await database.query(`drop table ${table}`);
      await app.change({ kind: 'reset', input: 'rows', ...eu });
      await app.load(eu);
      app.put('us/3.csv', csv(13));
      await app.stopped('DESTINATION_MISSING', us);
      await app.change({ kind: 'reset', input: 'rows', ...us });
      await app.load(us);
      app.put('eu/3.csv', csv(3));
      await app.load(eu);
      expect(await ids(table)).toEqual([1, 2, 3, 11, 12, 13]);
    });

    it('stops a pipeline whose rows went with a table that another has made again', async () => {
      const table = `t${++tables}`;
      const other = { ...into(table), inputs: { rows: inbox({ folder: 'b', columns: { id: 'integer' } }) } };
      const app = await scenario({ pipelines: { load: into(table), other } }, at());
      app.put('1.csv', csv(1));
      await app.load();
      await database.query(`drop table ${table}`);
      app.put('b/2.csv', csv(2));
      await app.load({ pipeline: 'other' });
      await app.stopped('DESTINATION_MISSING');
    });

    it('forgets who appended to a table that was dropped', async () => {
      const { app, table } = await loaded();
      await database.query(`drop table ${table}`);
      await app.load({ environment: 'production' });
      app.put('3.csv', csv(3));
      await app.load({ environment: 'production' });
      expect(await ids(table)).toEqual([1, 2, 3]);
    });

    it("makes the next day's table", async () => {
      const app = await scenario(into('day_${date:%d}'), at());
      for (const day of [1, 2]) {
        app.put(`${day}.csv`, csv(day));
        await app.load({ date: `2031-01-0${day}` });
      }
      expect(await ids('day_02')).toEqual([2]);
      await (await anotherState(app)).stopped('DESTINATION_AHEAD', { date: '2031-01-03' });
    });

    it('keeps its record with no more grants than receipts need', async () => {
      const { app, table } = await loaded();
      await app.edit({ connections: at(await userOf(table)), pipelines: { load: into(table) } });
      expect(codesIn(await app.load())).not.toContain('WRITERS_UNRECORDED');
      await (await anotherState(app)).stopped('DESTINATION_AHEAD');
    });

    it('drops a batch for a wrong table once that is corrected', async () => {
      const { app, table } = await loaded();
      const connections = at(await userOf(table));
      await app.edit({ connections, pipelines: { load: into('mistyped') } });
      await app.stopped('GRANT_MISSING');
      await app.stopped('GRANT_MISSING');
      await app.edit({ connections, pipelines: { load: into(table) } });
      expect(codesIn(await app.load())).toContain('OUTPUT_MOVED');
      expect(await ids(table)).toEqual([1, 2]);
    });

    it('drops a batch for a wrong connection, even one that has left the project', async () => {
      const table = `t${++tables}`;
      const wrong = { type: system.type, url: Object.assign(new URL(database.url), { pathname: '/mistyped' }).href };
      const app = await scenario(
        { connections: { wrong }, pipelines: { load: into(table, { connection: 'wrong' }) } },
        at(),
      );
      app.put('1.csv', csv(1));
      await app.stopped('UNFINISHED_BATCH');
      await app.edit(into(table));
      expect(codesIn(await app.load())).toContain('OUTPUT_MOVED');
      expect(await ids(table)).toEqual([1]);
    });

    it('takes a session once, however often it is retried, until a person empties it and resets', async () => {
      const table = `t${++tables}`;
      const pipeline = {
        triggers: [{ schedule: '@hourly' }],
        inputs: { rows: { connection: 'inbox', folder: '${session_time:%H}' } },
        outputs: { out: { connection: 'warehouse', table }, copy: jsonl('copy') },
      };
      const app = await timedScenario(pipeline, at());
      const session = '2090-03-01T01:00:00Z';
      app.setTime(session);
      app.put('01/a.csv', csv(1));
      const held = await app.hold('Deliver');
      const meanwhile = await app.start({ session });
      await held.release();
      await app.finished(meanwhile);
      for (const _ of [1, 2]) {
        app.pass(1);
        const retried = await app.finished((await app.operations.retry({ id: held.id })).id);
        expect([retried.status, retried.outputs.out.rows, ...codesIn(retried)]).toEqual([
          'succeeded',
          0,
          'SESSION_IN_TABLE',
        ]);
      }
      expect([await ids(table), app.ids()]).toEqual([[1], [1]]);

      app.put('01/b.csv', csv(2));
      await app.stopped('SESSION_IN_TABLE', { session });
      await database.query(`delete from ${table}`);
      await app.change({ kind: 'reset', input: 'rows' });
      app.pass(1);
      await app.load({ session });
      expect([await ids(table), app.ids()]).toEqual([
        [1, 2],
        [1, 2],
      ]);
    });
  });
}
