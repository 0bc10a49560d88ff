import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { freshMysql, startMysql } from '../../support/servers/mysql.ts';
import { withDatabases } from '../databases.ts';
import { measure, shellLine } from '../measure.ts';
import { checkOrders, duck, duckColumns, orders, sqlColumns } from '../orders.ts';
import { peerProgram } from '../peers.ts';
import { benchProject, tableInput } from '../project.ts';
import { atBothSizes } from '../sizes.ts';
import { ROWS } from './tables.ts';

/** Gives `work` a function that makes databases, on a server of its own that can keep their tables in memory. */
async function withMysql(work) {
  const settings = ['--local-infile=ON', '--innodb-buffer-pool-size=3G', '--innodb-redo-log-capacity=2G'];
  return withDatabases(await startMysql({ settings }), freshMysql, work);
}

function client({ port, name }, sql) {
  const program = peerProgram('mysql-client', 'mysql', ['mysql-client']);
  // Dogear uses no TLS on loopback either.
  const server = ['--host=127.0.0.1', `--port=${port}`, '--user=root', '--ssl-mode=DISABLED', '--local-infile'];
  return [program, '--no-defaults', ...server, '--quick', '-B', name, '-e', `set time_zone = '+00:00'; ${sql}`];
}

async function fillOrders(database, folder, rows) {
  const path = join(folder, 'orders.tsv');
  const asMysql = 'paid::int AS paid, created_at::timestamp AS created_at, updated_at::timestamp AS updated_at';
  await duck(
    `COPY (SELECT * REPLACE (${asMysql}) FROM ${orders(rows)}) TO '${path}' (HEADER false, SEP '\t', QUOTE '')`,
  );
  const columns = sqlColumns
    .replaceAll('timestamptz', 'timestamp(6) not null')
    .replace('status text', 'status varchar(20)');
  await database.query(`create table orders (${columns}, primary key (id))`);
  await measure(client(database, `load data local infile '${path}' into table orders`));
  rmSync(path);
  await database.query('create index bookmark on orders (updated_at, id); analyze table orders');
  return database;
}

async function copyOut(database, folder, rows) {
  const path = join(folder, 'copied.tsv');
  const usage = await measure(['sh', '-c', `exec ${shellLine(client(database, 'select * from orders'))} > '${path}'`]);
  await checkOrders(`read_csv('${path}', header = true, sep = '\t', quote = '', columns = ${duckColumns})`, rows);
  rmSync(path);
  return usage;
}

export const mysqlRows = atBothSizes({
  title: '1M MySQL rows to Parquet',
  reach: 2,
  aim: 1.3,
  rounds: 9,
  needs: ['mysqld', 'micromamba'],
  withServer: withMysql,
  async ways(folder, times, newDatabase) {
    const source = await fillOrders(await newDatabase(), folder, times * ROWS);
    const project = benchProject(folder, { source: source.settings, input: tableInput });
    return {
      'mysql --quick -B to a file': () => copyOut(source, folder, times * ROWS),
      Dogear: () => project.firstLoad(times * ROWS),
    };
  },
});
