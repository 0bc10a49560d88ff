import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, posix, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, transformSync } from 'esbuild';

export const root = fileURLToPath(new URL('..', import.meta.url));
export const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

/** Bundled CommonJS packages expect these. Some modules declare a `__filename` of their own, so ours has another name. */
const COMMON_JS_GLOBALS = [
  "import { createRequire as __createRequire } from 'node:module';",
  'const require = __createRequire(import.meta.url);',
  "const __chunkFile = require('node:url').fileURLToPath(import.meta.url);",
  "const __chunkFolder = require('node:path').dirname(__chunkFile);",
].join('');

const CHUNK_URL = "const __chunkUrl = require('node:url').pathToFileURL(__filename).href;";

/**
 * A chunk made of a CommonJS package has only a default export. import() waits on a module that has a `then`, so a
 * wrapper with one can hand over the package with its named exports.
 */
const lazyPackages = {
  name: 'lazy-packages',
  setup(bundler) {
    bundler.onResolve({ filter: /./ }, async ({ path, kind, resolveDir }) => {
      if (kind !== 'dynamic-import') return undefined;
      const found = await bundler.resolve(path, { kind: 'import-statement', resolveDir });
      const file = relative(root, found.path).replaceAll(sep, posix.sep);
      return !found.external && file.includes('node_modules/') ? { path: file, namespace: 'lazy' } : undefined;
    });
    bundler.onLoad({ filter: /./, namespace: 'lazy' }, ({ path }) => ({
      contents: `import * as all from './${path}'; export function then(resolve) { resolve(all); }`,
      resolveDir: root,
    }));
  },
};

/**
 * Takes the AWS SDK's ES modules, whose unused parts can be left out, so that a handler starts sooner. `mainFields`
 * would do it for every package, and break those that require() another and expect a function.
 */
export const awsModules = {
  name: 'aws-modules',
  setup(bundler) {
    bundler.onResolve({ filter: /^@(aws-sdk|smithy)\/[\w-]+$/ }, async ({ path, kind, resolveDir, pluginData }) => {
      if (pluginData === awsModules) return undefined;
      const found = await bundler.resolve(path, { kind, resolveDir, pluginData: awsModules });
      if (found.errors.length > 0) return undefined;
      return { path: found.path.replace(/dist-cjs(?=.index\.js$)/, 'dist-es'), sideEffects: found.sideEffects };
    });
  },
};

/** The name, licence and notices of every package that went into a bundle. */
export function licences({ inputs }) {
  const folders = Object.keys(inputs).flatMap((file) => /^[^:]*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []);
  const texts = [...new Set(folders)].sort().flatMap((folder) => {
    const read = (file) => readFileSync(join(root, folder, file), 'utf8');
    const { name, version, license } = JSON.parse(read('package.json'));
    const named = (pattern) => readdirSync(join(root, folder)).filter((file) => pattern.test(file));
    const notices = named(/^(licen[cs]e|notice)/i);
    // A package with no licence file has its notice in its README, if anywhere.
    const files = notices.length > 0 ? notices : named(/^readme/i);
    return [`${name} ${version} (${license ?? 'see below'})`, ...files.map(read)];
  });
  return texts.join('\n\n');
}

/** Replaces dist/`name` with a bundle for Node that holds every package but the `external` ones. Gives its outputs. */
export async function bundle(name, { external, define, plugins = [], ...options }) {
  const outdir = join(root, 'dist', name);
  rmSync(outdir, { recursive: true, force: true });
  const { metafile } = await build({
    absWorkingDir: root,
    outdir,
    bundle: true,
    splitting: true,
    chunkNames: 'chunks/[name]-[hash]',
    format: 'esm',
    platform: 'node',
    target: 'node20',
    // Names stay, for stack traces, and because some SDKs tell their errors apart by them.
    minifyWhitespace: true,
    minifySyntax: true,
    // The drivers work without these binaries.
    external: ['*.node', 'cpu-features', 'pg-native', ...external],
    banner: { js: COMMON_JS_GLOBALS },
    define: { __filename: '__chunkFile', __dirname: '__chunkFolder', ...define },
    plugins: [lazyPackages, ...plugins],
    metafile: true,
    logLevel: 'error',
    ...options,
  });
  writeFileSync(join(outdir, 'licences.txt'), licences(metafile));
  return metafile.outputs;
}

/** As `bundle`, in CommonJS, whose many small chunks Node loads sooner. esbuild splits only ES modules. */
export async function bundleCommonJs(name, { define, ...options }) {
  const outExtension = { '.js': '.cjs' };
  const asTheyAre = { __filename: '__filename', __dirname: '__dirname' };
  const outputs = await bundle(name, { ...options, outExtension, banner: {}, define: { ...define, ...asTheyAre } });
  for (const file of Object.keys(outputs).map((path) => join(root, path))) {
    const modern = readFileSync(file, 'utf8');
    const { code } = transformSync(modern, {
      format: 'cjs',
      // This lists the exports in a form that lets an ES module import them by name.
      platform: 'node',
      minifyWhitespace: true,
      supported: { 'dynamic-import': false },
      define: { 'import.meta.url': '__chunkUrl' },
      banner: `'use strict';${modern.includes('import.meta.url') ? CHUNK_URL : ''}`,
    });
    writeFileSync(file, withOwnGetters(code, file));
  }
  return outputs;
}

/**
 * esbuild hands a module's exports on through one getter that they all share, which the engine can't inline. A loop
 * over bytes that uses a constant from another chunk then takes twice as long.
 */
function withOwnGetters(code, file) {
  const shared = /module\.exports=__toCommonJS\d*\(stdin_exports\)/;
  if (code.includes('stdin_exports') && !shared.test(code)) throw new Error(`The exports of ${file} have a new form`);
  return code.replace(shared, 'module.exports=Object.defineProperty(stdin_exports,"__esModule",{value:true})');
}
