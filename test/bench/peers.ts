import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { installed } from '../support/servers/programs.ts';

/** The path of a program from conda-forge, in an environment of its own that is installed on first use. */
export function peerProgram(environment, program, packages) {
  const prefix = join(installed, environment);
  const path = join(prefix, 'bin', program);
  if (!existsSync(path)) {
    const args = ['create', '-y', '-q', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...packages];
    spawnSync('micromamba', args, { stdio: ['ignore', 2, 2] });
  }
  return path;
}

/** A Python with connectorx and pyarrow, or undefined if it can't be installed. */
export function peerPython() {
  const python = peerProgram('peers', 'python', ['python=3.8', 'connectorx', 'pyarrow']);
  return spawnSync(python, ['-c', 'import connectorx, pyarrow.parquet']).status === 0 ? python : undefined;
}
