import { randomUUID } from 'node:crypto';
import { availableParallelism, totalmem } from 'node:os';
import { join, resolve, sep } from 'node:path';
import type { DuckDBConnection, DuckDBInstance } from '@duckdb/node-api';
import { reasonOf } from '../base/errors.ts';
import { quoteText } from './duckdb-sql.ts';

export interface DuckColumn {
  name: string;
  /** As DuckDB spells it. */
  type: string;
}

/**
 * Statements take turns, and each uses one core: two that run side by side take a quarter less CPU than DuckDB spends
 * on sharing each between two threads. Its errors are DuckDB's own, and may quote rows.
 */
export interface DuckDb {
  /** Gives the number of rows that the statement wrote. */
  run(sql: string): Promise<number>;
  /** As `run`, but starts at once, beside whatever else is running. */
  runBeside(sql: string): Promise<number>;
  /** As `runBeside`, for a statement that answers with rows. Gives the first, by column. */
  reportBeside(sql: string): Promise<Record<string, unknown>>;
  /** A query's rows, with every value as DuckDB spells it. */
  all(sql: string): Promise<(string | null)[][]>;
  describe(sql: string): Promise<DuckColumn[]>;
  /** Adds a function from text to text, which is given no NULL. It is slow, so keep it for what SQL can't do. */
  define(name: string, work: (text: string) => string | null): Promise<void>;
  /** Interrupts whatever is running. */
  close(): Promise<void>;
}

/** How many cores DuckDB may keep busy. More would need more memory. */
export const CORES = Math.min(availableParallelism(), 2);

/** Past this DuckDB spills to the scratch folder. It leaves room for Node and a reader within 512 MB. */
const USUAL_MEBIBYTES = 256;
const MOST_MEBIBYTES = 2048;

/**
 * An in-memory DuckDB in UTC that can reach no extension, no network and no file outside `scratch`. `mostBytes` says
 * how far its memory may grow for the statement in hand.
 */
export async function openDuckDb(scratch: string, mostBytes = (): number => Number.POSITIVE_INFINITY): Promise<DuckDb> {
  const { instance, connection } = await confinedInstance(resolve(scratch));
  const besides = new Map<DuckDBConnection, Promise<unknown>>();
  const connecting = new Set<Promise<DuckDBConnection>>();
  const spares: DuckDBConnection[] = [];
  const roomier = roomierLimits();
  let last: Promise<unknown> = Promise.resolve();
  let [closed, cramped] = [false, false];

  /** Very long rows can't be spilled. A failed statement has no effect, so it is tried again with more room. */
  async function withEnoughRoom<T>(work: () => Promise<T>): Promise<T> {
    if (closed) throw new Error('DuckDB is closed');
    try {
      return await work();
    } catch (error) {
      const [limit] = roomier;
      if (!isOutOfMemory(error) || limit === undefined || limit * 2 ** 20 > mostBytes()) throw error;
      roomier.shift();
      await connection.run(`SET threads = 1; SET memory_limit = '${limit}MiB'`);
      return withEnoughRoom(work);
    }
  }
  function inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = last.then(() => withEnoughRoom(work));
    last = result.catch(() => undefined);
    return result;
  }
  const run = (sql: string): Promise<number> => inTurn(async () => (await connection.run(sql)).rowsChanged);
  const rowsOf = (sql: string): Promise<(string | null)[][]> =>
    inTurn(async () => (await connection.runAndReadAll(sql)).getRows() as (string | null)[][]);

  function connect(): Promise<DuckDBConnection> {
    const opening = instance.connect();
    connecting.add(opening);
    return opening.finally(() => connecting.delete(opening));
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
    runBeside: (sql) => beside(async (on) => (await on.run(sql)).rowsChanged),
    reportBeside: (sql) => beside(async (on) => (await on.runAndReadAll(sql)).getRowObjectsJS()[0] ?? {}),
    all: (sql) => rowsOf(`SELECT COLUMNS(*)::VARCHAR FROM (${sql}\n)`),
    describe: async (sql) =>
      (await rowsOf(`DESCRIBE ${sql}`)).map(([name, type]) => ({ name: name ?? '', type: type ?? '' })),
    async define(name, work) {
      const { DuckDBScalarFunction, VARCHAR } = await import('@duckdb/node-api');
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

async function confinedInstance(folder: string): Promise<{ instance: DuckDBInstance; connection: DuckDBConnection }> {
  const duckDb = await import('@duckdb/node-api');
  const instance = await duckDb.DuckDBInstance.create(':memory:', {
    autoinstall_known_extensions: 'false',
    autoload_known_extensions: 'false',
    allow_community_extensions: 'false',
    enable_external_file_cache: 'false',
    memory_limit: `${USUAL_MEBIBYTES}MiB`,
    threads: '1',
    // Its files are all local, and handing each read and write to another thread costs more than it saves.
    async_threads: '0',
    // Otherwise each of Node's worker threads keeps all that its last statement freed.
    allocator_bulk_deallocation_flush_threshold: '8MB',
  });
  const connection = await instance.connect();
  const spill = join(folder, `.duckdb-${randomUUID()}`);
  await connection.run(`
    SET GLOBAL TimeZone = 'UTC';
    SET GLOBAL Calendar = 'gregorian';
    -- It would hand a cast to text on to the CSV reader, which then gives cells as written and not as typed.
    SET GLOBAL disabled_optimizers = 'type_pushdown';
    SET GLOBAL temp_directory = ${quoteText(spill)};
    SET GLOBAL allowed_directories = [${quoteText(folder + sep)}];
    SET GLOBAL allowed_configs = ['memory_limit', 'threads'];
    SET GLOBAL enable_external_access = false;
    SET GLOBAL lock_configuration = true`);
  return { instance, connection };
}

function isOutOfMemory(error: unknown): boolean {
  return reasonOf(error).startsWith('Out of Memory');
}

function roomierLimits(): number[] {
  const most = Math.min(MOST_MEBIBYTES, (totalmem() / 2 ** 20) * 0.7);
  return [2, 4, 8].map((times) => times * USUAL_MEBIBYTES).filter((limit) => limit <= most);
}
