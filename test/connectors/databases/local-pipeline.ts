import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { openLocalHost } from '../../../cli/local-host.ts';
import { loadProject } from '../../../shared/project/load-project.ts';
import { temporaryFolder } from '../../support/surroundings.ts';

/** One database input and a JSON Lines output, run as `dogear run` runs them. */
export async function localPipeline(shop, input, filters = {}) {
  const folder = temporaryFolder();
  const file = join(folder, 'dogear.yaml');
  const nodes = {
    inputs: { rows: { connection: 'shop', ...input } },
    filters,
    outputs: { files: { connection: 'lake', path: 'out', format: 'jsonl' } },
  };
  writeFileSync(
    file,
    JSON.stringify({ connections: { shop, lake: { type: 'folder', path: '.' } }, pipelines: { load: nodes } }),
  );
  const host = await openLocalHost(loadProject(file).project);
  onTestFinished(() => host.close());
  const lines = () =>
    readdirSync(join(folder, 'out'))
      .filter((name) => name.endsWith('.jsonl'))
      .flatMap((name) =>
        readFileSync(join(folder, 'out', name), 'utf8')
          .trim()
          .split('\n'),
      );
  async function runTo(outcome) {
    const { id } = await host.operations.startRun({ pipeline: 'load', environment: 'staging' });
    await host.finished(id);
    const run = await host.operations.getRun({ id });
    expect(run.status, JSON.stringify(run.messages)).toMatch(outcome);
    return run;
  }
  return {
    run: async () => (await runTo(/^succeeded$/)).inputs.rows,
    /** The error of a run that must stop. */
    stop: async () => (await runTo(/^(failed|refused)$/)).messages.find(({ level }) => level === 'error'),
    services: host.services,
    lines,
    delivered: () => lines().map((line) => JSON.parse(line)),
  };
}
