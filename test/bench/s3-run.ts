// One run of the project in this folder, with Dogear's own objects in S3. Prints the run, and when DuckDB was at work.
import { DuckDBPreparedStatement } from '@duckdb/node-api';
import { openLocalHost } from '../../cli/local-host.ts';
import { loadProject } from '../../shared/project/load-project.ts';
import { s3Objects } from '../../shared/state/stores/s3-objects.ts';
import { now } from './recording-proxy.ts';

const converting = [];
const { run } = DuckDBPreparedStatement.prototype;
DuckDBPreparedStatement.prototype.run = function (...args) {
  const start = now();
  return run.apply(this, args).finally(() => converting.push({ start, end: now() }));
};

const host = await openLocalHost((await loadProject('dogear.yaml')).project);
host.services.objects = s3Objects('state');
const start = now();
const { id } = await host.operations.startRun({ pipeline: 'orders', environment: 'staging' });
await host.finished(id);
const seconds = (now() - start) / 1000;
console.log(JSON.stringify({ result: await host.operations.getRun({ id }), converting, seconds }));
await host.close();
