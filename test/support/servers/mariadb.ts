import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { answers, freshMysql } from './mysql.ts';
import { freePort, runSetup, serverFolder, startServer, unprivileged } from './process.ts';
import { findProgram, installed } from './programs.ts';

const SMALL = ['--innodb-log-file-size=8M', '--innodb-flush-log-at-trx-commit=0', '--skip-innodb-doublewrite'];

export async function startMariadb({ settings = [] } = {}) {
  const base = join(installed, 'mariadb/usr');
  const libraries = readdirSync(join(base, 'lib')).map((name) => join(base, 'lib', name));
  // A zone far from UTC shows up any reliance on the server's own.
  const env = { ...process.env, LD_LIBRARY_PATH: libraries.join(':'), TZ: 'Asia/Kathmandu' };
  const folder = serverFolder('mariadb');
  const common = ['--no-defaults', `--basedir=${base}`, `--datadir=${join(folder, 'data')}`, ...SMALL];
  const setup = ['--auth-root-authentication-method=normal', '--force', '--skip-test-db'];
  runSetup(join(base, 'bin/mariadb-install-db'), [...common, ...setup], { env, ...unprivileged });
  const port = await freePort();
  const url = `mysql://root@127.0.0.1:${port}`;
  const address = [`--socket=${join(folder, 'socket')}`, '--bind-address=127.0.0.1', `--port=${port}`];
  const args = [...common, ...address, '--character-set-server=utf8mb4', ...settings];
  const ready = () => answers(url);
  return { url, port, stop: await startServer(findProgram('mariadbd'), args, { ready, folder, env, ...unprivileged }) };
}

/** An empty database on a server of its own, which stops when the database is closed. */
export async function freshMariadb() {
  const server = await startMariadb();
  const database = await freshMysql(server.url);
  const close = () => database.close().then(server.stop);
  return { ...database, close, stop: close };
}
