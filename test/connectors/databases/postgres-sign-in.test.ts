import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { connectPostgres } from '../../../shared/connectors/databases/postgres/connect.ts';
import { openPostgres } from '../../../shared/connectors/databases/postgres/database.ts';
import { openSession } from '../../../shared/connectors/databases/postgres/session.ts';
import { needs } from '../../support/servers/needs.ts';
import { startPostgres } from '../../support/servers/postgres.ts';
import { runSetup, serverFolder, unprivileged } from '../../support/servers/process.ts';
import { findProgram } from '../../support/servers/programs.ts';
import { context, sourceOf } from './reading.ts';

needs('postgres', 'openssl')('signing in to PostgreSQL with a password, over TLS', () => {
  let [server, directory] = [];

  async function connect(settings, sql = 'select ssl from pg_stat_ssl where pid = pg_backend_pid()') {
    const client = await connectPostgres({ url: server.url, ...settings }, { ...context, directory });
    return client.query(sql).finally(() => client.end());
  }

  beforeAll(async () => {
    directory = serverFolder('certificate');
    const [certificate, key, rules] = ['server.pem', 'server.key', 'hba.conf'].map((name) => join(directory, name));
    const request =
      'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=DNS:localhost';
    runSetup(findProgram('openssl'), [...request.split(' '), '-out', certificate, '-keyout', key], unprivileged);
    writeFileSync(rules, 'host all admin all trust\nhost all all all scram-sha-256\n');
    server = await startPostgres({
      settings: ['ssl=on', `ssl_cert_file=${certificate}`, `ssl_key_file=${key}`, `hba_file=${rules}`],
    });
    await connect({}, "create role reader login password 'right'");
  });
  afterAll(async () => {
    await server.stop();
    rmSync(directory, { recursive: true });
  });

  it('works with the right password and authority', async () => {
    const { rows } = await connect({ host: 'localhost', ca: 'server.pem', user: 'reader', password: 'right' });
    expect(rows).toEqual([{ ssl: true }]);
  });

  it.each(['no-verify', 'off'])('gives a slow reader every row as it was sent, with tls: %s', async (tls) => {
    const database = await openPostgres({ url: server.url, tls }, context);
    onTestFinished(() => database.close());
    const rows = 400_000;
    const query = `select n::bigint, repeat(n || '.', 9) as filler from generate_series(1, ${rows}) n`;
    const source = await sourceOf(database, { query }, ['n']);
    const request = { selection: [], columns: ['n', 'filler'], ordered: true };
    const numbers = [];
    for await (const { columns } of source.readPacked(request)) {
      numbers.push(Buffer.from(columns[0].values));
      await sleep(20);
    }
    const sent = Array.from({ length: rows }, (_, index) => index + 1);
    expect(Buffer.concat(numbers).equals(Buffer.from(BigInt64Array.from(sent, BigInt).buffer))).toBe(true);
    const pieces = [];
    for await (const piece of source.read(request).bytes) pieces.push(piece);
    const lines = sent.map((n) => `${n},${`${n}.`.repeat(9)}\n`);
    expect(Buffer.concat(pieces).equals(Buffer.from(lines.join('')))).toBe(true);
  });

  it('leaves the rows that a reader has yet to take as they are while the next are read', async () => {
    const session = await openSession({ url: server.url, tls: 'off' }, context);
    onTestFinished(() => session.close());
    const copy = (text, rows) => session.copy(`select repeat('${text}', 99) from generate_series(1, ${rows})`).bytes;
    const first = copy('a', 20_000)[Symbol.asyncIterator]();
    const pieces = [(await first.next()).value];
    await vi.waitUntil(() => !session.isCopying, 60_000);
    expect(await buffer(copy('b', 200_000))).toHaveLength(20_000_000);
    pieces.push(await buffer({ [Symbol.asyncIterator]: () => first }));
    expect(Buffer.concat(pieces).equals(Buffer.from(`${'a'.repeat(99)}\n`.repeat(20_000)))).toBe(true);
  });

  it('takes a certificate for another name, or from an unknown authority, only when told to', async () => {
    await expect(connect({ ca: 'server.pem' })).rejects.toMatchObject({ code: 'TLS_FAILED' });
    await expect(connect({ host: 'localhost', tls: 'verify' })).rejects.toMatchObject({ code: 'TLS_FAILED' });
    for (const settings of [{ url: `${server.url}?sslmode=verify-ca&sslrootcert=server.pem` }, { tls: 'no-verify' }]) {
      expect((await connect(settings)).rows).toEqual([{ ssl: true }]);
    }
  });

  it.each(['hunter2', undefined])('fails with the password %s', async (password) => {
    await expect(connect({ user: 'reader', password })).rejects.toMatchObject({
      code: 'SIGN_IN_FAILED',
      message: expect.stringMatching(/^Connection shop (?!.*hunter2)/),
    });
  });
});
