import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { BundlingOutput, DockerImage, FileSystem } from 'aws-cdk-lib';
import { Code } from 'aws-cdk-lib/aws-lambda';
import type { Deployment } from '../functions/deployment.ts';

const fromHere = createRequire(import.meta.url);
const DUCKDB_PACKAGE = '@duckdb/node-bindings-linux-x64';

/** Lambda unpacks every layer under /opt. */
export const DEPLOYMENT_FILE = '/opt/dogear/deployment.json';
export const CONSOLE_DIRECTORY = '/opt/console';

function built(folder: string): string {
  return join(dirname(fromHere.resolve('dogear/package.json')), 'dist', folder);
}

/** An asset that `write` makes, unless cdk.out already has one for this `identity`. Docker is never used. */
function generated(identity: string, write: (folder: string) => void): Code {
  const tryBundle = (folder: string): boolean => {
    write(folder);
    return true;
  };
  return Code.fromAsset(built('cdk'), {
    assetHash: createHash('sha256').update(identity).digest('hex'),
    bundling: {
      image: DockerImage.fromRegistry('unused'),
      outputType: BundlingOutput.NOT_ARCHIVED,
      local: { tryBundle },
    },
  });
}

export function functionCode(): Code {
  return Code.fromAsset(built('functions'));
}

export function deploymentCode(deployment: Deployment): Code {
  const json = JSON.stringify(deployment);
  return generated(json, (folder) => {
    mkdirSync(join(folder, 'dogear'));
    writeFileSync(join(folder, 'dogear/deployment.json'), json);
  });
}

export function consoleCode(): Code | undefined {
  const source = built('console');
  if (!existsSync(source)) return undefined;
  return generated(FileSystem.fingerprint(source), (folder) =>
    cpSync(source, join(folder, 'console'), { recursive: true }),
  );
}

/** npm installs only this machine's binding, so on any other platform Lambda's is fetched. */
function fetchPackage(specifier: string, prefix: string): void {
  mkdirSync(prefix, { recursive: true });
  const flags = ['--prefix=.', '--force', '--ignore-scripts', '--no-save', '--no-audit', '--no-fund'];
  execFileSync('npm', ['install', specifier, ...flags], {
    cwd: prefix,
    stdio: 'pipe',
    shell: process.platform === 'win32',
  });
}

export function duckdbCode(): Code {
  const manifest = fromHere.resolve('@duckdb/node-bindings/package.json');
  const { version } = JSON.parse(readFileSync(manifest, 'utf8')) as { version: string };
  const installed = `${dirname(manifest)}-linux-x64`;
  const specifier = `${DUCKDB_PACKAGE}@${version}`;
  return generated(specifier, (folder) => {
    if (!existsSync(installed)) return fetchPackage(specifier, join(folder, 'nodejs'));
    cpSync(installed, join(folder, 'nodejs/node_modules', DUCKDB_PACKAGE), { recursive: true, dereference: true });
  });
}
