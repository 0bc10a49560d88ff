import { equal, ok } from 'node:assert/strict';
import { cpSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startPyIceberg } from '../../support/pyiceberg.ts';
import { findProgram } from '../../support/servers/programs.ts';
import { alternate, fromRoot, measure, median } from '../measure.ts';
import { checkOrders, duck, duckColumns } from '../orders.ts';
import { benchProject } from '../project.ts';
import { compare, printTable } from '../report.ts';
import { fillOrders, projectOn, psql, withPostgres } from './tables.ts';

const ROWS = 1_000_000;
const CHANGES = 10_000;
const needs = ['postgres', 'psql', 'pyiceberg'];
const output = { path: 'orders', format: 'iceberg', mode: 'merge', key: ['id'] };

/** Has PyIceberg write a table's rows to a Parquet file, and gives that as a DuckDB relation. */
async function asPyIcebergReadsIt(table, file) {
  const py = startPyIceberg();
  const copy = `
    batches = table.scan().to_arrow_batch_reader()
    with pq.ParquetWriter(given, batches.schema) as file:
        for batch in batches:
            file.write_batch(batch)`;
  await py.run(table, copy, file).finally(py.stop);
  return `'${file}'`;
}

export const icebergLoad = {
  title: '1M PostgreSQL rows to Iceberg',
  reach: 1.2,
  needs,
  run: (folder) =>
    withPostgres(async (newDatabase) => {
      const source = await fillOrders(await newDatabase(), folder, ROWS);
      const plain = projectOn(source, join(folder, 'plain'));
      const into = (mode) => {
        const project = projectOn(source, join(folder, mode), {
          output: mode === 'merge' ? output : { path: 'orders', format: 'iceberg' },
        });
        const read = () => asPyIcebergReadsIt(join(project.folder, 'lake/orders'), join(folder, 'read.parquet'));
        return () => project.firstLoad(ROWS, { read });
      };
      const ways = {
        'Plain Parquet': () => plain.firstLoad(ROWS),
        'Iceberg, merge': into('merge'),
        'Iceberg, append': into('append'),
      };
      return compare(await alternate(7, ways));
    }),
};

/** Loads the orders, changes some all over the table, and gives a way to measure the run that merges those. */
async function scatteredMerge(source, folder, rows) {
  const project = projectOn(source, join(folder, 'project'), { output });
  const table = join(project.folder, 'lake/orders');
  await project.run(rows);
  const changed = `id % ${rows / CHANGES} = 7`;
  await source.query(
    `update orders set status = 'changed', updated_at = updated_at + interval '1 year' where ${changed}`,
  );
  const [saved, csv] = [join(folder, 'saved'), join(folder, 'source.csv')];
  cpSync(project.folder, saved, { recursive: true });
  await measure(psql(source.url, `\\copy orders to '${csv}' (format csv)`));
  const wanted = `read_csv('${csv}', header = false, columns = ${duckColumns})`;
  const checked = (work) => async () => {
    rmSync(project.folder, { recursive: true });
    cpSync(saved, project.folder, { recursive: true });
    const usage = await work();
    await checkOrders(await asPyIcebergReadsIt(table, join(folder, 'read.parquet')), wanted);
    return usage;
  };
  return { table, changes: `FROM ${wanted} WHERE ${changed}`, checked, merge: checked(() => project.run(CHANGES)) };
}

export const icebergMerge = {
  title: '10,000 changes merged into 1M Iceberg rows',
  reach: 1,
  needs,
  run: (folder) =>
    withPostgres(async (newDatabase) => {
      const source = await fillOrders(await newDatabase(), folder, ROWS);
      const { table, changes, checked, merge } = await scatteredMerge(source, folder, ROWS);
      const [file, script] = [join(folder, 'changes.parquet'), join(folder, 'upsert.py')];
      await duck(`COPY (${changes}) TO '${file}'`);
      writeFileSync(
        script,
        `import runpy, pyarrow.parquet
table = runpy.run_path('${fromRoot('test/support/pyiceberg-server.py')}')['folders'].open('${table}')
table.upsert(pyarrow.parquet.read_table('${file}').cast(table.schema().as_arrow()), join_cols=['id'])`,
      );
      const upsert = checked(() => measure([findProgram('pyiceberg'), '-B', script]));
      return compare(await alternate(3, { "PyIceberg's upsert": upsert, Dogear: merge }));
    }),
};

export const icebergTenTimes = {
  title: 'The same into 10M Iceberg rows',
  reach: 11,
  needs,
  run: (folder) =>
    withPostgres(async (newDatabase) => {
      const ways = {};
      for (const rows of [ROWS, 10 * ROWS]) {
        const source = await fillOrders(await newDatabase(), folder, rows);
        ways[`Into ${rows / 1e6}M rows`] = (await scatteredMerge(source, join(folder, String(rows)), rows)).merge;
      }
      return compare(await alternate(2, ways));
    }),
};

const MERGES = 1000;

/** Every snapshot is kept. A second table gives the runs around the tenth, in turn with those of the old one. */
export const icebergManyMerges = {
  title: 'A small merge after 1,000 others',
  reach: 1.5,
  needs: ['pyiceberg'],
  async run(folder) {
    const py = startPyIceberg();
    async function after(merges, name) {
      const input = { connection: 'source', bookmark: true, columns: { id: 'integer', round: 'integer' } };
      const project = benchProject(join(folder, name), { source: { type: 'folder', path: 'inbox' }, input, output });
      const latest = new Map();
      let round = 0;
      mkdirSync(join(project.folder, 'inbox'));
      function merge() {
        const ids =
          round++ === 0
            ? Array.from({ length: 10_000 }, (_, id) => id)
            : [0, 1, 2, 3, 4].map((n) => (round * 7919 + n * 2003) % 12_000);
        for (const id of ids) latest.set(id, `${id} ${round}`);
        for (const old of readdirSync(join(project.folder, 'inbox'))) rmSync(join(project.folder, 'inbox', old));
        writeFileSync(
          join(project.folder, 'inbox', `${round}.csv`),
          `id,round\n${ids.map((id) => `${id},${round}\n`).join('')}`,
        );
        return project.run(ids.length);
      }
      for (let done = 0; done < merges; done++) await merge();
      return { table: join(project.folder, 'lake/orders'), merge, latest };
    }
    try {
      const [young, old] = [await after(5, 'young'), await after(MERGES, 'old')];
      const figures = compare(await alternate(9, { 'Runs 7 to 15': young.merge, [`After ${MERGES}`]: old.merge }));
      equal((await py.lines(old.table)).join(), [...old.latest.values()].sort().join());
      const counts = await py.run(
        old.table,
        '[int(one.summary["total-data-files"]) + int(one.summary["total-delete-files"]) for one in table.snapshots()]',
      );
      equal(await py.run(old.table, 'len(live_files(table))'), counts.at(-1));
      printTable([
        ['Live files', 'At the end', 'Median', 'Most'],
        ['', counts.at(-1), median(counts), Math.max(...counts)],
      ]);
      ok(Math.max(...counts) <= 25);
      return figures;
    } finally {
      await py.stop();
    }
  },
};
