import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { BIN } from './built-command.ts';

/**
 * Copies the built command into `folder` with only its declared dependencies, as an install would, so that it can't
 * load anything else from the clone. Gives the command's path.
 */
export function installCommand(folder) {
  const installed = (...path) => join(folder, 'node_modules', ...path);
  for (const path of ['package.json', 'dist/cli']) cpSync(path, installed('dogear', path), { recursive: true });
  for (const name of Object.keys(JSON.parse(readFileSync('package.json', 'utf8')).dependencies)) {
    mkdirSync(dirname(installed(name)), { recursive: true });
    symlinkSync(resolve('node_modules', name), installed(name));
  }
  return installed('dogear', BIN);
}
