import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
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
