import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { BUILT } from '../support/built-command.ts';
import { writeIn } from '../support/folder-host.ts';
import { temporaryFolder } from '../support/surroundings.ts';

const local = {
  connections: { inbox: { type: 'folder', path: 'inbox' }, lake: { type: 's3', bucket: 'lake' } },
  pipelines: {
    files: {
      inputs: { files: { connection: 'inbox', bookmark: true } },
      outputs: { rows: { connection: 'lake', path: 'rows' } },
    },
  },
};

// scripts/check-package.mjs takes the command through a whole synth.
describe('dogear deploy', () => {
  it.each([
    ['NO_STACK', local],
    ['LOCAL_CONNECTION', { ...local, environments: { production: { stack: 'Loader' } } }],
  ])('refuses with %s before it starts CDK', (code, project) => {
    const cwd = temporaryFolder();
    writeIn(cwd, 'dogear.yaml', JSON.stringify(project));
    const { status, stdout } = spawnSync(process.execPath, [BUILT, 'deploy', '--json'], {
      cwd,
    });
    expect([status, JSON.parse(stdout).messages[0].code]).toEqual([2, code]);
    expect(existsSync(join(cwd, '.dogear/cdk.out'))).toBe(false);
  });
});
