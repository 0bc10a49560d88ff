import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { bytecodePath, scriptOf } from '../../cli/compiled-code.ts';
import { BIN, BUILT } from '../support/built-command.ts';
import { temporaryFolder } from '../support/surroundings.ts';

const START = join(dirname(BUILT), 'start.cjs');

it('stores bytecode that this Node accepts', () => {
  expect(scriptOf(START, readFileSync(bytecodePath(START))).cachedDataRejected).toBe(false);
});

it('starts without it, as under another Node', () => {
  const [root, folder] = [join(dirname(BUILT), '../..'), temporaryFolder()];
  const filter = (path) => !path.endsWith(bytecodePath(''));
  for (const path of ['package.json', dirname(BIN)])
    cpSync(join(root, path), join(folder, path), { recursive: true, filter });
  expect(execFileSync(process.execPath, [join(folder, BIN), 'run', '--help'], { encoding: 'utf8' })).toContain(
    '--param',
  );
});

it('has all of it accepted as a command goes on, though the optimiser has other flags', () => {
  const folder = temporaryFolder();
  const watch = join(folder, 'watch.cjs');
  writeFileSync(
    watch,
    `const vm = require('node:vm');
    vm.Script = class extends vm.Script {
      constructor(source, options) {
        super(source, options);
        if (options.cachedData) console.log(this.cachedDataRejected ? 'REJECTED' : 'ACCEPTED');
      }
    };
    const { cachedDataVersionTag } = require('node:v8');
    const usual = cachedDataVersionTag();
    process.on('exit', () => console.log(cachedDataVersionTag() === usual ? 'USUAL FLAGS' : 'OTHER FLAGS'));`,
  );
  const { stdout, stderr } = spawnSync(process.execPath, ['-r', watch, BUILT, 'init'], {
    cwd: folder,
    encoding: 'utf8',
  });
  expect([new Set(stdout.match(/^(REJECTED|ACCEPTED)$/gm)), stderr]).toEqual([new Set(['ACCEPTED']), '']);
  expect(stdout).toContain(process.versions.node.startsWith('20.') ? 'OTHER FLAGS' : 'USUAL FLAGS');
});
