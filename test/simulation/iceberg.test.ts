import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { needs } from '../support/servers/needs.ts';

// In a process of its own, where nothing but the engine touches the disk while virtual time stands still.
needs('pyiceberg')('the simulation with an Iceberg output', () => {
  it('shows readers whole batches, each once, whatever goes wrong', async () => {
    const simulating = promisify(execFile)('npm', ['run', '--silent', 'simulate', '--', '1', '20', 'iceberg']);
    const { stdout } = await simulating.catch((error) => expect.fail(error.stdout + error.stderr));
    expect(stdout).toContain('20 seeds from 1: 0 failed');
    const met = ['batch', 'compaction', 'sweep', 'commit overtaken', 'table read by PyIceberg'].map(
      (what) => `Iceberg ${what}`,
    );
    expect([...met, 'crash', 'lost reply', 'Deliver resumed'].filter((what) => !stdout.includes(what))).toEqual([]);
  }, 400_000);
});
