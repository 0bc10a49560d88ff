import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, it, onTestFinished } from 'vitest';
import { openPostgres } from '../../../shared/connectors/databases/postgres/database.ts';
import { jsonl } from '../../support/scenario.ts';
import { postgresShop, table } from '../../support/scenario-postgres.ts';
import { needs } from '../../support/servers/needs.ts';
import { context, readAll, sourceOf } from './reading.ts';

needs('postgres')('a PostgreSQL table that is being rewritten', () => {
  const shop = postgresShop();
  const setup = `create table orders (id serial primary key, n int); insert into orders (n) values (1), (2), (3);
    create table parted (id int, n int) partition by range (id); create table part partition of parted default;
    insert into parted table orders; create view seen as table orders`;
  const waiting = () =>
    shop.sql(
      `select from pg_locks l join pg_database d on d.oid = database where not granted and datname = current_database()`,
    );
  const readings = {
    csv: async (source) => (await readAll(source, { columns: ['id'], fingerprints: [['id']] })).length,
    async packed(source) {
      let count = 0;
      for await (const { rows } of source.readPacked({ selection: [], columns: ['id'] })) count += rows;
      return count;
    },
    count: (source) => source.count([]),
    digest: async (source) => (await source.digest([], ['id'])).rows,
    largest: async (source) => Number(await source.largest([])),
  };

  it.each([
    ['orders', 'alter table orders add extra float default random()'],
    ['orders', 'truncate orders; insert into orders values (1), (2), (3)'],
    ['seen', 'alter table orders add extra serial'],
    ['parted', 'truncate part; insert into part table orders'],
  ])('is read whole by every reading of %s during: %s', async (name, rewrite) => {
    await shop.sql(setup);
    const sources = [];
    for (const _ of Object.keys(readings)) {
      const database = await openPostgres({ type: 'postgres', url: shop.url() }, context);
      onTestFinished(() => database.close());
      sources.push(await sourceOf(database, name, ['id']));
    }
    const rewriting = await shop.begin(rewrite);
    const results = Object.values(readings).map((reading, index) => reading(sources[index]));
    await expect.poll(waiting, { timeout: 20_000 }).toHaveLength(results.length);
    await rewriting('commit');
    expect(await Promise.all(results)).toEqual([3, 3, 3, 3, 3]);
  });

  it('gives its late rows once when its id is widened between Plan and Load', async () => {
    const app = await shop.scenario('create table orders (id serial primary key); insert into orders values (1), (3)', {
      inputs: { rows: table({ column: 'id', lookback: 100 }) },
    });
    await app.load();
    await shop.sql('insert into orders values (2)');
    const held = await app.hold('Load');
    const rewriting = await shop.begin('alter table orders alter id type bigint');
    const ended = held.release();
    await expect.poll(waiting, { timeout: 20_000 }).toHaveLength(1);
    await rewriting('commit');
    expect((await ended).status).toBe('succeeded');
    await app.load();
    expect(app.ids()).toEqual([1, 2, 3]);
  });
});

needs('postgres')('row-level security', () => {
  const shop = postgresShop();
  const project = (input) => ({
    inputs: { rows: { connection: 'shop', ...input } },
    outputs: { out: jsonl('rows', { mode: 'replace' }) },
  });
  const hide = 'alter table orders enable row level security; create policy one on orders using (id = 1)';

  async function asReader(input) {
    const user = `${new URL(shop.url()).pathname.slice(1)}_reader`;
    const setup = `drop role if exists ${user}; create role ${user} login; grant usage on schema public to public;
      create table orders (id int); insert into orders values (1), (2); grant select on orders to public;
      create view seen as table orders; alter view seen owner to ${user}`;
    return { user, app: await shop.scenario(setup, project(input), { user }) };
  }

  it.each([{ table: 'orders' }, { table: 'seen' }, { query: 'select * from orders' }])(
    'stops a run that reads %j, until it is bypassed or accepted',
    async (input) => {
      const { app, user } = await asReader(input);
      await app.load();
      await shop.sql(hide);
      const { text, hint } = await app.stopped('ROW_SECURITY');
      expect(`${text} ${hint}`).toMatch(/"orders".*BYPASSRLS.*rowSecurity: true/);
      expect(app.ids()).toEqual([1, 2]);
      await shop.sql(`alter role ${user} bypassrls`);
      await app.load();
      expect(app.ids()).toEqual([1, 2]);
      await shop.sql(`alter role ${user} nobypassrls`);
      await app.edit(project({ ...input, rowSecurity: true }));
      await app.load();
      expect(app.ids()).toEqual([1]);
    },
  );

  it('stops a run if it is turned on after Plan', async () => {
    const { app } = await asReader({ table: 'orders' });
    const held = await app.hold('Load');
    await shop.sql(hide);
    expect((await held.release()).messages.at(-1).code).toBe('ROW_SECURITY');
    expect(app.ids()).toEqual([]);
  });
});

it('tells a server that greets as PostgreSQL 10 which version is needed', async () => {
  const message = (kind, body) => Buffer.from(`${kind}\0\0\0${String.fromCharCode(body.length + 4)}${body}`);
  const greeting = [message('R', '\0\0\0\0'), message('S', 'server_version\x0010.23\0'), message('Z', 'I')];
  const server = createServer((socket) => {
    socket.on('error', () => {}).once('data', () => socket.write(Buffer.concat(greeting)));
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const url = `postgres://admin@127.0.0.1:${server.address().port}/shop`;
  await expect(openPostgres({ type: 'postgres', url }, context)).rejects.toMatchObject({
    code: 'SERVER_TOO_OLD',
    message: 'Connection shop is to PostgreSQL 10.23. Dogear needs 11 or later',
  });
});
