// Builds everything into dist/, or just the parts named: node scripts/build.mjs [cli] [aws] [types] [console]
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { tsImport } from 'tsx/esm/api';
import buildConsole from './build-console.mjs';
import { awsModules, bundle, bundleCommonJs, manifest, root } from './bundle.mjs';

const HANDLERS = ['step', 'schedule', 'drops', 'sweeper', 'api', 'task'];
const PUBLIC_TYPES = [
  'infra/index.ts',
  'infra/dogear.ts',
  'infra/props.ts',
  ...['index', 'opened', 'batch-types', 'middy'].map((name) => `library/${name}.ts`),
  ...['scope', 'columns', 'errors', 'messages', 'function-call'].map((name) => `shared/base/${name}.ts`),
];

/** Only packages with a binary are installed beside Dogear. The rest are bundled. */
const installed = Object.keys(manifest.dependencies);

/** The command and the library, which share their chunks. */
async function buildCli() {
  const outputs = await bundleCommonJs('cli', {
    entryPoints: {
      dogear: 'cli/dogear.ts',
      start: 'cli/start.ts',
      library: 'library/index.ts',
      middy: 'library/middy.ts',
    },
    external: installed,
    // With no `navigator`, as on Node 20, pg loads all of fetch just to learn which runtime it is on.
    define: { DOGEAR_BUILD: JSON.stringify(randomUUID()), navigator: '{ "userAgent": "Node.js" }' },
  });
  await storeBytecode(Object.keys(outputs).filter((file) => needsBytecode(file, outputs[file])));
  const { projectJsonSchema } = await tsImport('../shared/project/schema/project-file.ts', import.meta.url);
  writeFileSync('dist/dogear.schema.json', `${JSON.stringify(projectJsonSchema(), null, 1)}\n`);
}

/**
 * Bytecode is three times the size of its source, so the large clients of remote services get none. Nor do the files
 * that Node itself loads.
 */
function needsBytecode(file, { inputs }) {
  if (!/chunks|start/.test(file)) return false;
  return !Object.keys(inputs).some((path) =>
    /node_modules\/(@aws|@smithy|@azure|@google|google|tedious|ssh2|nodem)/.test(path),
  );
}

async function storeBytecode(files) {
  const { bytecodePath, scriptOf } = await tsImport('../cli/compiled-code.ts', import.meta.url);
  // Otherwise only the outermost functions are compiled. The flags must be the usual ones again when it is stored.
  setFlagsFromString('--no-lazy');
  const scripts = files.map((file) => [file, scriptOf(file)]);
  setFlagsFromString('--lazy');
  for (const [file, script] of scripts) writeFileSync(bytecodePath(file), script.createCachedData());
}

async function buildAws() {
  await bundle('functions', {
    entryPoints: HANDLERS.map((name) => `functions/${name}.ts`),
    outExtension: { '.js': '.mjs' },
    // SQLite is refused at synth. DuckDB's binary comes from a layer.
    external: ['libsql'],
    plugins: [awsModules],
  });
  await bundle('cdk', {
    entryPoints: ['infra/index.ts', 'infra/app.ts'],
    external: [...installed, ...Object.keys(manifest.peerDependencies)],
    // Node prints the line of an uncaught error, which must not be the whole bundle.
    minifyWhitespace: false,
  });
}

async function buildTypes() {
  rmSync('dist/types', { recursive: true, force: true });
  const flags = ['--ignoreConfig', '--declaration', '--emitDeclarationOnly', '--noCheck', '--noResolve'];
  const tsc = ['node_modules/typescript/bin/tsc', ...flags, '--rootDir', '.', '--outDir', 'dist/types'];
  execFileSync(process.execPath, [...tsc, ...PUBLIC_TYPES], { stdio: 'inherit' });
  const { declarePrintedJson } = await tsImport('./declare-printed-json.ts', import.meta.url);
  mkdirSync('dist/types/cli');
  writeFileSync('dist/types/cli/printed-json.d.ts', declarePrintedJson());
}

const parts = { cli: buildCli, console: buildConsole, aws: buildAws, types: buildTypes };
const asked = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts);
const unknown = asked.find((part) => !Object.hasOwn(parts, part));
if (unknown !== undefined) {
  console.error(`There is no part "${unknown}" to build. Use ${Object.keys(parts).join(', ')}, or none for all.`);
  process.exit(2);
}

process.chdir(root);
await Promise.all(asked.map((part) => parts[part]()));
