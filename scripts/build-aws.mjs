// Builds what a deploy needs: the functions' bundles, the construct, its types and the app.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));
const dist = join(root, 'dist');
const HANDLERS = ['step', 'schedule', 'drops', 'sweeper', 'api', 'task'];
const PUBLIC_TYPES = ['infra/index.ts', 'infra/dogear.ts', 'infra/props.ts', 'shared/base/scope.ts'];

const common = {
  absWorkingDir: root,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  logLevel: 'error',
};

/** Bundled CommonJS packages expect these. Some modules declare a `__filename` of their own, so ours has another name. */
const commonJsGlobals = [
  "import { createRequire as __createRequire } from 'node:module';",
  'const require = __createRequire(import.meta.url);',
  "const __chunkFile = require('node:url').fileURLToPath(import.meta.url);",
  "const __chunkFolder = require('node:path').dirname(__chunkFile);",
].join('');

const bundlePlugin = {
  name: 'lambda',
  setup(bundler) {
    // SQLite is refused at synth, and its driver is a binary for the machine that installed it.
    bundler.onResolve({ filter: /^libsql/ }, ({ path }) => ({ path, external: true }));
    // Optional binaries, each with a fallback in JavaScript.
    bundler.onResolve({ filter: /\.node$|^cpu-features$|^pg-native$/ }, ({ path }) => ({ path, external: true }));
    // A chunk made of a CommonJS package has only a default export. import() waits on a module that has a `then`,
    // so this one can hand over the package with its named exports.
    bundler.onResolve({ filter: /^[@a-z][^:]*$/ }, ({ path, kind, resolveDir }) =>
      kind === 'dynamic-import' && !resolveDir.includes('node_modules') ? { path, namespace: 'lazy' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'lazy' }, ({ path }) => ({
      contents: `import * as all from '${path}'; export function then(resolve) { resolve(all); }`,
      resolveDir: root,
    }));
  },
};

function buildFunctions(outdir) {
  return build({
    ...common,
    entryPoints: HANDLERS.map((name) => `functions/${name}.ts`),
    outdir,
    outExtension: { '.js': '.mjs' },
    chunkNames: 'chunks/[name]-[hash]',
    target: 'node20',
    // Names stay, because some SDKs tell their errors apart by them.
    minifyWhitespace: true,
    minifySyntax: true,
    banner: { js: commonJsGlobals },
    define: { __filename: '__chunkFile', __dirname: '__chunkFolder' },
    plugins: [bundlePlugin],
  });
}

function buildConstruct(outdir) {
  return build({ ...common, entryPoints: ['infra/index.ts', 'infra/app.ts'], outdir, packages: 'external' });
}

function buildTypes(outDir) {
  const tsc = join(dirname(createRequire(import.meta.url).resolve('typescript/package.json')), 'bin/tsc');
  const flags = ['--ignoreConfig', '--declaration', '--emitDeclarationOnly', '--noCheck', '--noResolve'];
  execFileSync(process.execPath, [tsc, ...flags, '--rootDir', '.', '--outDir', outDir, ...PUBLIC_TYPES], {
    cwd: root,
    stdio: 'inherit',
  });
}

function fingerprint(paths) {
  const files = paths.flatMap((path) =>
    /\.\w+$/.test(path) ? [path] : readdirSync(join(root, path), { recursive: true }).map((name) => join(path, name)),
  );
  const hash = createHash('sha256');
  for (const file of files.filter((name) => /\.\w+$/.test(name)).sort()) {
    hash.update(file).update(readFileSync(join(root, file)));
  }
  return hash.digest('hex');
}

/** Builds aside and renames into place, so that a reader never sees half a folder. */
async function refresh(name, inputs, make) {
  const target = join(dist, name);
  const stampFile = join(dist, `.${name}.stamp`);
  const stamp = fingerprint([...inputs, 'package.json', 'scripts/build-aws.mjs']);
  if (existsSync(target) && existsSync(stampFile) && readFileSync(stampFile, 'utf8') === stamp) return;
  const work = mkdtempSync(join(dist, `.${name}-`));
  try {
    await make(join(work, 'new'));
    if (existsSync(target)) renameSync(target, join(work, 'old'));
    renameSync(join(work, 'new'), target);
    writeFileSync(stampFile, stamp);
  } catch (error) {
    // Another build got there at the same moment, from the same sources.
    if (error.syscall !== 'rename') throw error;
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}

export default async function buildAws() {
  mkdirSync(dist, { recursive: true });
  await Promise.all([
    refresh('functions', ['functions', 'shared'], buildFunctions),
    refresh('cdk', ['infra', 'shared'], buildConstruct),
    refresh('types', PUBLIC_TYPES, buildTypes),
  ]);
}
