import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Services } from './host.ts';

export const KEPT_RUNS = 100;

type DataServices = Pick<Services, 'openFileReader' | 'openStager' | 'scratchRoot' | 'withScratch'>;

/** How both hosts work on data: in scratch folders, with readers and DuckDB loaded on first use. */
export function dataServices(scratchRoot: string): DataServices {
  return {
    openFileReader: async (options) => (await import('../formats/read-files.ts')).openFileReader(options),
    openStager: async (context, options) => (await import('../staging/stager.ts')).openStager(context, options),
    scratchRoot,
    async withScratch(work) {
      await mkdir(scratchRoot, { recursive: true });
      const scratch = await mkdtemp(join(scratchRoot, 'step-'));
      try {
        return await work(scratch);
      } finally {
        await rm(scratch, { recursive: true, force: true });
      }
    },
  };
}
