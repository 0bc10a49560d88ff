import { Logger } from '@aws-lambda-powertools/logger';
import { Metrics } from '@aws-lambda-powertools/metrics';
import type { Log } from '../shared/base/surroundings.ts';
import type { EndedRun } from '../shared/runs/host.ts';
import type { RunMetric } from './deployment.ts';
import { required } from './settings.ts';

/** The stack is the only dimension, because CloudWatch bills for each distinct one. */
export function emitMetrics(values: Partial<Record<RunMetric, number>>): void {
  const metrics = new Metrics({ namespace: 'Dogear', serviceName: required('DOGEAR_NAME') });
  for (const [name, value] of Object.entries(values)) {
    metrics.addMetric(name, name === 'RunMilliseconds' ? 'Milliseconds' : 'Count', value);
  }
  metrics.publishStoredMetrics();
}

export function measureRun({ status, rows, files, milliseconds }: EndedRun): void {
  emitMetrics({
    RunsSucceeded: Number(status === 'succeeded'),
    RunsFailed: Number(status === 'failed'),
    Rows: rows,
    Files: files,
    RunMilliseconds: milliseconds,
  });
}

/** Writes a line of JSON for each event, with `keys` on every line. */
export function createLog(keys: Record<string, string>): Log {
  const logger = new Logger({ serviceName: required('DOGEAR_NAME'), persistentKeys: keys });
  return (event, fields = {}) => logger.info(event, fields);
}
