import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const manifest = new URL('../../package.json', import.meta.url);

/** The command's path within the package. */
export const BIN = JSON.parse(readFileSync(manifest, 'utf8')).bin.dogear;

export const BUILT = fileURLToPath(new URL(BIN, manifest));
