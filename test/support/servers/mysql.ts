import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, renameSync, rmSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import mysql from 'mysql2/promise';
import { freePort, runSetup, serverFolder, startServer, unprivileged } from './process.ts';
import { findProgram } from './programs.ts';

const SMALL = [
  '--innodb-redo-log-capacity=8M',
  '--innodb-doublewrite=OFF',
  '--performance-schema=OFF',
  '--skip-log-bin',
];

async function connectTo(uri) {
  const client = await mysql.createConnection({
    uri,
    ...{ allowPublicKeyRetrieval: true, multipleStatements: true, charset: 'utf8mb4' },
    ...{ dateStrings: true, supportBigNumbers: true, bigNumberStrings: true },
  });
  client.on('error', () => {});
  return client;
}

export function answers(url) {
  return connectTo(url).then(
    (client) => client.end().then(() => true),
    () => false,
  );
}

/** Initialising takes several seconds, so it is done once for each build of the server and then copied. */
function initialisedData(program) {
  const build = createHash('sha256').update(`${program} ${statSync(program).size} ${process.getuid?.()}`);
  const kept = join(tmpdir(), `dogear-mysql-initialised-${build.digest('hex').slice(0, 12)}`);
  if (!existsSync(kept)) {
    const folder = serverFolder('mysql-initialising');
    const args = ['--no-defaults', '--initialize-insecure', `--datadir=${join(folder, 'data')}`, ...SMALL];
    runSetup(program, args, unprivileged);
    if (existsSync(kept)) rmSync(folder, { recursive: true });
    else renameSync(folder, kept);
  }
  return join(kept, 'data');
}

export async function startMysql({ settings = [] } = {}) {
  const program = findProgram('mysqld');
  const folder = serverFolder('mysql');
  const data = join(folder, 'data');
  runSetup('cp', ['-R', initialisedData(program), data], unprivileged);
  // It holds the server's UUID, which a replica may not share.
  rmSync(join(data, 'auto.cnf'));
  const port = await freePort();
  const url = `mysql://root@127.0.0.1:${port}`;
  const args = [
    ...['--no-defaults', `--datadir=${data}`, `--socket=${join(folder, 'socket')}`, ...SMALL],
    ...[
      '--bind-address=127.0.0.1',
      `--port=${port}`,
      '--mysqlx=OFF',
      '--innodb-flush-log-at-trx-commit=0',
      ...settings,
    ],
  ];
  const ready = () => answers(url);
  // A zone far from UTC shows up any reliance on the server's own.
  const env = { ...process.env, TZ: 'Asia/Kathmandu' };
  return { url, port, data, stop: await startServer(program, args, { ready, folder, env, ...unprivileged }) };
}

/** Offers the test run one server, which starts only when a suite asks for it. Returns how to stop it. */
export async function offerMysql() {
  let starting = null;
  const desk = createServer((_, response) => {
    starting ??= startMysql();
    starting.then(
      ({ url }) => response.end(url),
      (error) => response.writeHead(500).end(error.message),
    );
  }).listen(0, '127.0.0.1');
  await once(desk, 'listening');
  process.env.DOGEAR_TEST_MYSQL_DESK = `http://127.0.0.1:${desk.address().port}`;
  return async () => {
    desk.close();
    desk.closeAllConnections();
    await (await starting?.catch(() => undefined))?.stop();
  };
}

async function sharedServer() {
  const response = await fetch(process.env.DOGEAR_TEST_MYSQL_DESK);
  if (!response.ok) throw new Error(await response.text());
  return response.text();
}

/** An empty database on the server that the whole test run shares. `session()` opens a further connection. */
export async function freshMysql(serverUrl = process.env.DOGEAR_TEST_MYSQL) {
  const name = `test_${randomBytes(6).toString('hex')}`;
  const address = new URL(serverUrl ?? (await sharedServer()));
  const admin = await connectTo(address.href);
  await admin.query(`create database ${name}`);
  await admin.end();
  address.pathname = `/${name}`;
  const clients = [];
  const session = async () => {
    const client = await connectTo(address.href);
    clients.push(client);
    await client.query("set time_zone = '+00:00'");
    return async (sql, values) => (await client.query(sql, values))[0];
  };
  const close = () => Promise.all(clients.map((client) => client.end().catch(() => {})));
  const url = address.href;
  return { name, url, settings: { type: 'mysql', url }, query: await session(), session, close, stop: close };
}
