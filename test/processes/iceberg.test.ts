import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { startPyIceberg } from '../support/pyiceberg.ts';
import { needs } from '../support/servers/needs.ts';
import { temporaryFolder } from '../support/surroundings.ts';
import { CommandProject } from './command-project.ts';

const pipeline = {
  inputs: { files: { connection: 'inbox', bookmark: true, columns: { id: 'integer' } } },
  outputs: {
    table: { connection: 'lake', path: 'people', format: 'iceberg', mode: 'merge', key: 'id', keepSnapshots: '0' },
  },
};

needs('pyiceberg')('the command with an Iceberg output', () => {
  it('shows whole batches when it is killed after any write of a merge or its upkeep, and the next run finishes', async () => {
    const [py, saved] = [startPyIceberg(), temporaryFolder()];
    const project = new CommandProject('postgres://unused', { people: pipeline });
    onTestFinished(() => py.stop().then(() => project.remove()));
    const table = join(project.folder, 'lake/people');
    // One merge more is due for compaction.
    for (const round of [0, 1, 2, 3, 4, 5, 6]) {
      project.put(`${round}.csv`, `id,name\n1,v${round}\n${round + 2},kept\n`);
      await project.dogear('run people');
    }
    const before = await py.lines(table);
    const after = [...before.with(0, '1 last'), '9 new'];
    project.put('last.csv', 'id,name\n1,last\n9,new\n');
    cpSync(project.folder, saved, { recursive: true });

    const seen = new Set();
    for (let nth = 1; ; nth++) {
      rmSync(project.folder, { recursive: true });
      cpSync(saved, project.folder, { recursive: true });
      const stopAt = {
        after:
          '^Deliver (rename|link \\S*/metadata/).*/(people/|v\\d+\\.metadata)|^Deliver unlink .*/people/data/deletes',
        nth,
      };
      if (!(await project.dogear('run people', { stopAt })).killed) break;
      seen.add((await py.lines(table)).join());
      expect(await project.dogear('run people')).toMatchObject({ status: 'succeeded' });
      expect(await py.lines(table), `killed at ${nth}`).toEqual(after);
    }
    expect([...seen]).toEqual([before.join(), after.join()]);
    expect(await py.run(table, 'table.current_snapshot().summary.operation.value')).toBe('replace');
  }, 400_000);
});
