import { Refused } from '../../base/errors.ts';
import type { Instant } from '../../base/scope.ts';
import { nextTick, scheduledFor } from '../../project/schedule.ts';
import { type BackfillRecord, updateBackfill } from '../../state/backfills.ts';
import { type RunRecord, totalOf } from '../../state/run-records.ts';
import { pipelineNamed } from '../definition.ts';
import type { Services } from '../host.ts';
import { newRunId, startRun } from './start-run.ts';

/** Starts a backfill's current run. Safe to repeat. */
export function launchBackfillRun(services: Services, backfill: BackfillRecord): Promise<void> {
  const { id, run, input, from, to, environment, parameters, session, startedBy } = backfill;
  return failIfRefused(services, id, run, async () => {
    const order = {
      id: run,
      pipeline: pipelineNamed(services.project, backfill.pipeline),
      environment,
      parameters,
      trigger: 'backfill' as const,
      session: session === undefined ? undefined : { time: session },
      backfill: { id, range: input === undefined ? undefined : { input, from, to } },
    };
    await startRun(services, order, { startedBy });
  });
}

/** Moves a backfill on after one of its runs has ended. */
export function continueBackfill(services: Services, run: RunRecord): Promise<void> {
  const id = run.backfill?.id ?? '';
  return failIfRefused(services, id, run.id, async () => {
    const backfill = await updateBackfill(services, id, (now) =>
      now?.run === run.id && now.counted !== run.id ? withRunCounted(services, now, run) : undefined,
    );
    if (backfill?.status === 'running' && backfill.run !== run.id) await launchBackfillRun(services, backfill);
  });
}

/** Fails the backfill if `work` is refused, as after an edit to the project: trying again would never help. */
async function failIfRefused(services: Services, id: string, run: string, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    await updateBackfill(services, id, (now) =>
      now?.run === run && now.status === 'running'
        ? { ...now, status: 'failed', refused: true, messages: error.messages }
        : undefined,
    );
  }
}

function withRunCounted(services: Services, backfill: BackfillRecord, run: RunRecord): BackfillRecord {
  const counted = { ...backfill, counted: run.id, rows: backfill.rows + totalOf(run, 'rows'), messages: run.messages };
  if (run.status !== 'succeeded')
    return { ...counted, status: run.status === 'cancelled' ? 'stopped' : 'failed', refused: run.refused };
  const session = backfill.session && nextSession(services, backfill, backfill.session);
  const more = backfill.input === undefined ? session !== undefined : run.result?.more === true;
  const done = backfill.done + 1;
  return more ? { ...counted, done, session, run: newRunId(services) } : { ...counted, done, status: 'succeeded' };
}

/** The backfill's first session strictly after `last`, on the schedule as it is now. */
export function nextSession(services: Services, backfill: BackfillRecord, last: Instant): Instant | undefined {
  const { environment, parameters } = backfill;
  const schedules = scheduledFor(pipelineNamed(services.project, backfill.pipeline), environment, parameters);
  const tick = nextTick(schedules, environment, last);
  return tick !== undefined && tick < backfill.to && tick <= services.clock.now() ? tick : undefined;
}
