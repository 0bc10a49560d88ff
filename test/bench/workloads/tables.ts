import { deepEqual, equal } from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { freshPostgres, startPostgres } from '../../support/servers/postgres.ts';
import { findProgram } from '../../support/servers/programs.ts';
import { withDatabases } from '../databases.ts';
import { alternate, measure, shellLine } from '../measure.ts';
import { checkOrders, columnNames, duck, duckColumns, sqlColumns, writeOrders } from '../orders.ts';
import { peerPython } from '../peers.ts';
import { benchProject, tableInput } from '../project.ts';
import { compare } from '../report.ts';
import { atBothSizes } from '../sizes.ts';

export const ROWS = 1_000_000;
const needs = ['postgres', 'psql'];

export const psql = (url, ...commands) => [
  findProgram('psql'),
  '-Xq',
  '-v',
  'ON_ERROR_STOP=1',
  url,
  ...commands.flatMap((sql) => ['-c', sql]),
];

/** Gives `work` a function that makes databases, on a server of its own that writes durably. */
export async function withPostgres(work, settings = []) {
  const server = await startPostgres({ settings: ['fsync=on', 'max_wal_size=8GB', 'autovacuum=off', ...settings] });
  return withDatabases(server, freshPostgres, work);
}

export async function fillOrders(database, folder, rows) {
  const csv = join(folder, 'orders.csv');
  await writeOrders(csv, rows);
  await database.query(`create table orders (${sqlColumns})`);
  await measure(psql(database.url, `\\copy orders from '${csv}' (format csv, header)`));
  rmSync(csv);
  await database.query('alter table orders add primary key (id); create index on orders (updated_at, id)');
  await database.query('vacuum analyze orders');
  await database.query('checkpoint');
  return database;
}

export const projectOn = ({ url }, folder, rest = {}) =>
  benchProject(folder, { source: { type: 'postgres', url }, input: tableInput, ...rest });

export async function copyOut({ url }, folder, rows = ROWS) {
  const csv = join(folder, 'copied.csv');
  const usage = await measure(psql(url, `\\copy (select * from orders) to '${csv}' (format csv)`));
  await checkOrders(`read_csv('${csv}', header = false, columns = ${duckColumns})`, rows);
  rmSync(csv);
  return usage;
}

/** It turns decimals into doubles, so only its rows are counted. */
async function connectorx(python, { url }, folder) {
  const parquet = join(folder, 'peer.parquet');
  const script = `import connectorx, pyarrow.parquet
pyarrow.parquet.write_table(connectorx.read_sql('${url}', 'select * from orders', return_type='arrow'), '${parquet}')`;
  const usage = await measure([python, '-c', script]);
  deepEqual(await duck(`SELECT count(DISTINCT id)::int FROM '${parquet}'`), [[ROWS]]);
  rmSync(parquet);
  return usage;
}

export const rows = atBothSizes({
  title: '1M PostgreSQL rows to Parquet',
  reach: 1.4,
  aim: 1.1,
  rounds: 15,
  needs,
  withServer: withPostgres,
  async ways(folder, times, newDatabase) {
    const python = peerPython();
    if (python === undefined) console.log("  connectorx is left out: micromamba couldn't install it.");
    const source = await fillOrders(await newDatabase(), folder, times * ROWS);
    const project = projectOn(source, folder);
    return {
      'psql \\copy to CSV': () => copyOut(source, folder, times * ROWS),
      Dogear: () => project.firstLoad(times * ROWS),
      ...(python && { 'connectorx + pyarrow': () => connectorx(python, source, folder) }),
    };
  },
});

const digestOf = ({ query }) => query('select count(*), sum(hashtextextended(orders::text, 0)) from orders');

/** The target holds older versions of half the rows. */
export const merge = atBothSizes({
  title: '1M rows merged into PostgreSQL',
  reach: 1.3,
  aim: 1.1,
  needs,
  withServer: withPostgres,
  async ways(folder, times, newDatabase) {
    const source = await fillOrders(await newDatabase(), folder, times * ROWS);
    const target = await fillOrders(await newDatabase(), folder, (times * ROWS) / 2);
    await target.query("update orders set status = 'old'; alter table orders rename to earlier");
    const wanted = await digestOf(source);
    const project = projectOn(source, folder, {
      target: { type: 'postgres', url: target.url },
      output: { table: 'orders', mode: 'merge', key: ['id'] },
    });
    const updates = columnNames.slice(1).map((name) => `${name} = excluded.${name}`);
    const upsert = psql(
      target.url,
      'create temporary table incoming (like orders)',
      'copy incoming from stdin',
      `insert into orders select * from incoming on conflict (id) do update set ${updates.join(', ')}`,
    );
    const piped = [psql(source.url, 'copy orders to stdout'), upsert].map(shellLine).join(' | ');
    const merging = (work) => async () => {
      await target.query('drop table if exists orders; create table orders as table earlier');
      await target.query('alter table orders add primary key (id)');
      await target.query('vacuum analyze orders');
      await target.query('checkpoint');
      const usage = await work();
      deepEqual(await digestOf(target), wanted);
      return usage;
    };
    return {
      'psql COPY and one upsert': merging(() => measure(['sh', '-c', piped])),
      Dogear: merging(() => project.forget().then(() => project.run(times * ROWS))),
    };
  },
});

export const idle = {
  title: 'Nothing new in a table',
  reach: 4,
  aim: 2,
  needs,
  run: (folder) =>
    withPostgres(async (newDatabase) => {
      const source = await fillOrders(await newDatabase(), folder, ROWS);
      const project = projectOn(source, folder);
      await project.firstLoad(ROWS);
      const [{ last }] = await source.query('select max(updated_at)::text as last from orders');
      const script = `const client = new (require('pg').Client)('${source.url}');
        client.connect()
          .then(() => client.query('select * from orders where (updated_at, id) > ($1, $2)', ['${last}', ${ROWS}]))
          .then(({ rowCount }) => console.log(String(rowCount)))
          .finally(() => client.end());`;
      const bare = async () => {
        const usage = await measure([process.execPath, '-e', script]);
        equal(usage.stdout, '0\n');
        return usage;
      };
      return compare(await alternate(15, { 'A Node script with one query': bare, Dogear: () => project.run(0) }));
    }),
};

const TABLES = 100;
const TABLE_ROWS = 1000;

export const idleTables = {
  title: `Nothing new in ${TABLES} tables`,
  reach: 10,
  needs,
  run: (folder) =>
    withPostgres(async (newDatabase) => {
      const source = await fillOrders(await newDatabase(), folder, TABLE_ROWS);
      const tables = Array.from({ length: TABLES }, (_, index) => `t${index}`);
      for (const table of tables)
        await source.query(`create table ${table} (like orders including all); insert into ${table} table orders`);
      await source.query('vacuum analyze');
      const { command } = projectOn(source, folder);
      const copy = {
        forEach: tables,
        inputs: { source: { ...tableInput, table: '${each}' } },
        outputs: { target: { connection: 'target', path: '${each}' } },
      };
      const connections = { source: { type: 'postgres', url: source.url }, target: { type: 'folder', path: 'lake' } };
      writeFileSync(join(folder, 'dogear.yaml'), stringify({ connections, pipelines: { copy } }));

      async function run(which, count, rowsEach) {
        const { usage, result } = await command('run', which);
        const found = (result.pipelines ?? [result]).map(({ status, inputs }) => [status, inputs.source.rows]);
        deepEqual(found, Array(count).fill(['succeeded', rowsEach]));
        return usage;
      }
      await run('--all', TABLES, TABLE_ROWS);
      return compare(
        await alternate(7, { 'One of them': () => run('copy_t0', 1, 0), 'run --all': () => run('--all', TABLES, 0) }),
      );
    }),
};
