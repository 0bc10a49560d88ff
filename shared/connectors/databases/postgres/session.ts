import type pg from 'pg';
import { Transient } from '../../../base/errors.ts';
import { RecyclingSocket } from '../../../base/recycling-socket.ts';
import { sqlSyntax } from '../../../project/sql/syntax.ts';
import type { OpenContext, SettingsOf } from '../../connectors.ts';
import { onceCaughtUp } from '../catching-up.ts';
import type { SourceRequest } from '../database.ts';
import { Mailbox } from '../mailbox.ts';
import { Reconnecting } from '../reconnecting.ts';
import { tableSql } from '../relation-sql.ts';
import type { CsvStream, Row } from '../sql-system.ts';
import { connectPostgres, postgresError } from './connect.ts';
import { bodiesOf, tapCopy } from './copy-tap.ts';
import { PROGRESS } from './progress.ts';
import { hiddenRowsIn } from './row-security.ts';
import { unfitIn } from './unfit.ts';

/** How Dogear's reads are told from transactions that may write. */
export const READER = 'dogear-read';

/** Each reading has a transaction of its own, so a pooler never passes these settings to another client. */
const SETTINGS = [
  "TimeZone = 'UTC'",
  "DateStyle = 'ISO, YMD'",
  "IntervalStyle = 'postgres'",
  "bytea_output = 'hex'",
  'extra_float_digits = 3',
  'standard_conforming_strings = on',
]
  .map((setting) => `SET LOCAL ${setting}`)
  .join('; ');

export const GIVEN = "current_setting('dogear.given')";

const OLDEST_VERSION = 11;

const AS_TEXT = { getTypeParser: () => (text: string) => text } as pg.CustomTypesConfig;

type Result = pg.QueryArrayResult<Row>;
type RunQuery = (text: string, values?: string[]) => Promise<Result>;

/** What all the sessions of one connection share. */
interface PostgresLink {
  context: OpenContext;
  client: Reconnecting<pg.Client>;
  copied?: Mailbox<Buffer>;
}

export async function openSession(settings: SettingsOf<'postgres'>, context: OpenContext): Promise<PostgresSession> {
  const open = async (): Promise<pg.Client> => {
    const client = await connectPostgres(settings, context, {
      applicationName: READER,
      oldestVersion: OLDEST_VERSION,
      stream: () => new RecyclingSocket(),
    });
    tapCopy(client.connection.stream, (bytes) => link.copied?.put(bytes, bytes.length));
    return client;
  };
  const client = new Reconnecting(open, (ending, force) => (force ? ending.connection.stream.destroy() : ending.end()));
  const link: PostgresLink = { context, client };
  await client.get();
  return new PostgresSession(link);
}

export class PostgresSession {
  readonly name: string;
  readonly #link: PostgresLink;
  readonly #request?: SourceRequest;

  constructor(link: PostgresLink, request?: SourceRequest) {
    this.name = link.context.name;
    this.#link = link;
    this.#request = request;
  }

  keepingTo(request: SourceRequest): PostgresSession {
    return new PostgresSession(this.#link, request);
  }

  async query(text: string): Promise<Result> {
    return this.#finish(await this.#begin(), (query) => query(text));
  }

  async rows(sql: string): Promise<Row[]> {
    return (await this.query(sql)).rows;
  }

  /** Runs statements in a transaction that may write. */
  async change(sql: string): Promise<void> {
    const client = await this.#link.client.get();
    await this.#guard(client, () => client.query(`BEGIN READ WRITE; ${sql}; COMMIT`));
  }

  /** COPY takes no parameters, so `select` finds any `given` text as `GIVEN`. That keeps it out of the statement. */
  copy(select: string, given?: string): CsvStream {
    let rows = 0;
    const lists = this.#copy(`SELECT FROM (${select}) AS t`, async (query) => {
      if (given !== undefined) await query("SELECT FROM set_config('dogear.given', $1, true)", [given]);
      rows = (await query(`COPY (${select}) TO STDOUT (FORMAT csv)`)).rowCount ?? 0;
    });
    async function* bytes(): AsyncIterable<Buffer> {
      for await (const runs of lists) yield* runs.map(bodiesOf);
    }
    return { bytes: bytes(), rows: () => rows };
  }

  /**
   * Lists of runs of whole messages, from the statement that `selectFor` writes once it knows the types of `probe`'s
   * columns. The probe's locks keep those from changing. A list's bytes hold only until the next is asked for.
   */
  copyBinary(probe: string, selectFor: (fields: pg.FieldDef[]) => string): AsyncIterable<Buffer[]> {
    return this.#copy(probe, (query, fields) => query(`COPY (${selectFor(fields)}) TO STDOUT (FORMAT binary)`));
  }

  /** Asks at every transaction how far the server has got, since a pooler may give each to another server. */
  #begin(start = 'BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY'): Promise<pg.Client> {
    const request = this.#request;
    // With it off, a reading that a policy would filter fails instead.
    const rowSecurity = request === undefined || request.rowSecurity === true ? 'on' : 'off';
    const begin = `${start}; ${SETTINGS}; SET LOCAL row_security = ${rowSecurity}`;
    return onceCaughtUp(this.#link.context, async () => {
      const client = await this.#link.client.get();
      const wanted = request?.progress?.place;
      const text = wanted === undefined ? begin : `${begin}; ${PROGRESS}`;
      const [standby, progress] = await this.#guard(client, () => lastRow(client, text));
      if (wanted === undefined || standby !== 't' || BigInt(progress ?? 0) >= BigInt(wanted)) return client;
      await this.#link.client.drop({ force: false });
      return undefined;
    });
  }

  async #beginCopy(): Promise<pg.Client> {
    const [reading, table] = [this.#request?.readings?.at(-1), this.#request?.relations[0]?.relation];
    if (reading === undefined || table === undefined || 'query' in table) return this.#begin();
    const lock = `LOCK ${tableSql(table, sqlSyntax.postgres)} IN ACCESS SHARE MODE`;
    const client = await this.#begin(`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; ${lock}`);
    reading.snapshot =
      (await this.#guard(client, () => lastRow(client, 'SELECT pg_current_snapshot()')))[0] ?? undefined;
    return client;
  }

  #finish<T>(client: pg.Client, work: (query: RunQuery) => Promise<T>): Promise<T> {
    // The extended protocol takes one statement only.
    const manner = { rowMode: 'array' as const, types: AS_TEXT, queryMode: 'extended' };
    return this.#guard(client, async () => {
      const result = await work((text, values) => client.query<Row>({ text, values, ...manner }));
      if (this.#request === undefined) await client.query('ROLLBACK');
      else this.#request.progress = { place: (await lastRow(client, `ROLLBACK; ${PROGRESS}`))[1] ?? undefined };
      return result;
    });
  }

  async #guard<T>(client: pg.Client, work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (cause) {
      const error = unfitIn(cause) ?? hiddenRowsIn(cause, this.name) ?? postgresError(cause, this.name);
      const drop = (): Promise<void> => this.#link.client.drop();
      await (error instanceof Transient ? drop() : client.query('ROLLBACK').catch(drop));
      throw error;
    }
  }

  /**
   * Unlike a SELECT, COPY takes its snapshot before its locks, and to that snapshot a table that was rewritten
   * meanwhile is empty. So `probe` takes the locks first.
   */
  async *#copy(
    probe: string,
    start: (query: RunQuery, fields: pg.FieldDef[]) => Promise<unknown>,
  ): AsyncIterable<Buffer[]> {
    const client = await this.#beginCopy();
    const socket = client.connection.stream;
    const copied = new Mailbox<Buffer>(socket, 4 << 20);
    this.#link.copied = copied;
    const finished = this.#finish(client, async (query) => start(query, (await query(`${probe} LIMIT 0`)).fields)).then(
      () => copied.end(),
      (error) => copied.end(error),
    );
    try {
      yield* socket instanceof RecyclingSocket ? socket.lending(copied) : copied;
    } finally {
      if (!copied.ended) await this.#link.client.drop();
      await finished;
    }
  }

  get isCopying(): boolean {
    return this.#link.copied?.ended === false;
  }

  close(): Promise<void> {
    return this.#link.client.drop({ force: this.isCopying });
  }
}

/** Of several statements, which go in one round trip. */
async function lastRow(client: pg.Client, text: string): Promise<Row> {
  const results = await client.query<Row>({ text, rowMode: 'array', types: AS_TEXT });
  return [results].flat().at(-1)?.rows[0] ?? [];
}
