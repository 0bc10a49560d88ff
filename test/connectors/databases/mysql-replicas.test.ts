import mysql from 'mysql2/promise';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { openMysql } from '../../../shared/connectors/databases/mysql/database.ts';
import { startMariadb } from '../../support/servers/mariadb.ts';
import { freshMysql, startMysql } from '../../support/servers/mysql.ts';
import { needs } from '../../support/servers/needs.ts';
import { context, sightOf } from './reading.ts';
import { atPort, expectLateCommitOnce, ordersAt, readerEndpoint, rowsReach } from './replicas.ts';

const systems = [
  {
    name: 'MySQL',
    program: 'mysqld',
    start: startMysql,
    settings: ['--gtid-mode=ON', '--enforce-gtid-consistency=ON'],
    follow: (port) => `change replication source to source_host = '127.0.0.1', source_port = ${port},
      source_user = 'root', source_auto_position = 1, get_source_public_key = 1`,
  },
  {
    name: 'MariaDB',
    program: 'mariadbd',
    start: startMariadb,
    settings: [],
    follow: (port) => `change master to master_host = '127.0.0.1', master_port = ${port}, master_user = 'root'`,
  },
];

async function once(url, sql) {
  const client = await mysql.createConnection({ uri: url, multipleStatements: true, allowPublicKeyRetrieval: true });
  return (await client.query(sql).finally(() => client.end()))[0];
}

async function look(url) {
  const reader = await openMysql({ type: 'mysql', url }, context);
  return sightOf(reader, 'orders', 'id').finally(() => reader.close());
}

for (const { name, program, start, settings, follow } of systems) {
  needs(program)(`${name} with a replica that is not read_only`, () => {
    let [main, copy] = [];
    beforeAll(async () => {
      const server = (id) =>
        start({ settings: ['--log-bin=changes', '--sync-binlog=0', `--server-id=${id}`, ...settings] });
      [main, copy] = await Promise.all([server(1), server(2)]);
      await once(copy.url, `${follow(main.port)}; start replica`);
    }, 120_000);
    afterAll(() => Promise.all([main?.stop(), copy?.stop()]));

    async function open() {
      const primary = await freshMysql(main.url);
      onTestFinished(() => primary.close());
      await primary.query('create table orders (id int auto_increment primary key, n int)');
      const url = atPort(primary.url, copy.port);
      const [pause, resume] = ['stop', 'start'].map((verb) => () => once(copy.url, `${verb} replica sql_thread`));
      const behind = { url, port: copy.port, arrived: rowsReach((sql) => once(url, sql)), pause, resume };
      return { primary, ahead: { port: main.port, arrived: rowsReach(primary.query) }, behind };
    }

    it('delivers a late commit once from the replica, which it knows even while that is stopped', async () => {
      const { primary, behind } = await open();
      await expectLateCommitOnce(await ordersAt(behind.url), primary, behind.arrived);
      await once(copy.url, 'stop replica');
      const { blindSpot, counter } = await look(behind.url).finally(() => once(copy.url, 'start replica'));
      expect([blindSpot.reason, counter.next]).toEqual([expect.stringContaining('is to a replica'), undefined]);
    });

    it.each(['never had', 'has lost'])('delivers a late commit once to a user who %s PROCESS', async (when) => {
      const { primary, ahead } = await open();
      const user = `${primary.name}@'127.0.0.1'`;
      await primary.query(`create user ${user}; grant select on orders to ${user}`);
      const url = primary.url.replace('root', primary.name);
      if (when === 'has lost') {
        await primary.query(/GRANT.*;/.exec((await look(url)).blindSpot.hint)[0]);
        expect((await look(url)).blindSpot).toBeUndefined();
      }
      const revoke = () => primary.query(`revoke process on *.* from ${user}`);
      await expectLateCommitOnce(await ordersAt(url), primary, ahead.arrived, when === 'has lost' ? revoke : undefined);
      expect((await look(url)).counter.next).toBe('4');
    });

    describe('behind a reader endpoint', () => readerEndpoint(open));

    if (name !== 'MySQL') return;
    describe('behind a reader endpoint, with no GTIDs', () => {
      beforeAll(() => once(main.url, "set global gtid_mode = 'ON_PERMISSIVE'"));
      readerEndpoint(open, { comparable: false });
    });
  });
}

needs('mysqld')('two MySQL replicas with no GTIDs, behind a reader endpoint', () => {
  let [main, ...copies] = [];
  beforeAll(async () => {
    const server = (id) => startMysql({ settings: ['--log-bin=changes', '--sync-binlog=0', `--server-id=${id}`] });
    [main, ...copies] = await Promise.all([1, 2, 3].map(server));
    const follow = systems[0].follow(main.port).replace('source_auto_position = 1,', '');
    for (const copy of copies) await once(copy.url, `${follow}; start replica`);
  }, 180_000);
  afterAll(() => Promise.all([main, ...copies].map((server) => server?.stop())));

  readerEndpoint(async () => {
    const primary = await freshMysql(main.url);
    onTestFinished(() => primary.close());
    await primary.query('create table orders (id int auto_increment primary key, n int)');
    const [ahead, behind] = copies.map(({ url, port }) => ({
      port,
      arrived: rowsReach((sql) => once(atPort(primary.url, port), sql)),
      pause: () => once(url, 'stop replica sql_thread'),
      resume: () => once(url, 'start replica sql_thread'),
    }));
    return { primary, ahead, behind };
  });
});
