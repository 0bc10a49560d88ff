import { startPyIceberg } from '../support/pyiceberg.ts';
import { settle } from './settle.ts';
import { LAYOUTS } from './source-table.ts';
import { ScratchFolders } from './staging.ts';
import { tellStory } from './story.ts';
import { World } from './world.ts';

const TRACE_LINES = 40;

/** Plays each seed in turn. A seed's `failure` is the first invariant that broke. `iceberg` gives each such an output. */
export async function* simulate(seeds, { iceberg = false } = {}) {
  const scratch = new ScratchFolders();
  const py = iceberg ? startPyIceberg() : undefined;
  try {
    for (const seed of seeds) {
      scratch.reclaim();
      const world = iceberg ? await icebergWorld(seed, scratch) : new World(seed, scratch);
      const story = tellStory(world).then(() => {
        world.scheduler.halted = true;
      });
      await world.scheduler.drain();
      if (world.failure === undefined) {
        await story;
        world.scheduler.halted = false;
        await settle(world);
      }
      if (py !== undefined && world.failure === undefined) await world.lakehouse.checkWith(py);
      yield { seed, failure: world.failure, counts: world.counts, trace: world.trace };
    }
  } finally {
    await py?.stop();
    scratch.remove();
  }
}

async function icebergWorld(seed, scratch) {
  const layouts = Object.keys(LAYOUTS).filter((layout) => layout !== 'keyless');
  const world = new World(seed, scratch, { inputs: ['rows'], layout: layouts[seed % layouts.length], mart: 'iceberg' });
  world.scheduler.quiet = (await import('./real-work.ts')).realWorkDone;
  await import('avsc');
  return world;
}

export function seedsFrom(first, count) {
  return Array.from({ length: count }, (_, index) => first + index);
}

export function addCounts(total, counts) {
  for (const [what, count] of Object.entries(counts)) total[what] = (total[what] ?? 0) + count;
}

export function report({ seed, failure, trace }, lines = TRACE_LINES) {
  const shown = trace.slice(-lines).map(({ at, what, detail }) => `  ${new Date(at).toISOString()} ${what} ${detail}`);
  const verdict = failure === undefined ? 'passed' : `failed: ${failure}`;
  return [...shown, `Seed ${seed} ${verdict}`, `For its whole trace: npm run simulate -- ${seed} 1`].join('\n');
}
