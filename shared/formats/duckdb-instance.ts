import { randomUUID } from 'node:crypto';
import { join, sep } from 'node:path';
import type { DuckDBConnection, DuckDBInstance } from '@duckdb/node-api';
import { once } from 'es-toolkit';
import { quoteText } from './duckdb-sql.ts';

/** Past this DuckDB spills to the scratch folder. It leaves room for Node and a reader within 512 MB. */
export const USUAL_MEBIBYTES = 256;

/**
 * Statements run on whichever of Node's worker threads is free. With one arena, what one has freed serves the next.
 * DuckDB's allocator reads the variable as it is loaded, and programs that are started later mustn't inherit it.
 */
export const loadDuckDb = once(async (): Promise<typeof import('@duckdb/node-api')> => {
  if (process.env.DUCKDB_JE_MALLOC_CONF !== undefined) return import('@duckdb/node-api');
  process.env.DUCKDB_JE_MALLOC_CONF = 'narenas:1';
  return import('@duckdb/node-api').finally(() => delete process.env.DUCKDB_JE_MALLOC_CONF);
});

/** An in-memory DuckDB in UTC that can reach no extension, no network and no file outside `folder`. */
export async function confinedInstance(
  folder: string,
  threads: number,
): Promise<{ instance: DuckDBInstance; connection: DuckDBConnection }> {
  const duckDb = await loadDuckDb();
  const instance = await duckDb.DuckDBInstance.create(':memory:', {
    autoinstall_known_extensions: 'false',
    autoload_known_extensions: 'false',
    allow_community_extensions: 'false',
    enable_external_file_cache: 'false',
    memory_limit: `${USUAL_MEBIBYTES}MiB`,
    threads: String(threads),
    // Its files are all local, and handing each read and write to another thread costs more than it saves.
    async_threads: '0',
    // Memory is kept for the next row group, but that of a whole table goes back to the system.
    allocator_bulk_deallocation_flush_threshold: '64MB',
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
