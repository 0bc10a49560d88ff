import pg from 'pg';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { openPostgres } from '../../../shared/connectors/databases/postgres/database.ts';
import { needs } from '../../support/servers/needs.ts';
import { freshPostgres, startPostgres } from '../../support/servers/postgres.ts';
import { context, sightOf } from './reading.ts';
import { atPort, expectLateCommitOnce, ordersAt, readerEndpoint, rowsReach } from './replicas.ts';

const ORDERS = 'create table orders (id serial primary key, n int)';

needs('postgres')('PostgreSQL, written on another server', () => {
  let [main, first, second] = [];
  beforeAll(async () => {
    main = await startPostgres({ settings: ['wal_level=logical'] });
    [first, second] = await Promise.all([1, 2].map(() => startPostgres({ standbyOf: main.url })));
  }, 120_000);
  afterAll(() => Promise.all([first, second, main].map((server) => server?.stop())));

  async function database(sql) {
    const fresh = await freshPostgres(main.url);
    onTestFinished(() => fresh.close());
    await fresh.query(sql);
    return fresh;
  }

  function standby({ port }, primary) {
    async function query(sql, url = atPort(primary.url, port)) {
      const client = new pg.Client(url);
      await client.connect();
      return (await client.query(sql).finally(() => client.end())).rows;
    }
    const [pause, resume] = ['pause', 'resume'].map((verb) => () => query(`select pg_wal_replay_${verb}()`));
    return { port, url: atPort(primary.url, port), arrived: rowsReach(query), pause, resume };
  }

  const readers = {
    'a standby': async (primary) => standby(first, primary),
    async 'a logical subscriber'(primary) {
      await primary.query('create publication everything for all tables');
      await primary.query(`select pg_create_logical_replication_slot('${primary.name}', 'pgoutput')`);
      const subscriber = await database(ORDERS);
      await subscriber.query(`select nextval('orders_id_seq')`);
      await subscriber.query(`create subscription ${primary.name} connection '${primary.url}' publication everything
        with (create_slot = false, copy_data = false)`);
      return { url: subscriber.url, arrived: rowsReach(subscriber.query) };
    },
    async 'a foreign table'(primary) {
      const local = await database(`create extension postgres_fdw;
        create server far foreign data wrapper postgres_fdw options (host '127.0.0.1', port '${main.port}', dbname '${primary.name}');
        create user mapping for admin server far options (user 'admin'); create table orders (id serial, n int) partition by range (id);
        create foreign table far_orders partition of orders default server far options (table_name 'orders')`);
      return { url: local.url, arrived: rowsReach(local.query) };
    },
  };

  it.each(Object.keys(readers))('delivers a late commit once from %s', async (name) => {
    const primary = await database(ORDERS);
    const { url, arrived } = await readers[name](primary);
    await arrived(0);
    const reader = await openPostgres({ type: 'postgres', url }, context);
    const { blindSpot, counter } = await sightOf(reader, 'orders', 'id').finally(() => reader.close());
    expect([blindSpot.reason, counter?.next]).toEqual([expect.stringMatching(/replica|foreign/), undefined]);
    await expectLateCommitOnce(await ordersAt(url), primary, arrived);
  });

  describe('behind a reader endpoint', () => {
    readerEndpoint(async () => {
      const primary = await database(ORDERS);
      return { primary, ahead: standby(first, primary), behind: standby(second, primary) };
    });
  });
});
