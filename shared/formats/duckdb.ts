import { availableParallelism, totalmem } from 'node:os';
import { resolve } from 'node:path';
import type { DuckDBConnection, DuckDBMaterializedResult, DuckDBPreparedStatement } from '@duckdb/node-api';
import { reasonOf } from '../base/errors.ts';
import { confinedInstance, loadDuckDb, USUAL_MEBIBYTES } from './duckdb-instance.ts';

export interface DuckColumn {
  name: string;
  /** As DuckDB spells it. */
  type: string;
}

export type StatementValues = Record<string, string | number>;

/**
 * Statements take turns, and as a rule each uses one core: two that run side by side take a quarter less CPU than
 * DuckDB spends on sharing each between two threads. Its errors are DuckDB's own, and may quote rows.
 */
export interface DuckDb {
  /**
   * Gives the number of rows that the statement wrote. Where `values` stand for its `$name`s, the same statement with
   * other values isn't parsed again.
   */
  run(sql: string, values?: StatementValues): Promise<number>;
  /** As `run`, but starts at once, beside whatever else is running. */
  runBeside(sql: string, values?: StatementValues): Promise<number>;
  /** As `runBeside`, for a statement that answers with rows. Gives the first, by column. */
  reportBeside(sql: string, values?: StatementValues): Promise<Record<string, unknown>>;
  /** A query's rows, with every value as DuckDB spells it. */
  all(sql: string): Promise<(string | null)[][]>;
  describe(sql: string): Promise<DuckColumn[]>;
  /** Gives each statement of `work` this many cores. If it fails, they stay so. */
  withCores<T>(cores: number, work: () => Promise<T>): Promise<T>;
  /** Adds a function from text to text, which is given no NULL. It is slow, so keep it for what SQL can't do. */
  define(name: string, work: (text: string) => string | null): Promise<void>;
  /** Interrupts whatever is running. */
  close(): Promise<void>;
}

/** How many cores DuckDB may keep busy. More would need more memory. */
export const CORES = Math.min(availableParallelism(), 2);

const MOST_MEBIBYTES = 2048;

interface DuckOptions {
  /** How many each statement may use. */
  cores?: number;
  /** How far its memory may grow for the statement in hand. */
  mostBytes?(): number;
}

/** An in-memory DuckDB in UTC that can reach no extension, no network and no file outside `scratch`. */
export async function openDuckDb(scratch: string, { cores = 1, mostBytes }: DuckOptions = {}): Promise<DuckDb> {
  const { instance, connection } = await confinedInstance(resolve(scratch), cores);
  const besides = new Map<DuckDBConnection, Promise<unknown>>();
  const connecting = new Set<Promise<DuckDBConnection>>();
  const spares: DuckDBConnection[] = [];
  const prepared = new Map<DuckDBConnection, { sql: string; statement: DuckDBPreparedStatement }>();
  const roomier = roomierLimits();
  let last: Promise<unknown> = Promise.resolve();
  let [closed, cramped, threads] = [false, false, cores];

  /** Very long rows can't be spilled. A failed statement has no effect, so it is tried again with more room. */
  async function withEnoughRoom<T>(work: () => Promise<T>): Promise<T> {
    if (closed) throw new Error('DuckDB is closed');
    try {
      return await work();
    } catch (error) {
      const [limit] = roomier;
      if (!isOutOfMemory(error) || limit === undefined || limit * 2 ** 20 > (mostBytes?.() ?? Infinity)) throw error;
      roomier.shift();
      threads = 1;
      await connection.run(`SET threads = 1; SET memory_limit = '${limit}MiB'`);
      return withEnoughRoom(work);
    }
  }
  function inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = last.then(() => withEnoughRoom(work));
    last = result.catch(() => undefined);
    return result;
  }
  const run = (sql: string, values?: StatementValues): Promise<number> =>
    inTurn(async () => (await execute(connection, sql, values)).rowsChanged);
  const rowsOf = (sql: string): Promise<(string | null)[][]> =>
    inTurn(async () => (await connection.runAndReadAll(sql)).getRows() as (string | null)[][]);

  async function useThreads(count: number): Promise<void> {
    if (count !== threads) await run(`SET threads = ${count}`);
    threads = count;
  }

  function connect(): Promise<DuckDBConnection> {
    const opening = instance.connect();
    connecting.add(opening);
    return opening.finally(() => connecting.delete(opening));
  }

  async function execute(
    on: DuckDBConnection,
    sql: string,
    values?: StatementValues,
  ): Promise<DuckDBMaterializedResult> {
    if (values === undefined) return on.run(sql);
    let last = prepared.get(on);
    if (last?.sql !== sql) {
      prepared.delete(on);
      last?.statement.destroySync();
      last = { sql, statement: await on.prepare(sql) };
      prepared.set(on, last);
    }
    last.statement.bind(values);
    return last.statement.run();
  }

  /** Once two statements have been too many for the memory, all take turns. */
  async function beside<T>(work: (on: DuckDBConnection) => Promise<T>): Promise<T> {
    if (closed || cramped) return Promise.allSettled(besides.values()).then(() => inTurn(() => work(connection)));
    const own = spares.pop() ?? (await connect());
    try {
      if (closed) throw new Error('DuckDB is closed');
      const running = work(own);
      besides.set(own, running);
      return await running;
    } catch (error) {
      if (!isOutOfMemory(error)) throw error;
      cramped = true;
    } finally {
      besides.delete(own);
      if (closed) own.closeSync();
      else spares.push(own);
    }
    return beside(work);
  }

  return {
    run,
    runBeside: (sql, values) => beside(async (on) => (await execute(on, sql, values)).rowsChanged),
    reportBeside: (sql, values) =>
      beside(async (on) => (await (await execute(on, sql, values)).getRowObjectsJS())[0] ?? {}),
    all: (sql) => rowsOf(`SELECT COLUMNS(*)::VARCHAR FROM (${sql}\n)`),
    describe: async (sql) =>
      (await rowsOf(`DESCRIBE ${sql}`)).map(([name, type]) => ({ name: name ?? '', type: type ?? '' })),
    async withCores(count, work) {
      const before = threads;
      await useThreads(count);
      const result = await work();
      await useThreads(before);
      return result;
    },
    async define(name, work) {
      const { DuckDBScalarFunction, VARCHAR } = await loadDuckDb();
      const definition = DuckDBScalarFunction.create({
        name,
        parameterTypes: [VARCHAR],
        returnType: VARCHAR,
        mainFunction(_, given, results) {
          const texts = given.getColumnVector(0);
          for (let row = 0; row < given.rowCount; row++) {
            const text = texts.getItem(row) as string | null;
            results.setItem(row, text === null ? null : work(text));
          }
          results.flush();
        },
      });
      connection.registerScalarFunction(definition);
    },
    async close() {
      if (closed) return;
      closed = true;
      // A statement that hasn't quite begun takes no notice, so it is told again.
      const interrupting = setInterval(() => {
        for (const each of [connection, ...besides.keys()]) each.interrupt();
      }, 10);
      // Closing the instance while another thread connects to it would crash the process.
      await Promise.allSettled([last, ...besides.values(), ...connecting]);
      clearInterval(interrupting);
      for (const each of [connection, ...spares]) each.closeSync();
      instance.closeSync();
    },
  };
}

function isOutOfMemory(error: unknown): boolean {
  return reasonOf(error).startsWith('Out of Memory');
}

function roomierLimits(): number[] {
  const most = Math.min(MOST_MEBIBYTES, (totalmem() / 2 ** 20) * 0.7);
  return [2, 4, 8].map((times) => times * USUAL_MEBIBYTES).filter((limit) => limit <= most);
}
