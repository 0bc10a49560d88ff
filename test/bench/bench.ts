// npm run bench [-- NAME… | all]. BENCH_ROUNDS sets the number of rounds, and BENCH_KEEP a folder to work in and keep.
import '../support/loopback-only.ts';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, cpus, loadavg, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { findProgram } from '../support/servers/programs.ts';
import { printSummary } from './report.ts';
import { bundles } from './workloads/bundles.ts';
import { deletes, deletesTenTimes, verify, verifyTenTimes } from './workloads/comparing.ts';
import { bigFile, jsonLines, mixedPartitions, narrowFiles, partitions, smallFiles } from './workloads/files.ts';
import { icebergLoad, icebergManyMerges, icebergMerge, icebergTenTimes } from './workloads/iceberg.ts';
import { ledger } from './workloads/ledger.ts';
import { log, logInOne } from './workloads/log.ts';
import { mysqlRows } from './workloads/mysql.ts';
import { s3 } from './workloads/s3.ts';
import { idle, idleTables, merge, rows } from './workloads/tables.ts';

const sized = Object.entries({
  rows,
  mysql: mysqlRows,
  'small-files': smallFiles,
  'narrow-files': narrowFiles,
  'big-file': bigFile,
  'json-lines': jsonLines,
  partitions,
  'mixed-partitions': mixedPartitions,
  merge,
});
const usual = {
  ...Object.fromEntries(sized.map(([name, sizes]) => [name, sizes.usual])),
  iceberg: icebergLoad,
  'iceberg-merge': icebergMerge,
  verify,
  deletes,
  log,
  'log-in-one': logInOne,
  idle,
  'idle-100': idleTables,
  ledger,
  s3,
  bundles,
};
const workloads = {
  ...usual,
  ...Object.fromEntries(sized.map(([name, sizes]) => [`${name}-10x`, sizes.tenTimes])),
  'verify-10x': verifyTenTimes,
  'deletes-10x': deletesTenTimes,
  'iceberg-10x': icebergTenTimes,
  'iceberg-1000': icebergManyMerges,
};

const asked = process.argv.slice(2);
const names = asked.length === 0 ? Object.keys(usual) : asked.includes('all') ? Object.keys(workloads) : asked;
const unknown = names.find((name) => !Object.hasOwn(workloads, name));
if (unknown !== undefined) {
  console.error(`There is no workload "${unknown}". Use ${Object.keys(workloads).join(', ')}, or all.`);
  process.exit(2);
}

const { BENCH_KEEP } = process.env;
const root = BENCH_KEEP === undefined ? mkdtempSync(join(tmpdir(), 'dogear-bench-')) : resolve(BENCH_KEEP);
const remove = (folder) => BENCH_KEEP ?? rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
process.once('exit', () => remove(root));
process.once('SIGINT', () => process.exit(130));

console.log(
  `${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.versions.node}, load ${loadavg()[0]}`,
);
const results = [];
for (const name of names) {
  const workload = workloads[name];
  console.log(`\n${workload.title} (${name})`);
  const missing = ['python3', ...(workload.needs ?? [])].filter((program) => findProgram(program) === undefined);
  if (missing.length > 0) {
    console.log(`  Left out for want of ${missing.join(' and ')}. Run "npm run servers".`);
    continue;
  }
  const folder = join(root, name);
  mkdirSync(folder, { recursive: true });
  try {
    const figures = await workload.run(folder);
    if (figures !== undefined) results.push({ ...workload, ...figures });
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  }
  remove(folder);
}
if (results.length > 1) {
  console.log('\nSummary');
  printSummary(results);
}
