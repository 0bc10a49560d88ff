import { setTimeout as sleep } from 'node:timers/promises';
import mysql from 'mysql2/promise';
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { openMysql } from '../../../shared/connectors/databases/mysql/database.ts';
import { freshMysql } from '../../support/servers/mysql.ts';
import { needs } from '../../support/servers/needs.ts';
import { context, sourceOf } from './reading.ts';

function withLength(text) {
  const length = Buffer.alloc(4);
  length.writeInt32LE(Buffer.byteLength(text));
  return [length, Buffer.from(text)];
}

needs('mysqld')("MySQL's packed reader", () => {
  const sent = Array.from({ length: 200_000 }, (_, index) => index + 1);
  // Some rows span many TLS records, which hold 16 KB each.
  const filler = (n) => `${n}é`.repeat(n % 20_000 === 0 ? 30_000 : 9);
  let server = null;

  beforeAll(async () => {
    server = await freshMysql();
    await server.query(`create table wide (n bigint primary key, filler mediumtext);
      set cte_max_recursion_depth = ${sent.length};
      insert into wide with recursive up (n) as (select 1 union all select n + 1 from up where n < ${sent.length})
        select n, repeat(concat(n, 'é'), if(n % 20000 = 0, 30000, 9)) from up`);
  });
  afterAll(() => server.close());

  it.each(['no-verify', 'off'])('gives a slow reader every row as it was sent, with tls: %s', async (tls) => {
    const connecting = vi.spyOn(mysql, 'createConnection');
    onTestFinished(() => connecting.mockRestore());
    const database = await openMysql({ ...server.settings, tls }, context);
    onTestFinished(() => database.close());
    const source = await sourceOf(database, 'wide', ['n']);
    const [numbers, texts] = [[], []];
    for await (const { columns } of source.readPacked({ selection: [], columns: ['n', 'filler'], ordered: true })) {
      await sleep(20);
      numbers.push(Buffer.from(columns[0].values));
      texts.push(Buffer.from(columns[1].values));
    }
    expect(numbers.length).toBeGreaterThan(1);
    expect(Buffer.concat(numbers).equals(Buffer.from(BigInt64Array.from(sent, BigInt).buffer))).toBe(true);
    expect(Buffer.concat(texts).equals(Buffer.concat(sent.flatMap((n) => withLength(filler(n)))))).toBe(true);
    // The same connection must still be in step, and be of the kind that was meant.
    const [[[, cipher]]] = await (await connecting.mock.results[0].value).query("show status like 'Ssl_cipher'");
    expect(cipher !== '').toBe(tls !== 'off');
  });
});
