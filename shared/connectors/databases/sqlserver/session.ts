import { type Connection, Request } from 'tedious';
import { Transient } from '../../../base/errors.ts';
import type { OpenContext, SettingsOf } from '../../connectors.ts';
import { Mailbox, sizeOf } from '../mailbox.ts';
import { Reconnecting } from '../reconnecting.ts';
import { type Row, textRow } from '../sql-system.ts';
import { connectSqlServer, sqlServerError } from './connect.ts';
import { withLawfulSubqueries } from './subqueries.ts';

export type SqlServerValue = string | number | boolean | Buffer | null;

export interface ResultColumn {
  colName: string;
  type: { name: string };
  userType: number;
  dataLength?: number;
  precision?: number;
  scale?: number;
}

/** A read waits for a writer's locks, but not for ever. */
const LOCK_TIMEOUT = 'SET LOCK_TIMEOUT 120000;';

/** SQL Server has no read-only session. What keeps it so is that a person's SQL only ever stands inside brackets. */
export class SqlServerSession {
  readonly name: string;
  readonly #connection: Reconnecting<Connection>;

  constructor(settings: SettingsOf<'sqlserver'>, context: OpenContext) {
    this.name = context.name;
    this.#connection = new Reconnecting(
      () => connectSqlServer(settings, context),
      (connection) => connection.close(),
    );
  }

  async open(): Promise<void> {
    await this.#connection.get();
  }

  async *stream(sql: string, described?: (columns: ResultColumn[]) => void): AsyncIterable<SqlServerValue[][]> {
    const connection = await this.#connection.get();
    const request = new Request(`${LOCK_TIMEOUT} ${withLawfulSubqueries(sql)}`, (error) => rows.end(error));
    const rows: Mailbox<SqlServerValue[]> = new Mailbox(request, 1 << 20);
    request.on('columnMetadata', (columns) => described?.(columns as ResultColumn[]));
    request.on('row', (cells: { value: SqlServerValue }[]) => {
      const row = cells.map(({ value }) => value);
      rows.put(row, sizeOf(row));
    });
    try {
      connection.execSqlBatch(request);
      yield* rows;
    } catch (cause) {
      const error = sqlServerError(cause, this.name);
      if (error instanceof Transient) await this.#connection.drop();
      throw error;
    } finally {
      if (!rows.ended) await this.#connection.drop();
    }
  }

  async query(sql: string): Promise<{ rows: Row[]; columns: ResultColumn[] }> {
    const result = { rows: [] as Row[], columns: [] as ResultColumn[] };
    for await (const batch of this.stream(sql, (columns) => result.columns.push(...columns))) {
      result.rows.push(...batch.map(textRow));
    }
    return result;
  }

  async rows(sql: string): Promise<Row[]> {
    return (await this.query(sql)).rows;
  }

  close(): Promise<void> {
    return this.#connection.drop();
  }
}
