import { setImmediate } from 'node:timers/promises';
import { DuckDBConnection, DuckDBInstance, DuckDBPreparedStatement, DuckDBResult } from '@duckdb/node-api';

// An Iceberg output works on real files with a real DuckDB. Virtual time stands still while that goes on.

let queries = 0;

function count(owner, method) {
  const real = owner[method];
  owner[method] = function (...request) {
    queries++;
    return real.apply(this, request).finally(() => queries--);
  };
}

count(DuckDBInstance, 'create');
count(DuckDBInstance.prototype, 'connect');
count(DuckDBConnection.prototype, 'run');
count(DuckDBConnection.prototype, 'runAndReadAll');
count(DuckDBConnection.prototype, 'prepare');
count(DuckDBPreparedStatement.prototype, 'run');
count(DuckDBResult.prototype, 'getRowObjectsJS');

const isBusy = () => queries > 0 || process.getActiveResourcesInfo().some((kind) => /^(FSReq|CloseReq)/.test(kind));

export async function realWorkDone() {
  for (let quietTurns = 0; quietTurns < 2; quietTurns = isBusy() ? 0 : quietTurns + 1) await setImmediate();
}
