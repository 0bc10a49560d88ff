import { asDogearError } from '../../base/errors.ts';
import { distinct, type Environment, HOUR_MS, isDue, later, type Scope } from '../../base/scope.ts';
import { currentSplit } from '../../bookmarks/gate.ts';
import type { Head } from '../../bookmarks/head.ts';
import { hasWork } from '../../bookmarks/hints.ts';
import type { Pipeline } from '../../project/model.ts';
import { requiredParameters } from '../../project/parameters.ts';
import { triggerValues } from '../../project/schedule.ts';
import { getGate } from '../../state/heads.ts';
import { type HealthRecord, updateHealth } from '../../state/health.ts';
import { headKey } from '../../state/keys.ts';
import { findPipelineIds, registerPipeline } from '../../state/pipeline-ids.ts';
import { getRun, hasEnded, listOpenRuns } from '../../state/run-records.ts';
import { getJson } from '../../state/stored.ts';
import type { Batch } from '../batch.ts';
import { advanceChanges } from '../changes/change-queue.ts';
import { declaredValues } from '../definition.ts';
import { listPendingActions, performPendingActions } from '../delivery/pending-actions.ts';
import type { Services } from '../host.ts';
import { startOwedRuns } from '../triggers/followers.ts';
import { startAll, startTriggered } from '../triggers/triggers.ts';
import { tendIfDeferred } from '../turns.ts';
import { alertsIn, sendAlerts } from './alerts.ts';
import { cleanUpIfDue, cleanUpLeftovers } from './clean-up.ts';
import { endDeadRuns, tidyHeads } from './dead-runs.ts';
import { tendSlots } from './held-logs.ts';
import { listForDrops } from './hourly-listing.ts';

/** Does the work, and keeps its failure for the end of the sweep. */
type SweepAttempt = (what: string, work: () => Promise<unknown>) => Promise<unknown>;

/** Finishes whatever was left half done, so that nothing waits on a person. Safe to run at any time, and twice at once. */
export async function sweep(services: Services, environments: Environment[]): Promise<void> {
  const errors: unknown[] = [];
  const attempt: SweepAttempt = (what, work) =>
    work().catch((error: unknown) => {
      services.log('sweep failed', { what, code: asDogearError(error).code });
      errors.push(error);
    });
  await attempt('runs', () => endDeadRuns(services));
  await attempt('turns', () => tendDeferredRuns(services, attempt));
  await attempt('slots', () => tendSlots(services));
  // Start at a random pipeline, so that sweeps that run out of time don't always miss the same ones.
  const pipelines = Object.values(services.project.pipelines);
  const start = Number.parseInt(services.randomId().slice(-4), 36) % Math.max(pipelines.length, 1);
  for (const pipeline of [...pipelines.slice(start), ...pipelines.slice(0, start)]) {
    for (const environment of environments) {
      if (!services.outOfTime()) await attempt(pipeline.name, () => sweepPipeline(services, pipeline, environment));
    }
  }
  await attempt('leftovers', () => cleanUpLeftovers(services));
  if (errors.length > 0) throw errors[0];
}

async function tendDeferredRuns(services: Services, attempt: SweepAttempt): Promise<void> {
  if (!services.limits.defersStarts) return;
  for await (const { sort: id, value: scope } of listOpenRuns(services)) {
    if (services.outOfTime()) return;
    await attempt(`run ${id}`, () => tendIfDeferred(services, scope, id));
  }
}

async function sweepPipeline(services: Services, pipeline: Pipeline, environment: Environment): Promise<void> {
  const isTriggered = pipeline.triggers.some((trigger) => trigger.environment === environment);
  const { project } = services;
  const pipelineId = isTriggered
    ? await registerPipeline(services, project, pipeline, 'live', environment)
    : (await findPipelineIds(services, project, pipeline))(environment).id;
  if (pipelineId === undefined) return;
  const scope = { pipelineId, environment };
  const gate = await advanceChanges(services, scope);
  if (gate === undefined && !isTriggered) return;
  const heads = await tidyHeads(services, scope);
  const health = await updateHealth(services, scope, (known) => known);
  const now = services.clock.now();

  const overdue = (await listPendingActions(services, scope)).filter(
    ({ at }) => later(at, services.limits.leaseMs) < now,
  );
  for (const key of new Set(overdue.map(({ head }) => head))) {
    if (heads.find((head) => headKey(head) === key)?.claim === undefined)
      await performPendingActions(services, scope, key);
  }
  if (alertsIn(pipeline, scope).length > 0 || health.incidents.length > 0) await sendAlerts(services, pipeline, scope);
  await cleanUpIfDue(services, pipeline, scope, health);
  if (gate?.paused) return;
  // A listing starts runs for dropped files itself, which leaves only the unfinished batches to wake.
  const isListingDue = isDue(health.listedAt, HOUR_MS, now);
  await wakeHeads(
    services,
    pipeline,
    scope,
    isListingDue ? heads.filter(({ batch }) => batch !== undefined) : heads,
    health,
  );
  if (isListingDue) await listForDrops(services, pipeline, scope, heads, gate);
}

/**
 * Starts a run on each idle head that has an unfinished batch, or drops that nobody has looked at, and the
 * runs that `after` triggers still owe.
 */
export async function wakeHeads(
  services: Services,
  pipeline: Pipeline,
  scope: Scope,
  heads: Head[],
  health: HealthRecord,
): Promise<void> {
  const { environment } = scope;
  const gate = await getGate(services, scope);
  const drops = pipeline.triggers.filter((trigger) => trigger.kind === 'drop' && trigger.environment === environment);
  const starts: (() => Promise<string | undefined>)[] = [];
  for (const head of heads) {
    const isIdle = head.claim === undefined && (head.waiting?.leaseUntil ?? '') < services.clock.now();
    if (!isIdle || gate === undefined || head.split !== currentSplit(gate) || head.backfill !== undefined) continue;
    const hasDrops = drops.length > 0 && hasWork(head.hints);
    if ((head.batch === undefined && !hasDrops) || (await isBackingOff(services, scope, head, health))) continue;
    const all =
      head.batch === undefined
        ? drops.flatMap(triggerValues).map((listed) => ({ ...listed, ...head.values }))
        : [(await getJson<Batch>(services, head.batch.object)).run.parameters];
    for (const parameters of distinct(all.map((values) => declaredValues(pipeline, values)))) {
      if (!requiredParameters(pipeline).every((name) => Object.hasOwn(parameters, name))) continue;
      starts.push(() => startTriggered(services, { pipeline, environment, trigger: 'sweeper', parameters }, []));
    }
  }
  await startAll(starts);
  await startOwedRuns(services, pipeline, environment);
}

/** A head that keeps failing is retried at every sweep for an hour, and then only with the hourly listing. */
async function isBackingOff(services: Services, scope: Scope, head: Head, health: HealthRecord): Promise<boolean> {
  const first = health.failing[headKey(head)];
  const run = first === undefined ? undefined : await getRun(services, scope, first);
  const now = services.clock.now();
  return (
    run !== undefined && hasEnded(run) && isDue(run.endedAt, HOUR_MS, now) && !isDue(health.listedAt, HOUR_MS, now)
  );
}
