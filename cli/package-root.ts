import { createRequire } from 'node:module';
import { dirname } from 'node:path';

const fromHere = createRequire(import.meta.url);

/** Where a package is installed. Throws if it isn't. */
export function folderOf(name: string): string {
  return dirname(fromHere.resolve(`${name}/package.json`));
}

export function packageRoot(): string {
  return folderOf('dogear');
}

export function manifest(): { version: string; peerDependencies: Record<string, string> } {
  return fromHere('dogear/package.json');
}
