// Installs the servers that the tests run against: from conda-forge with micromamba, and from Debian with apt.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

// Outside the clone, because servers that refuse to run as root must be able to read their own programs.
const home = resolve(process.env.DOGEAR_SERVERS ?? join(tmpdir(), 'dogear-servers'));

const condaPackages = [
  ...['postgresql', 'mysql-server', 'openssh', 'minio-server', 'python=3.12', 'pyarrow', 'cfn-lint'],
  ...['moto', 'flask', 'flask-cors', 'antlr4-python3-runtime', 'jsonpath-ng', 'docker-py', 'pyparsing'],
  ...['graphql-core', 'setuptools'],
];
const debianPackages = ['samba', 'chromium', 'libnss-wrapper'];

const works = (program, ...args) => spawnSync(program, args, { stdio: 'ignore' }).status === 0;
const run = (program, ...args) => execFileSync(program, args, { stdio: 'inherit' });

function installConda(folder, packages) {
  const prefix = join(home, folder);
  const receipt = join(prefix, 'dogear-packages.txt');
  if (existsSync(receipt) && readFileSync(receipt, 'utf8') === packages.join('\n')) return;
  if (!works('micromamba', '--version')) {
    console.error('The test servers come from conda-forge. Install micromamba first: https://mamba.readthedocs.io');
    process.exit(1);
  }
  rmSync(prefix, { recursive: true, force: true });
  run('micromamba', 'create', '-y', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...packages);
  writeFileSync(receipt, packages.join('\n'));
}

function installDebian() {
  const missing = debianPackages.filter((name) => !works('dpkg', '-s', name));
  if (missing.length === 0) return;
  if (!works('apt-get', '--version')) {
    console.error(`There is no apt here. Install these yourself, or their suites are skipped: ${missing.join(', ')}`);
    return;
  }
  const asRoot = [...(process.getuid?.() === 0 ? [] : ['sudo']), 'env', 'DEBIAN_FRONTEND=noninteractive'];
  run(...asRoot, 'apt-get', 'update', '-qq');
  run(...asRoot, 'apt-get', 'install', '-y', '-qq', ...missing);
}

/** Unpacked and not installed, since Debian's MariaDB would start a service and displace any MySQL. */
function unpackMariadb() {
  const prefix = join(home, 'mariadb');
  const receipt = join(prefix, 'dogear-packages.txt');
  if (existsSync(receipt) || !works('apt-get', '--version')) return;
  const downloads = join(prefix, 'downloads');
  mkdirSync(downloads, { recursive: true });
  const aio = works('apt-cache', 'show', 'libaio1t64') ? 'libaio1t64' : 'libaio1';
  const packages = ['mariadb-server-core', 'mariadb-client-core', 'libnuma1', 'liburing2', aio];
  execFileSync('apt-get', ['download', '-qq', ...packages], { cwd: downloads, stdio: 'inherit' });
  for (const file of readdirSync(downloads)) run('dpkg', '-x', join(downloads, file), prefix);
  rmSync(downloads, { recursive: true });
  writeFileSync(receipt, packages.join('\n'));
}

installConda('conda', condaPackages);
installConda('sqlglot', ['python=3.12', 'sqlglot=28']);
installConda('pyiceberg', ['python=3.13', 'pyiceberg=0.11', 'pyarrow', 'boto3']);
installDebian();
unpackMariadb();
console.log(`The test servers are ready in ${home}. Run "npm test".`);
