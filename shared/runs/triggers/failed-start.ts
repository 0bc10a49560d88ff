import { asDogearError } from '../../base/errors.ts';
import { timeAs } from '../../base/time-text.ts';
import { openGate } from '../../state/heads.ts';
import { registerPipeline } from '../../state/pipeline-ids.ts';
import { createRun } from '../../state/run-records.ts';
import { shapeOf } from '../definition.ts';
import { endRun } from '../end-run.ts';
import type { Services } from '../host.ts';
import { newLease } from '../lease.ts';
import { newRunId, type RunOrder } from './start-run.ts';

/** Records a failed run for a trigger that couldn't find its parameter values, so that status and alerts show it. */
export async function recordFailedStart(services: Services, order: RunOrder, error: unknown): Promise<void> {
  const { pipeline, environment, trigger, id = newRunId(services) } = order;
  const scope = {
    pipelineId: await registerPipeline(services, services.project, pipeline, 'live', environment),
    environment,
  };
  if ((await openGate(services, scope, shapeOf(pipeline))).paused) return;
  const startedAt = services.clock.now();
  await createRun(services, {
    ...scope,
    id,
    pipeline: pipeline.name,
    trigger,
    startedAt,
    leaseUntil: newLease(services),
    date: timeAs(startedAt, 'day', pipeline.timezone),
    mode: 'live',
    parameters: {},
    status: 'waiting',
    waits: false,
    steps: [],
    messages: [],
  });
  await endRun(services, scope, id, { status: 'failed', messages: asDogearError(error).messages });
}
