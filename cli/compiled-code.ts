// Parsing the command's code takes a fifth of a short run, so the build stores it as V8's bytecode.

import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { Script } from 'node:vm';
import { withUsualFlags } from './optimiser.ts';

const modules = new Map<string, { exports: unknown }>();
const requireInstalled = createRequire(import.meta.url);

/** Bytecode is good only for the Node that made it. Any other finds none, and parses the source. */
export function bytecodePath(file: string): string {
  return `${file}.${process.version}-${process.platform}-${process.arch}`;
}

export function scriptOf(file: string, cachedData?: Buffer): Script {
  const source = `(function (exports, require, module, __filename, __dirname) {${readFileSync(file, 'utf8')}\n})`;
  return new Script(source, { filename: file, cachedData });
}

/** As `require`, for a file of the bundle. Those that it requires by a relative path are loaded in the same way. */
export function requireCompiled(from: string, name: string): unknown {
  if (!/^\..*\.cjs$/.test(name)) return withUsualFlags(() => requireInstalled(name));
  // No two files of the bundle share a name, and each is asked for many times.
  const key = name.slice(name.lastIndexOf('/'));
  return (modules.get(key) ?? withUsualFlags(() => load(join(from, name), key))).exports;
}

function load(file: string, key: string): { exports: unknown } {
  const module = { exports: {} };
  modules.set(key, module);
  const [folder, bytecode] = [dirname(file), bytecodePath(file)];
  const script = scriptOf(file, existsSync(bytecode) ? readFileSync(bytecode) : undefined);
  const require = (other: string): unknown => requireCompiled(folder, other);
  script.runInThisContext().call(module.exports, module.exports, require, module, file, folder);
  return module;
}
