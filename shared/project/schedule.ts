import { Cron } from 'croner';
import { DAY_MS, type Environment, type Instant, type Values } from '../base/scope.ts';
import { offsetAt } from '../base/zone-offset.ts';
import type { Pipeline, Trigger } from './model.ts';

// Ticks follow EventBridge Scheduler when the clocks change: a time that is skipped has no tick, and a time that
// comes twice ticks only the first time.

type Scheduled = Pick<Pipeline, 'triggers' | 'timezone'>;
type Schedule = Extract<Trigger, { kind: 'schedule' }>;

const MINUTE = 60_000;

/** The longest gap between two ticks: a 29 February across a century. */
const LONGEST_GAP = 9 * 366 * DAY_MS;

const parsed = new Map<string, Cron>();

/** The next time on a wall clock, written as if it were UTC. Throws if `cron` is malformed. */
export function nextWallTime(cron: string, after: number): number | undefined {
  const job = parsed.get(cron) ?? new Cron(cron, { utcOffset: 0, mode: '5-part' });
  parsed.set(cron, job);
  return job.nextRun(new Date(after))?.getTime();
}

function nextOf(cron: string, timeZone: string, after: number): number {
  let wall = nextWallTime(cron, after + offsetAt(timeZone, after));
  for (; wall !== undefined && wall < after + LONGEST_GAP; wall = nextWallTime(cron, wall)) {
    const time = firstTimeShowing(wall, timeZone);
    if (time !== undefined && time > after) return time;
  }
  return Number.POSITIVE_INFINITY;
}

function firstTimeShowing(wall: number, timeZone: string): number | undefined {
  const candidates = [wall - DAY_MS, wall + DAY_MS].map((near) => wall - offsetAt(timeZone, near));
  return candidates.find((time) => time + offsetAt(timeZone, time) === wall);
}

/** The environment's schedules, or all of them if it has none. */
export function schedulesIn(pipeline: Scheduled, environment: Environment): Schedule[] {
  const all = pipeline.triggers.filter((trigger) => trigger.kind === 'schedule');
  const own = all.filter((trigger) => trigger.environment === environment);
  return own.length > 0 ? own : all;
}

/**
 * Only the schedules that run these values, or all if none does. Were another value's tick taken for the one before,
 * a session would skip a span.
 */
export function scheduledFor(pipeline: Pipeline, environment: Environment, values: Values): Scheduled {
  const all = schedulesIn(pipeline, environment);
  const names = all.flatMap(({ parameters }) => Object.keys(parameters));
  const runs = ({ parameters }: Schedule, name: string): boolean => {
    const listed = parameters[name] ?? [pipeline.parameters[name]?.default];
    return listed === 'discover' || listed.some((value) => value === values[name]);
  };
  const own = all.filter((schedule) => names.every((name) => runs(schedule, name)));
  return { timezone: pipeline.timezone, triggers: own.length > 0 ? own : all };
}

/** Infinity if there is no tick. */
function next(pipeline: Scheduled, environment: Environment, after: number): number {
  return Math.min(...schedulesIn(pipeline, environment).map(({ cron }) => nextOf(cron, pipeline.timezone, after)));
}

function instant(time: number): Instant {
  return new Date(time).toISOString();
}

/** The first tick strictly after `after`. */
export function nextTick(pipeline: Scheduled, environment: Environment, after: Instant): Instant | undefined {
  const time = next(pipeline, environment, Date.parse(after));
  return Number.isFinite(time) ? instant(time) : undefined;
}

/** Oldest first, from `from` up to but not including `to`. */
export function* ticksBetween(
  pipeline: Scheduled,
  environment: Environment,
  from: Instant,
  to: Instant,
): Generator<Instant> {
  const end = Date.parse(to);
  for (let time = next(pipeline, environment, Date.parse(from) - 1); time < end; ) {
    yield instant(time);
    time = next(pipeline, environment, time);
  }
}

/** The last tick strictly before `before`. */
export function previousTick(pipeline: Scheduled, environment: Environment, before: Instant): Instant | undefined {
  for (let span = MINUTE; span < 2 * LONGEST_GAP; span *= 2) {
    const ticks = [...ticksBetween(pipeline, environment, instant(Date.parse(before) - span), before)];
    if (ticks.length > 0) return ticks.at(-1);
  }
  return undefined;
}

export function isTick(pipeline: Scheduled, environment: Environment, time: Instant): boolean {
  return next(pipeline, environment, Date.parse(time) - 1) === Date.parse(time);
}

/** Every combination of the trigger's listed values. Parameters that are `discover` are left out. */
export function triggerValues(trigger: Pick<Trigger, 'parameters'>): Values[] {
  let combinations: Values[] = [{}];
  for (const [name, values] of Object.entries(trigger.parameters)) {
    if (values === 'discover') continue;
    combinations = combinations.flatMap((others) => values.map((value) => ({ ...others, [name]: value })));
  }
  return combinations;
}
