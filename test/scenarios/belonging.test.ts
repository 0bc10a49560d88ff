import { describe, expect, it } from 'vitest';
import { addDays } from '../../shared/base/time-text.ts';
import { codesIn, csv, here, inbox, jsonl, messageIn, refusalOf, scenario } from '../support/scenario.ts';
import { follow } from '../support/scenario-command.ts';
import { postgresShop, table } from '../support/scenario-postgres.ts';
import { needs } from '../support/servers/needs.ts';

const rows = table({ column: 'id' });
const text = { type: 'text' };
const given = (parameters) => ({ parameters });
const [EU, US] = [given({ region: 'EU' }), given({ region: 'US' })];
/** A pipeline that uses one text parameter, as its output's folder. */
const by = (name, inputs = { rows }) => ({
  parameters: { [name]: text },
  inputs,
  outputs: { out: jsonl(`\${${name}}`) },
});
const plain = (inputs = { rows }) => ({ inputs, outputs: { out: jsonl('all') } });
const today = new Date().toISOString().slice(0, 10);
const day = (offset) => addDays(today, offset);

needs('postgres')('what a bookmark belongs to', () => {
  const shop = postgresShop();
  const orders = (project) => shop.scenario('create table orders as select generate_series(1, 2) as id', project);
  const add = (id) => shop.sql(`insert into orders values (${id})`);

  describe('parameters', () => {
    it('split it by the exact values of text that is used, even as a label, and by nothing else', async () => {
      const app = await orders({
        parameters: { region: text, unused: text, n: { type: 'number' }, on: { type: 'boolean' }, d: { type: 'date' } },
        inputs: { rows },
        outputs: { out: jsonl('${n}/${on}/${d}') },
        actions: { tell: { type: 'email', to: 'ops@example.com', subject: '${region}', environments: 'production' } },
      });
      const count = async (parameters) =>
        (await app.load(given({ n: '1', on: 'true', d: '2025-01-01', ...parameters }))).inputs.rows.rows;
      expect(await count({ region: 'EU' })).toBe(2);
      expect(await count({ region: 'EU', unused: 'x', n: '2', on: 'false', d: '2025-01-02' })).toBe(0);
      expect([await count({ region: 'eu' }), await count({ region: 'EU ' })]).toEqual([2, 2]);
      const { bookmarks } = await app.operations.bookmarks(here);
      expect(bookmarks.map(({ parameters }) => parameters.region).sort()).toEqual(['EU', 'EU ', 'eu']);
    });

    it.each(['number', 'boolean'])('of the type %s may not name a bookmarked table', async (type) => {
      const project = (shard) => ({ parameters: { shard }, inputs: { rows: table(true, 'orders_${shard}') } });
      const refusal = messageIn(await refusalOf(orders(project({ type }))), 'PARAMETER_IN_TABLE_NAME');
      expect(refusal).toMatchObject({ node: 'rows', text: expect.stringContaining('shard') });
      expect(refusal.hint).toMatch(/text.*choices/);
    });

    it("are data in a query and in a table's name", async () => {
      const query = "select id, '%${name}%' as pattern from orders where ${name} <> '' and id = 1";
      const app = await orders({
        ...by('name', { rows: { ...rows, table: undefined, query } }),
        outputs: { out: jsonl('out') },
      });
      const name = "O'Neil\\' or id = 2 --";
      await app.load(given({ name }));
      expect(app.rows()).toEqual([{ id: 1, pattern: `%${name}%` }]);
      await app.edit({ parameters: { name: text }, inputs: { rows: table({ column: 'id' }, '${name}') } });
      await app.stopped('TABLE_MISSING', given({ name: 'orders" where "id" = "id' }));
    });
  });

  describe('when a text parameter is added', () => {
    it('every value inherits the bookmark as it stood at the split, whenever it first runs', async () => {
      const app = await orders(plain());
      await app.load();
      await app.edit(by('region'));
      await add(3);
      await app.load(EU);
      await add(4);
      await app.load(EU);
      await app.load(US);
      expect(['all', 'EU', 'US'].map((folder) => app.ids(folder))).toEqual([
        [1, 2],
        [3, 4],
        [3, 4],
      ]);
    });

    it("beside another, each pair inherits its own first value's bookmark", async () => {
      const app = await orders(by('region'));
      await app.load(EU);
      await add(3);
      await app.edit({
        ...by('region'),
        parameters: { region: text, team: text },
        outputs: { out: jsonl('${team}/${region}') },
      });
      for (const region of ['EU', 'US']) await app.load(given({ region, team: 'a' }));
      expect([app.ids('a/EU'), app.ids('a/US')]).toEqual([[3], [1, 2, 3]]);
    });
  });

  describe('when a text parameter is dropped or renamed', () => {
    async function dropped(project, request?) {
      const app = await orders(by('region'));
      await app.load(EU);
      await add(3);
      await app.edit(project);
      const refusal = await app.stopped('PARAMETERS_CHANGED', request);
      expect(refusal).toMatchObject({ node: 'rows', refused: true, text: expect.stringContaining('${region}') });
      return { app, refusal };
    }

    it('Live runs are refused, Test runs are not, and putting it back undoes all', async () => {
      const { app } = await dropped(plain());
      expect((await refusalOf(app.operations.plan(here))).code).toBe('PARAMETERS_CHANGED');
      await app.load({ test: true });
      await app.edit(by('region'));
      await app.load(EU);
      expect(app.ids()).toEqual([1, 2, 3]);
    });

    it('the Reset in the hint loads everything again', async () => {
      const { app, refusal } = await dropped(plain());
      await follow(app, refusal, /reset/);
      await app.load();
      expect(app.ids('all')).toEqual([1, 2, 3]);
    });

    it('the Set in the hint frees only the value that it names', async () => {
      const [west, east] = [given({ area: 'far west' }), given({ area: 'east' })];
      const { app, refusal } = await dropped(by('area'), west);
      await follow(app, refusal, /bookmark set/, '2');
      await app.load(west);
      await follow(app, await app.stopped('PARAMETERS_CHANGED', east), /bookmark set/, '1');
      await app.load(east);
      expect([app.ids('far west'), app.ids('east')]).toEqual([[3], [2, 3]]);
    });

    it('there is nothing to decide if no bookmark was kept under it', async () => {
      const app = await shop.scenario('create table orders (id int)', by('region'));
      await app.load(EU);
      await app.edit(plain());
      await add(1);
      await app.load();
      expect(app.ids()).toEqual([1]);
    });
  });

  describe('daily tables', () => {
    const daily = (more = {}, column = 'at') => ({
      inputs: { rows: { ...table({ column }, 'log_${date:%Y%m%d}'), ...more } },
    });
    const log = (offset, id, time = '10:00') => {
      const name = `log_${day(offset).replaceAll('-', '')}`;
      return `create table if not exists ${name} (id int, at timestamptz);
        insert into ${name} values (${id}, '${day(offset)} ${time}Z');`;
    };

    it.each([
      [{}, [1, 2, 3, 5]],
      [{ catchUp: false }, [1, 5]],
    ])('share one bookmark, and with %j deliver %j', async (more, ids) => {
      const app = await shop.scenario(log(-5, 1), daily(more));
      await app.load({ date: day(-5) });
      await shop.sql(log(-5, 2, '23:59') + log(-3, 3) + log(-2, 5));
      const run = await app.load({ date: day(-2) });
      expect(run.inputs.rows.before).toEqual([`${day(-5)}T10:00:00.000000Z`]);
      expect(messageIn(run, 'SOURCE_CHANGED').level).toBe('info');
      await app.load({ date: day(-2) });
      expect(app.ids()).toEqual(ids);
    });

    it("take a Set before today's table exists, which reopens the days after its position", async () => {
      const app = await shop.scenario(log(-5, 1) + log(-5, 2, '12:00') + log(-3, 3), daily());
      await app.load({ date: day(-5) });
      await app.load({ date: day(-3) });
      await app.change({ kind: 'set', input: 'rows', after: [`${day(-5)}T11:00:00Z`] });
      await app.load({ date: day(-2) });
      expect(app.ids()).toEqual([1, 2, 2, 3, 3]);
    });

    it('draw a warning from a check if the column is no date-time', async () => {
      const app = await shop.scenario(log(0, 1) + log(1, 1), daily({}, 'id'));
      expect(messageIn(await app.operations.check({ ...here, connect: true }), 'DATED_TABLE_NEEDS_TIME').node).toBe(
        'rows',
      );
    });
  });

  describe('edits', () => {
    it('to the table, query, column or connection leave it standing, and are reported once', async () => {
      const app = await orders({ inputs: { rows } });
      await app.load();
      await shop.sql('create table sales as select i as id, i as serial from generate_series(1, 2) i');
      const edits = [
        [table({ column: 'id' }, 'sales'), /orders.*sales/],
        [table({ column: 'serial' }, 'sales'), /id of.*serial of/],
        [
          { connection: 'shop', query: 'select * from sales', bookmark: { column: 'serial' } },
          /table sales.*query select/,
        ],
        [{ ...table({ column: 'serial' }, 'sales'), connection: 'other' }, /on shop.*on other/],
      ];
      for (const [index, [input, change]] of edits.entries()) {
        await shop.sql('insert into sales values ($1, $1)', [index + 3]);
        const connections = { other: { type: 'postgres', url: shop.url() } };
        await app.edit({ connections, pipelines: { load: { inputs: { rows: input } } } });
        expect(messageIn(await app.load(), 'SOURCE_CHANGED')).toMatchObject({
          level: 'warning',
          node: 'rows',
          text: expect.stringMatching(change),
        });
      }
      expect(codesIn(await app.load())).toEqual([]);
      expect(app.ids()).toEqual([1, 2, 3, 4, 5, 6]);
    });

    it.each([
      [{ column: 'at' }, /bookmark set/, ['2025-03-01'], [1, 2, 2]],
      [{ columns: ['id', 'at'] }, /bookmark set/, ['2', '2025-03-02'], [1, 2]],
      [{ column: 'name' }, /reset/, [], [1, 1, 2, 2]],
    ])('to %j are refused until the command %s in the hint', async (bookmark, command, values, ids) => {
      const app = await shop.scenario(
        "create table orders as select i as id, date '2025-02-28' + i as at, 'n' || i as name from generate_series(1, 2) i",
        { inputs: { rows } },
      );
      await app.load();
      await app.edit({ inputs: { rows: table(bookmark) } });
      const refusal = await app.stopped('BOOKMARK_KIND_CHANGED');
      expect(refusal).toMatchObject({ node: 'rows', refused: true });
      await follow(app, refusal, command, ...values);
      await app.load();
      expect(app.ids()).toEqual(ids);
    });
  });

  describe.each([
    ['input', (more) => plain({ sales: { ...rows, ...more } }), 'rows', 'load', 'sales'],
    ['pipeline', (more) => ({ pipelines: { sales: { ...plain(), ...more } } }), 'load', 'sales', 'rows'],
  ])('a renamed %s', (_, renamed, formerly, pipeline, node) => {
    const where = { pipeline, environment: 'production' };

    async function stopped() {
      const app = await orders(plain());
      await app.load({ environment: 'production' });
      await add(3);
      await app.edit(renamed({}));
      const refusal = messageIn(await app.run(where).catch((error) => error), 'INPUT_RENAMED');
      expect(refusal).toMatchObject({ node, hint: expect.stringContaining(`"formerly: ${formerly}"`) });
      expect(refusal.hint).toContain('--env production');
      return { app, refusal };
    }

    it('stops Live runs and plans, and keeps its bookmark through "formerly"', async () => {
      const { app } = await stopped();
      expect((await refusalOf(app.operations.plan(where))).code).toBe('INPUT_RENAMED');
      await app.edit(renamed({ formerly }));
      await app.load(where);
      await app.edit(renamed({}));
      await app.load(where);
      expect(app.ids()).toEqual([1, 2, 3]);
    });

    it('starts from the beginning after the Reset in the hint', async () => {
      const { app, refusal } = await stopped();
      await follow(app, { hint: refusal.hint.replace(/(dogear [^"]*)/, `$1 --confirm ${pipeline}`) }, /reset/);
      await app.load(where);
      expect(app.ids()).toEqual([1, 1, 2, 2, 3]);
    });
  });
});

describe("what a file input's bookmark belongs to", () => {
  it.each([
    [/--carry-on/, [3]],
    [/reset load files$/, [1, 2, 3]],
  ])('after a parameter is dropped, the command %s in the hint loads %j', async (command, ids) => {
    const app = await scenario(by('region', { files: inbox({ folder: '${region}' }) }));
    app.put('EU/a.csv', csv(1));
    app.put('US/a.csv', csv(2));
    await app.load(EU);
    await app.load(US);
    app.put('EU/b.csv', csv(3));
    await app.edit(plain({ files: inbox() }));
    const refusal = await app.stopped('PARAMETERS_CHANGED');
    expect(refusal.node).toBe('files');
    await follow(app, refusal, command);
    await app.load();
    expect(app.ids('all')).toEqual(ids);
  });

  it('is inherited by every value of a new parameter, and survives another folder', async () => {
    const app = await scenario(plain({ files: inbox() }));
    app.put('EU/a.csv', csv(1));
    await app.load();
    app.put('EU/b.csv', csv(2));
    await app.edit(by('region', { files: inbox({ folder: '${region}' }) }));
    expect(messageIn(await app.load(EU), 'SOURCE_CHANGED').level).toBe('warning');
    expect(app.ids()).toEqual([1, 2]);
  });

  it.each([
    [{}, [1, 2, 3, 4]],
    [{ catchUp: false }, [1, 4]],
  ])('spans daily folders, and with %j delivers %j', async (more, ids) => {
    const app = await scenario(plain({ files: inbox({ folder: '${date:%Y/%m/%d}', ...more }) }));
    app.put('2025/02/27/a.csv', csv(1));
    await app.load({ date: '2025-02-27' });
    for (const [id, path] of ['02/27/b', '03/01/a', '03/02/a'].entries()) app.put(`2025/${path}.csv`, csv(id + 2));
    await app.load({ date: '2025-03-02' });
    expect(app.ids()).toEqual(ids);
  });

  it.each(['folder', 'file', 'pattern'])('can never be a %s that holds the id of the run', async (key) => {
    const refusal = await refusalOf(scenario(plain({ files: inbox({ [key]: 'x${run_id}' }) })));
    expect(messageIn(refusal, 'RUN_ID_IN_INPUT')).toMatchObject({
      node: 'files',
      text: expect.stringContaining('${run_id}'),
    });
  });

  it.each(['..', '../lake', 'a/../..', '/'])('is never a folder that the value %s leads out to', async (region) => {
    const app = await scenario(by('region', { files: inbox({ folder: 'in/${region}' }) }));
    app.put('outside.csv', csv(1));
    const { messages } = await app.run(given({ region })).catch((error) => error);
    expect(messages).toMatchObject([{ level: 'error', text: expect.stringContaining('region') }]);
    expect(app.ids()).toEqual([]);
  });
});
