// npm run soak -- [KILLS] [SEED]
import '../support/loopback-only.ts';
import { startPostgres } from '../support/servers/postgres.ts';
import { findProgram } from '../support/servers/programs.ts';
import { soak } from './soak.ts';

function refuse(text) {
  console.error(text);
  process.exit(2);
}

function print({ kills, runs, steps, takeOverMs, failures, outputs, torn }) {
  const { Ended = 0, ...live } = steps;
  const times = takeOverMs.map(Math.round).sort((a, b) => a - b);
  console.log(`${kills} kills in ${runs} runs; ${kills - Ended} hit a live run:`, live);
  if (times.length > 0) {
    console.log(`From a kill to the next run at work: median ${times[times.length >> 1]} ms, most ${times.at(-1)} ms`);
  }
  console.log(`After ${torn} of the kills, the merged Iceberg table showed part of a batch.`);
  console.table(Object.fromEntries(outputs.map(({ name, ...counts }) => [name, counts])));
  for (const { id, messages, stderr } of failures) console.log(`Run ${id} failed by itself:`, messages, stderr);
}

const [kills = 200, seed = 1] = process.argv.slice(2).map(Number);
if (!Number.isInteger(kills) || kills < 1 || !Number.isInteger(seed)) refuse('Usage: npm run soak -- [KILLS] [SEED]');
const given = process.env.DOGEAR_TEST_POSTGRES;
if (given === undefined && findProgram('postgres') === undefined) refuse('PostgreSQL is missing: npm run servers');
if (findProgram('pyiceberg') === undefined) refuse('PyIceberg is missing: npm run servers');

const postgres = given === undefined ? await startPostgres() : { url: given, stop() {} };
try {
  const onKill = (count) => count % 20 === 0 && console.error(`${count} of ${kills} kills`);
  const report = await soak({ kills, seed, server: postgres.url, onKill });
  print(report);
  const isExact = report.outputs.every(({ rows, lost, doubled, stray }) => rows > 0 && lost + doubled + stray === 0);
  if (isExact && report.failures.length + report.torn === 0) {
    console.log(`Seed ${seed}: nothing lost, nothing doubled.`);
    report.project.remove();
  } else {
    console.log(`Seed ${seed} failed. The project and its state are in ${report.project.folder}.`);
    process.exitCode = 1;
  }
} finally {
  await postgres.stop();
}
