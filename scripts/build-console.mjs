import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, extname, join } from 'node:path';
import { build } from 'esbuild';
import { licences, root } from './bundle.mjs';

const out = join(root, 'dist/console');

/** Points the page at the built files, whose names hold a hash. */
function page(outputs) {
  return readFileSync(join(root, 'console/index.html'), 'utf8').replace(/(?<=(?:src|href)=")[^"]+/g, (name) => {
    const stem = basename(name, extname(name));
    const built = outputs.find((file) => basename(file).startsWith(`${stem}-`) && extname(file) === extname(name));
    return `/assets/${basename(built)}`;
  });
}

/** Builds the console into dist/console. */
export default async function buildConsole() {
  rmSync(out, { recursive: true, force: true });
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: ['console/main.tsx'],
    outdir: join(out, 'assets'),
    publicPath: '/assets',
    entryNames: '[name]-[hash]',
    loader: { '.woff2': 'file', '.svg': 'file' },
    define: { 'process.env.NODE_ENV': '"production"' },
    target: ['chrome123', 'firefox120', 'safari17.5'],
    format: 'esm',
    bundle: true,
    splitting: true,
    minify: true,
    metafile: true,
  });
  writeFileSync(join(out, 'assets/licences.txt'), licences(metafile));
  writeFileSync(join(out, 'index.html'), page(Object.keys(metafile.outputs)));
}
