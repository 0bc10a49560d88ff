import { afterAll, beforeAll, expect, it } from 'vitest';
import { upTo } from '../support/hosts.ts';
import { needs } from '../support/servers/needs.ts';
import { freshPostgres } from '../support/servers/postgres.ts';
import { CommandProject, csvOf, jsonl } from './command-project.ts';

const shop = {
  inputs: {
    orders: { connection: 'shop', table: 'orders', bookmark: { column: 'day' } },
    invoices: { connection: 'inbox', folder: 'invoices', bookmark: true },
  },
  outputs: {
    order_files: jsonl('orders'),
    order_table: { from: 'orders', connection: 'shop', table: 'copied' },
    invoice_files: jsonl('invoices'),
  },
  actions: { archive: { type: 'move', from: 'invoices', destination: 'done', environments: ['staging'] } },
};

/** Within a stage, each run takes over from the one before and is killed a little later. */
const stages = [
  [
    'reading',
    ['Claim state heads/', 'Plan send .*orders', 'Load (rename|link) .*staging', 'Seal (rename|link) .*batch'],
  ],
  [
    'delivering to a table and two folders',
    [
      'Deliver send .*COPY',
      'Deliver send .*COMMIT',
      'Deliver (link|copyFile) .*lake',
      'Deliver rename .*lake.*_dogear',
      'Deliver rename .*lake.*part-',
      'Commit state heads/',
    ],
  ],
  ['moving a file', ['FollowUp rename .*aside']],
];

// Each test adds to the same sources, so what one leaves behind would show in the next.
needs('postgres')('runs in separate processes', () => {
  let [database, project, count] = [null, null, 0];

  beforeAll(async () => {
    database = await freshPostgres();
    await database.query(
      "create table orders (id int primary key, day date default '2026-01-01', total int default 1)",
    );
    await database.query('create table copied (id int, day date, total int constraint positive check (total > 0))');
    project = new CommandProject(database.url, { shop });
  });
  afterAll(() => database.close().finally(() => project.remove()));

  /** The rows all tie on the bookmark column, and the file always has the same name. */
  async function addData() {
    const ids = [++count, ++count];
    await database.query('insert into orders (id) select unnest($1::int[])', [ids]);
    project.put('invoices/latest.csv', csvOf(ids));
  }

  const copied = async () => (await database.query('select id from copied order by id')).map(({ id }) => id);

  async function expectExact() {
    const all = upTo(count);
    expect([await copied(), project.delivered('orders'), project.delivered('invoices')]).toEqual([all, all, all]);
    expect(project.files('inbox/invoices')).toEqual({});
    expect(Object.keys(project.files('inbox/done'))).toHaveLength(count / 2);
    expect(Object.keys(project.files('lake')).filter((path) => !path.endsWith('.jsonl'))).toEqual([]);
    expect({ ...project.files('.dogear/objects/staging'), ...project.files('.dogear/scratch') }).toEqual({});
  }

  it('deliver each row once when five start at once', async () => {
    await addData();
    const runs = await Promise.all(upTo(5).map(() => project.dogear('run shop')));
    expect(runs.map(({ code }) => code)).toEqual([0, 0, 0, 0, 0]);
    expect(runs.map(({ inputs }) => inputs.orders.rows).sort()).toEqual([0, 0, 0, 0, 2]);
    await expectExact();
  });

  it.each(stages)('leave every output exact after kill -9 while %s', async (_, moments) => {
    await addData();
    for (const after of moments) {
      expect(await project.dogear('run shop --no-wait', { stopAt: { after } }), after).toMatchObject({ killed: true });
      // Readers see all of the batch or none.
      for (const ids of [await copied(), project.delivered('orders')]) {
        expect([upTo(count - 2), upTo(count)], after).toContainEqual(ids);
      }
    }
    // It would end as busy if it had to wait for the dead run's lease.
    expect(await project.dogear('run shop --no-wait')).toMatchObject({ code: 0, status: 'succeeded' });
    await expectExact();
  });

  it('put each move on the Timeline once, whoever made it', async () => {
    const { events } = await project.dogear('timeline shop');
    expect(events.filter(({ input }) => input === 'invoices')).toHaveLength(count / 2);
  });

  it("fail with the database's reason for a row that it refuses, and load the row once it is corrected", async () => {
    await addData();
    await database.query('update orders set total = -1 where id = $1', [count]);
    const refused = await project.dogear('run shop');
    expect(refused).toMatchObject({ code: 1, status: 'failed' });
    expect(refused.messages[0]).toMatchObject({
      code: 'DATA_REFUSED',
      node: 'order_table',
      text: expect.stringContaining('check constraint "positive"'),
    });
    expect([await copied(), project.delivered('orders')]).toEqual([upTo(count - 2), upTo(count - 2)]);

    await database.query('update orders set total = 1 where id = $1', [count]);
    expect((await project.dogear('run shop')).code).toBe(0);
    await expectExact();
  });

  it.each([
    ['its action begins', 'Commit state heads/', 0],
    ['it has been copied, and before it is removed', 'FollowUp rename .*done', 1],
  ])('leave a file that is dropped again just as %s', async (_, after, archived) => {
    const before = Object.keys(project.files('inbox/done')).length;
    const [first, second] = [++count, ++count];
    project.put('invoices/latest.csv', csvOf([first]));
    const dropAgain = ({ held }, child) => {
      if (!held) return;
      project.put('invoices/latest.csv', csvOf([second]));
      child.stdin.end();
    };
    const run = await project.dogear('run shop', { stopAt: { after, hold: true }, onNews: dropAgain });
    expect(run.messages).toContainEqual(expect.objectContaining({ code: 'FILE_CHANGED', node: 'archive' }));
    expect(project.files('inbox/invoices')).toEqual({ 'latest.csv': csvOf([second]) });
    expect(Object.keys(project.files('inbox/done'))).toHaveLength(before + archived);

    await project.dogear('run shop');
    expect(project.delivered('invoices')).toEqual(upTo(count));
  });
});
