import type { Socket } from 'node:net';
import type { Connection as StreamingConnection } from 'mysql2';
import type { Connection, FieldPacket } from 'mysql2/promise';
import { Transient } from '../../../base/errors.ts';
import { mysqlWithAnsiQuotes, type SqlSyntax, sqlSyntax } from '../../../project/sql/syntax.ts';
import type { OpenContext, SettingsOf } from '../../connectors.ts';
import { onceCaughtUp } from '../catching-up.ts';
import type { SourceRequest } from '../database.ts';
import { Mailbox } from '../mailbox.ts';
import { Reconnecting } from '../reconnecting.ts';
import { type Row, textRow } from '../sql-system.ts';
import { connectMysql, mysqlError } from './connect.ts';
import { hasReached, progressOf } from './progress.ts';
import { tapRows } from './row-packets.ts';
import { READER } from './transactions.ts';

export type MysqlValue = string | number | Buffer | null;

/** The server's modes that decide what a person's query means. The rest would refuse or alter values. */
const MEANINGFUL = /^(ANSI_QUOTES|PIPES_AS_CONCAT|HIGH_NOT_PRECEDENCE|IGNORE_SPACE|NO_UNSIGNED_SUBTRACTION)$/;

export interface Server {
  /** Tells it from the others behind one address. */
  id: string;
  isMariadb: boolean;
  /** 80022 for 8.0.22. */
  version: number;
  account: string;
  /** The modes that were kept. */
  modes: string[];
}

async function setUp(client: Connection): Promise<Server> {
  const [[[modes, release = '', account = '', id = ''] = []]] = (await client.query(
    "SELECT @@sql_mode, @@version, CURRENT_USER(), HEX(CONCAT_WS(':', @@hostname, @@port, @@server_id))",
  )) as unknown as [string[][]];
  const kept = String(modes)
    .split(',')
    .filter((mode) => MEANINGFUL.test(mode));
  await client.query('SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY');
  await client.query(`SET NAMES utf8mb4, SESSION time_zone = '+00:00', sql_mode = '${['ALLOW_INVALID_DATES', ...kept]}',
    autocommit = 1, sql_auto_is_null = 0, sql_select_limit = 18446744073709551615, net_write_timeout = 900`);
  const version = release.split('.', 3).reduce((sum, part) => sum * 100 + Number.parseInt(part, 10), 0);
  return { id, isMariadb: release.includes('MariaDB'), version, account, modes: kept };
}

function inner(client: Connection): StreamingConnection & { stream: Socket } {
  return (client as unknown as { connection: StreamingConnection & { stream: Socket } }).connection;
}

/** The driver's own `destroy` waits for the server to finish sending. */
function cut(client: Connection): void {
  client.destroy();
  inner(client).stream.destroy();
}

/** What all the sessions of one connection share. */
interface MysqlLink {
  context: OpenContext;
  client: Reconnecting<{ client: Connection; server: Server }>;
  /** That of the latest connection. */
  server: Server;
  streaming?: boolean;
}

export async function openSession(settings: SettingsOf<'mysql'>, context: OpenContext): Promise<MysqlSession> {
  const open = async (): Promise<{ client: Connection; server: Server }> => {
    const client = await connectMysql(settings, context, { rowsAsArray: true });
    try {
      return { client, server: await setUp(client) };
    } catch (error) {
      cut(client);
      throw mysqlError(error, context.name);
    }
  };
  const client = new Reconnecting(open, (ending, force) => (force ? cut(ending.client) : ending.client.end()));
  return new MysqlSession({ context, client, server: (await client.get()).server });
}

export class MysqlSession {
  readonly name: string;
  readonly syntax: SqlSyntax;
  readonly #link: MysqlLink;
  readonly #request?: SourceRequest;
  /** The connection that is known to have caught up with the request. */
  #caughtUp?: Connection;

  constructor(link: MysqlLink, request?: SourceRequest) {
    this.name = link.context.name;
    this.syntax = link.server.modes.includes('ANSI_QUOTES') ? mysqlWithAnsiQuotes : sqlSyntax.mysql;
    this.#link = link;
    this.#request = request;
  }

  get server(): Server {
    return this.#link.server;
  }

  keepingTo(request: SourceRequest): MysqlSession {
    return new MysqlSession(this.#link, request);
  }

  async query(sql: string): Promise<{ rows: MysqlValue[][]; fields: FieldPacket[] }> {
    const client = await this.#connection();
    try {
      const [rows, fields] = await client.query(`${READER} ${sql}`);
      return { rows: Array.isArray(rows) ? (rows as unknown as MysqlValue[][]) : [], fields };
    } catch (error) {
      throw await this.#failure(error);
    }
  }

  async rows(sql: string): Promise<Row[]> {
    return (await this.query(sql)).rows.map(textRow);
  }

  /** Rows that tell of the source's own, so that later readings need a server that has got as far. */
  async reading(sql: string): Promise<Row[]> {
    const rows = await this.rows(sql);
    if (this.#request !== undefined) this.#request.progress = await progressOf(this);
    return rows;
  }

  /** The rows as the server sends them, in lists of runs of whole packets. */
  async *stream(sql: string): AsyncIterable<Buffer[]> {
    const connection = inner(await this.#connection());
    const rows = new Mailbox<Buffer>(connection, 1 << 20);
    // The driver tells only the connection, and not a streaming query, that the server has gone.
    const fail = (error: unknown): void => rows.end(error);
    connection.on('error', fail);
    this.#link.streaming = true;
    try {
      const query = connection.query(`${READER} ${sql}`);
      tapRows(query, (run) => rows.put(run, run.length));
      query.on('error', fail).on('end', () => rows.end());
      yield* rows;
    } catch (error) {
      throw await this.#failure(error);
    } finally {
      this.#link.streaming = false;
      connection.off('error', fail);
      if (!rows.ended) await this.#link.client.drop();
    }
  }

  close(): Promise<void> {
    return this.#link.client.drop({ force: this.#link.streaming === true });
  }

  #connection(): Promise<Connection> {
    const link = this.#link;
    return onceCaughtUp(link.context, async () => {
      const { client, server } = await link.client.get();
      link.server = server;
      const wanted = client === this.#caughtUp ? undefined : this.#request?.progress;
      if (wanted === undefined || (await hasReached(new MysqlSession(link), wanted))) {
        this.#caughtUp = client;
        return client;
      }
      await link.client.drop({ force: false });
      return undefined;
    });
  }

  async #failure(cause: unknown): Promise<Error> {
    const error = mysqlError(cause, this.name);
    if (error instanceof Transient) await this.#link.client.drop();
    return error;
  }
}
