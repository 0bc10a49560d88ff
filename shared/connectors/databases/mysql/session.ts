import type { Socket } from 'node:net';
import type { Connection as StreamingConnection } from 'mysql2';
import type { Connection, FieldPacket } from 'mysql2/promise';
import { Transient } from '../../../bookmarks/errors.ts';
import type { MysqlSettings } from '../../../project/connections/mysql.ts';
import type { Resolved } from '../../../project/connections/setting.ts';
import { mysqlWithAnsiQuotes, sqlSyntax } from '../../../project/sql-syntax.ts';
import type { OpenContext } from '../../connectors.ts';
import { Mailbox, sizeOf } from '../mailbox.ts';
import { Reconnecting } from '../reconnecting.ts';
import { type Row, textRow } from '../sql-system.ts';
import { connectMysql, mysqlError } from './connect.ts';

export type Value = string | number | Buffer | null;

/** Starts each statement, so that Dogear's reads can be told from statements that may write. */
export const READER = '/* dogear-read */';

/** The server's modes that decide what a person's query means. The rest would refuse or alter values. */
const MEANINGFUL = /^(ANSI_QUOTES|PIPES_AS_CONCAT|HIGH_NOT_PRECEDENCE|IGNORE_SPACE|NO_UNSIGNED_SUBTRACTION)$/;

export interface Server {
  isMariadb: boolean;
  /** 80022 for 8.0.22. */
  version: number;
  account: string;
  /** The modes that were kept. */
  modes: string[];
}

async function setUp(client: Connection): Promise<Server> {
  const [[[modes, release = '', account = ''] = []]] = (await client.query(
    'SELECT @@sql_mode, @@version, CURRENT_USER()',
  )) as unknown as [string[][]];
  const kept = String(modes)
    .split(',')
    .filter((mode) => MEANINGFUL.test(mode));
  await client.query('SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY');
  await client.query(`SET NAMES utf8mb4, SESSION time_zone = '+00:00', sql_mode = '${['ALLOW_INVALID_DATES', ...kept]}',
    autocommit = 1, sql_auto_is_null = 0, sql_select_limit = 18446744073709551615, net_write_timeout = 900`);
  const version = release.split('.', 3).reduce((sum, part) => sum * 100 + Number.parseInt(part, 10), 0);
  return { isMariadb: release.includes('MariaDB'), version, account, modes: kept };
}

function inner(client: Connection): StreamingConnection & { stream: Socket } {
  return (client as unknown as { connection: StreamingConnection & { stream: Socket } }).connection;
}

/** The driver's own `destroy` waits for the server to finish sending. */
function cut(client: Connection): void {
  client.destroy();
  inner(client).stream.destroy();
}

export class MysqlSession {
  readonly name: string;
  /** These two are known once the session is open. */
  syntax = sqlSyntax.mysql;
  server: Server = { isMariadb: false, version: 0, account: '', modes: [] };
  readonly #client: Reconnecting<Connection>;
  #streaming = false;

  constructor(settings: Resolved<MysqlSettings>, context: OpenContext) {
    this.name = context.name;
    const open = async (): Promise<Connection> => {
      const client = await connectMysql(settings, context, { rowsAsArray: true });
      try {
        this.server = await setUp(client);
        if (this.server.modes.includes('ANSI_QUOTES')) this.syntax = mysqlWithAnsiQuotes;
        return client;
      } catch (error) {
        cut(client);
        throw mysqlError(error, this.name);
      }
    };
    this.#client = new Reconnecting(open, (client, force) => (force ? cut(client) : client.end()));
  }

  async open(): Promise<void> {
    await this.#client.get();
  }

  async query(sql: string): Promise<{ rows: Value[][]; fields: FieldPacket[] }> {
    const client = await this.#client.get();
    try {
      const [rows, fields] = await client.query(`${READER} ${sql}`);
      return { rows: Array.isArray(rows) ? (rows as unknown as Value[][]) : [], fields };
    } catch (error) {
      throw await this.#failure(error);
    }
  }

  async rows(sql: string): Promise<Row[]> {
    return (await this.query(sql)).rows.map(textRow);
  }

  async *stream(sql: string): AsyncIterable<Value[][]> {
    const connection = inner(await this.#client.get());
    const rows = new Mailbox<Value[]>(connection, 1 << 20);
    // The driver tells only the connection, and not a streaming query, that the server has gone.
    const fail = (error: unknown): void => rows.end(error);
    connection.on('error', fail);
    this.#streaming = true;
    try {
      connection
        .query(`${READER} ${sql}`)
        .on('result', (row) => rows.put(row as Value[], sizeOf(row as Value[])))
        .on('error', fail)
        .on('end', () => rows.end());
      yield* rows;
    } catch (error) {
      throw await this.#failure(error);
    } finally {
      this.#streaming = false;
      connection.off('error', fail);
      if (!rows.ended) await this.#client.drop();
    }
  }

  close(): Promise<void> {
    return this.#client.drop({ force: this.#streaming });
  }

  async #failure(cause: unknown): Promise<Error> {
    const error = mysqlError(cause, this.name);
    if (error instanceof Transient) await this.#client.drop();
    return error;
  }
}
