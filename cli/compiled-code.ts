// Parsing the command's code takes a fifth of a short run, so the build stores it as V8's bytecode.

import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { Script } from 'node:vm';

const modules = new Map<string, { exports: unknown }>();

/** Bytecode is good only for the Node that made it. Any other finds none, and parses the source. */
export function bytecodePath(file: string): string {
  return `${file}.${process.version}-${process.platform}-${process.arch}`;
}

export function scriptOf(file: string, cachedData?: Buffer): Script {
  const source = `(function (exports, require, module, __filename, __dirname) {${readFileSync(file, 'utf8')}\n})`;
  return new Script(source, { filename: file, cachedData });
}

/** As `require`, for a file of the bundle. Those that it requires by a relative path are loaded in the same way. */
export function requireCompiled(file: string): unknown {
  let module = modules.get(file);
  if (module === undefined) {
    module = { exports: {} };
    modules.set(file, module);
    const [folder, bytecode] = [dirname(file), bytecodePath(file)];
    const require = (name: string): unknown =>
      /^\..*\.cjs$/.test(name) ? requireCompiled(join(folder, name)) : createRequire(file)(name);
    const script = scriptOf(file, existsSync(bytecode) ? readFileSync(bytecode) : undefined);
    script.runInThisContext().call(module.exports, module.exports, require, module, file, folder);
  }
  return module.exports;
}
