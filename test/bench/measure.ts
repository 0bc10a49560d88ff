import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { findProgram } from '../support/servers/programs.ts';

export const fromRoot = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export const shellLine = (command) => command.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ');

/** Runs a command in a fresh process. Node can't see a child's CPU time or memory, so Python waits for it. */
export async function measure(command, { cwd = fromRoot(''), env = {} } = {}) {
  const child = spawn(findProgram('python3'), [fromRoot('test/bench/measure.py'), ...command], {
    cwd,
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
  });
  const [[code], stdout, stderr, usage] = await Promise.all([once(child, 'exit'), ...child.stdio.slice(1).map(text)]);
  if (code !== 0) throw new Error(`${command.join(' ').slice(0, 200)} failed:\n${stdout}${stderr}`);
  return { ...JSON.parse(usage), stdout };
}

export function median(numbers) {
  const sorted = numbers.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/**
 * Runs the ways in turn, round after round, and gives each one's medians. A way is a function that prepares,
 * measures and checks one run. A first round fills the caches and isn't counted.
 */
export async function alternate(usualRounds, ways) {
  const rounds = Number(process.env.BENCH_ROUNDS ?? usualRounds);
  const runs = Object.entries(ways).map(([name, run]) => ({ name, run, results: [] }));
  for (let round = 0; round <= rounds; round++) {
    for (const { run, results } of runs) results.push(await run());
  }
  return runs.map(({ name, results }) => {
    const all = (figure) => results.slice(1).map((result) => result[figure]);
    const [wall, cpu, megabytes] = ['wall', 'cpu', 'megabytes'].map((figure) => median(all(figure)));
    return { name, rounds, wall, cpu, megabytes, fastest: Math.min(...all('wall')), slowest: Math.max(...all('wall')) };
  });
}
