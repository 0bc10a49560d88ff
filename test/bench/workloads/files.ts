import { equal } from 'node:assert/strict';
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { measure } from '../measure.ts';
import {
  checkOrders,
  columnNames,
  duck,
  duckColumns,
  fileNames,
  orders,
  writeOrderFiles,
  writeOrders,
} from '../orders.ts';
import { benchProject, folderInput } from '../project.ts';
import { atBothSizes } from '../sizes.ts';

const ROWS = 1_000_000;
const FILES = 2000;
const ROWS_EACH = 50;
/** These come to 200 MB. */
const BIG_FILE_ROWS = 1_500_000;
const DAYS = 359;

const source = { type: 'folder', path: 'inbox' };
const undeclared = { connection: 'source', bookmark: true };
const EXPLICIT = `header = true, auto_detect = false, columns = ${duckColumns}`;

export const folderProject = (folder) => benchProject(folder, { source, input: folderInput });

function inboxIn(folder) {
  mkdirSync(join(folder, 'inbox'));
  return join(folder, 'inbox');
}

/** Copies a query to Parquet. The result must hold the orders that `like` counts or gives. */
async function bareDuckDb(folder, query, like, { names, partitionBy } = {}) {
  const target = join(folder, 'bare.parquet');
  const sql = `COPY (${query}) TO '${target}' (FORMAT parquet${partitionBy ? `, PARTITION_BY (${partitionBy})` : ''})`;
  const script = `require('@duckdb/node-api').DuckDBInstance.create(':memory:')
    .then((instance) => instance.connect()).then((connection) => connection.run(${JSON.stringify(sql)}));`;
  const usage = await measure([process.execPath, '-e', script], { env: { TZ: 'UTC' } });
  await checkOrders(partitionBy ? `'${target}/*/*.parquet'` : `'${target}'`, like, names);
  rmSync(target, { recursive: true });
  return usage;
}

export const smallFiles = atBothSizes({
  title: '2,000 small CSVs, typed',
  reach: 1,
  aim: 0.5,
  async ways(folder, times) {
    const [inbox, rows] = [inboxIn(folder), times * FILES * ROWS_EACH];
    await writeOrderFiles(inbox, fileNames(times * FILES), ROWS_EACH);
    const project = folderProject(folder);
    return {
      'DuckDB on one glob': () => bareDuckDb(folder, `FROM read_csv('${inbox}/*.csv', header = true)`, rows),
      Dogear: () => project.firstLoad(rows),
      'DuckDB on one glob, with explicit types': () =>
        bareDuckDb(folder, `FROM read_csv('${inbox}/*.csv', ${EXPLICIT})`, rows),
    };
  },
});

export const narrowFiles = atBothSizes({
  title: '2,000 small CSVs, three undeclared columns',
  reach: 1,
  aim: 0.5,
  rounds: 15,
  async ways(folder, times) {
    const [inbox, rows, names] = [inboxIn(folder), times * FILES * ROWS_EACH, ['id', 'status', 'amount']];
    await writeOrderFiles(inbox, fileNames(times * FILES), ROWS_EACH, names);
    const project = benchProject(folder, { source, input: undeclared });
    return {
      'DuckDB on one glob': () => bareDuckDb(folder, `FROM read_csv('${inbox}/*.csv')`, rows, { names }),
      Dogear: () => project.firstLoad(rows, { names }),
    };
  },
});

export const bigFile = atBothSizes({
  title: 'One 200 MB CSV, typed',
  reach: 1.5,
  aim: 1.2,
  async ways(folder, times) {
    const [path, rows] = [join(inboxIn(folder), 'orders.csv'), times * BIG_FILE_ROWS];
    await writeOrders(path, rows);
    const project = folderProject(folder);
    return {
      'DuckDB with explicit types': () => bareDuckDb(folder, `FROM read_csv('${path}', ${EXPLICIT})`, rows),
      Dogear: () => project.firstLoad(rows),
    };
  },
});

export const jsonLines = atBothSizes({
  title: '1M rows of JSON Lines',
  reach: 2.5,
  aim: 1.3,
  async ways(folder, times) {
    const [path, rows, names] = [join(inboxIn(folder), 'orders.jsonl'), times * ROWS, columnNames.slice(0, 7)];
    await duck(`COPY (SELECT ${names} FROM ${orders(rows)}) TO '${path}' (FORMAT json)`);
    const project = benchProject(folder, { source, input: undeclared });
    const columns = Object.fromEntries(names.map((name) => [name, folderInput.columns[name]]));
    const typed = benchProject(join(folder, 'typed'), {
      source: { type: 'folder', path: '../inbox' },
      input: { ...undeclared, columns },
    });
    return {
      'Bare DuckDB': () => bareDuckDb(folder, `FROM read_json('${path}')`, rows, { names }),
      Dogear: () => project.firstLoad(rows, { names }),
      'Dogear, with declared types': () => typed.firstLoad(rows, { names }),
    };
  },
});

/** `moment` gives row `id` of `rows` its place in the year, from 0 up to 1. */
const intoDays = (title, moment) =>
  atBothSizes({
    title,
    reach: 2,
    aim: 1.2,
    rounds: 11,
    async ways(folder, times) {
      const [path, rows] = [join(inboxIn(folder), 'orders.parquet'), times * ROWS];
      const created = `timestamptz '2024-01-01' + to_microseconds(floor(${moment(rows)} * ${DAYS} * 86400e6)::bigint)`;
      await duck(`COPY (SELECT * REPLACE (${created} AS created_at) FROM ${orders(rows)}) TO '${path}'`);
      const output = { path: 'orders', partitionBy: { day: 'created_at::date' } };
      const project = benchProject(folder, { source, input: undeclared, output });
      const [lake, like] = [join(folder, 'lake/orders'), `'${path}'`];
      const read = () => {
        equal(readdirSync(lake).filter((name) => name.startsWith('day=')).length, DAYS);
        return `(FROM '${lake}/day=*/*.parquet' WHERE day = created_at::date)`;
      };
      return {
        "DuckDB's PARTITION_BY": () =>
          bareDuckDb(folder, `SELECT *, created_at::date AS day FROM ${like}`, like, { partitionBy: 'day' }),
        Dogear: () => project.firstLoad(rows, { read, like }),
      };
    },
  });

export const partitions = intoDays('1M Parquet rows into daily partitions', (rows) => `(id - 1) / ${rows}`);
export const mixedPartitions = intoDays('The same, with the days mixed', () => '(hash(id) % 1000003) / 1000003');
