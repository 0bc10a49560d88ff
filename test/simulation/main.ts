import { availableParallelism } from 'node:os';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { addCounts, report, seedsFrom, simulate } from './simulate.ts';

// npm run simulate -- [FIRST_SEED] [COUNT] [iceberg]

const options = { iceberg: process.argv[4] === 'iceberg' };
const MOST_REPORTS = 3;

async function play(seeds) {
  const outcome = { counts: {}, failures: [] };
  for await (const result of simulate(seeds, options)) {
    addCounts(outcome.counts, result.counts);
    if (result.failure === undefined) continue;
    console.log(`Seed ${result.seed} failed: ${result.failure}`);
    outcome.failures.push(result);
  }
  return outcome;
}

function playInThread(seeds) {
  return new Promise((resolve, reject) => {
    new Worker(new URL(import.meta.url), { workerData: seeds, resourceLimits: { maxYoungGenerationSizeMb: 96 } })
      .once('message', resolve)
      .once('error', reject);
  });
}

async function playMany(seeds) {
  const began = performance.now();
  const threads = Math.min(availableParallelism(), Math.ceil(seeds.length / 500));
  const shares = seedsFrom(0, threads).map((thread) => seeds.filter((seed) => seed % threads === thread));
  const outcomes = options.iceberg ? [await play(seeds)] : await Promise.all(shares.map(playInThread));
  const counts = {};
  for (const outcome of outcomes) addCounts(counts, outcome.counts);
  const failures = outcomes.flatMap((outcome) => outcome.failures).sort((a, b) => a.seed - b.seed);

  for (const what of Object.keys(counts).sort()) console.log(`${String(counts[what]).padStart(9)}  ${what}`);
  for (const failure of failures.slice(0, MOST_REPORTS)) console.log(`\n${report(failure)}`);
  const seconds = ((performance.now() - began) / 1000).toFixed(0);
  console.log(`\n${seeds.length} seeds from ${seeds[0]}: ${failures.length} failed, in ${seconds} s`);
  return failures.length === 0;
}

async function playOne(seed) {
  for await (const result of simulate([seed], options)) {
    console.log(report(result, result.trace.length));
    if (result.failure !== undefined) return false;
  }
  return true;
}

if (isMainThread) {
  const [first = 1, count = 10_000] = process.argv.slice(2, 4).map(Number);
  if (!Number.isInteger(first) || !Number.isInteger(count) || first < 0 || count < 1) {
    console.error('Usage: npm run simulate -- [FIRST_SEED] [COUNT] [iceberg]');
    process.exitCode = 2;
  } else if (!(await (count === 1 ? playOne(first) : playMany(seedsFrom(first, count))))) process.exitCode = 1;
} else parentPort.postMessage(await play(workerData));
