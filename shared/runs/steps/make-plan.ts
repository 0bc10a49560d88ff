import { memoize } from 'es-toolkit';
import { atNode } from '../../base/errors.ts';
import { info, type Message } from '../../base/messages.ts';
import { pick } from '../../base/scope.ts';
import { type Gate, matchInputs } from '../../bookmarks/gate.ts';
import { type Head, stampOf } from '../../bookmarks/head.ts';
import { mustList } from '../../bookmarks/hints.ts';
import type { Found } from '../../bookmarks/inheritance.ts';
import type { Position } from '../../bookmarks/position.ts';
import type { InputGroup, InputPlan, PlanRequest } from '../../inputs/input.ts';
import { inputKind, requireSameKind } from '../../inputs/kinds.ts';
import { type Input, isBookmarked, type Pipeline } from '../../project/model.ts';
import type { RunFacts } from '../../state/run-records.ts';
import { getSession } from '../../state/sessions.ts';
import type { Plan, Standing } from '../batch.ts';
import { historyWarnings } from '../checks/output-history.ts';
import { decided } from '../checks/rename-checks.ts';
import { checkSharedValues } from '../checks/shared-parameters.ts';
import { inputContext } from '../contexts.ts';
import { shapeOf } from '../definition.ts';
import { cutToFit } from '../delivery/batch-size.ts';
import type { Services } from '../host.ts';
import { isReadByJob, requestForJob } from '../jobs/job.ts';
import { sharesHeadAcrossPaths } from '../triggers/discovery.ts';
import { coveringSession } from '../triggers/session-spans.ts';
import { doesSession } from '../triggers/start-run.ts';

/** The stored state that a Live run plans from. */
export interface Memory {
  gate: Gate;
  head: Head;
  find(inputId: string): Found;
}

const NOTHING: InputPlan = { work: undefined, shares: [], more: false, messages: [] };

/** Works out what a run will read. A forecast writes nothing, and a Test run has no memory. */
export async function makePlan(
  services: Services,
  pipeline: Pipeline,
  run: RunFacts,
  memory?: Memory,
  isForecast = false,
): Promise<{ plan: Plan; messages: Message[] }> {
  const { session, messages } = await sessionWork(services, pipeline, run);
  const chosen = Object.values(pipeline.inputs).filter((input) =>
    run.job === undefined ? isRead(input, run, session) : isReadByJob(run.job, pipeline, input),
  );
  const standingFor = memoize((input: Input) => memory && standingOf(services, pipeline, run, input, memory));
  const standings = chosen.map(standingFor);
  const plan: Plan = {
    id: `${run.id}-${services.randomId().slice(-5)}`,
    at: services.clock.now(),
    values: pick(run.parameters, pipeline.splitBy),
    turn: memory?.head.turn ?? 0,
    inputs: {},
    shares: [],
    session,
    leavesDays: run.job && true,
  };
  const hinted = memory !== undefined && run.trigger === 'drop' && hintsSuffice(pipeline, memory);
  if (
    memory !== undefined &&
    run.backfill === undefined &&
    run.job === undefined &&
    pipeline.triggers.some(({ kind }) => kind === 'drop')
  ) {
    const listed = hinted ? undefined : { at: plan.at, changes: memory.gate.changes };
    plan.hints = { count: memory.head.hints.count, listed, listAgain: false };
  }
  const asked = chosen.map((input, index) => {
    const standing = standings[index];
    const firstDay = memory?.head.firstDay;
    const request: PlanRequest = {
      before: standing?.bookmark?.position ?? undefined,
      missedDays: firstDay === undefined || firstDay > run.date ? undefined : { from: firstDay, to: run.date },
      hinted: hinted ? hintsFor(pipeline, input, memory.head) : undefined,
      dropped: memory?.head.hints.paths.map(({ path }) => path),
      range: run.backfill?.range,
      ...(run.job && requestForJob(run, run.job, standing?.bookmark?.position ?? undefined)),
    };
    const whole = inputContext(services, pipeline, run, input);
    const context = run.job === undefined ? cutToFit(whole, memory?.head) : whole;
    messages.push(...checkSharedValues(context, request.before));
    requireSameKind(context, request.before);
    return { context, request, standing };
  });
  const positionOf = (input: Input): Position | undefined => standingFor(input)?.bookmark?.position ?? undefined;
  const plans = run.job?.kind === 'undo' ? undefined : await planInputs(pipeline, asked, positionOf, isForecast);
  for (const {
    context: { input },
    standing,
  } of asked) {
    const planned = plans?.get(input.name) ?? NOTHING;
    plan.inputs[input.name] = { ...planned, standing };
    plan.shares.push(...planned.shares.map((_, share) => ({ input: input.name, share })));
    messages.push(...planned.messages.map((message) => ({ node: input.name, ...message })));
    if (run.job === undefined)
      messages.push(...(await historyWarnings(services, run, pipeline, input.name, standing?.bookmark)));
  }
  return { plan, messages };
}

/** By input name. */
async function planInputs(
  pipeline: Pipeline,
  all: InputGroup['asked'],
  positionOf: (input: Input) => Position | undefined,
  isForecast: boolean,
): Promise<Map<string, InputPlan>> {
  const plans = new Map<string, InputPlan>();
  for (const { context, request } of all) {
    const { name, kind, connection } = context.input;
    const { plan, planTogether } = inputKind(context.input);
    if (planTogether === undefined) plans.set(name, await atNode(name, () => plan(context, request)));
    if (planTogether === undefined || plans.has(name)) continue;
    const isAlike = (input: Input): boolean => input.kind === kind && input.connection === connection;
    const asked = all.filter((one) => isAlike(one.context.input));
    const positions = Object.values(pipeline.inputs)
      .filter(isAlike)
      .flatMap((input) => positionOf(input) ?? [])
      .filter((position) => position.kind === kind);
    const planned = await atNode(name, () => planTogether({ asked, positions, isForecast }));
    for (const [index, one] of asked.entries()) plans.set(one.context.input.name, planned[index] as InputPlan);
  }
  return plans;
}

async function sessionWork(
  services: Services,
  pipeline: Pipeline,
  run: RunFacts,
): Promise<{ session?: Plan['session']; messages: Message[] }> {
  if (run.session === undefined || !doesSession(run)) return { messages: [] };
  const { time, again } = run.session;
  const known = await getSession(services, run, time, run.parameters);
  const covering = known?.batch === undefined ? await coveringSession(services, pipeline, run, run.session) : undefined;
  if (covering !== undefined) {
    const text = `The session ${time} lies within the session ${covering.time}, which was loaded on an earlier schedule`;
    return { messages: [info('SESSION_DONE', text)] };
  }
  if (known?.status !== 'succeeded' || again) return { session: { replaces: known?.batch?.object }, messages: [] };
  const hint = `To run it again, and replace its files, pass --session ${time}.`;
  return {
    messages: [info('SESSION_DONE', `The session ${time} has already succeeded, in run ${known.run}`, { hint })],
  };
}

/** An input with no bookmark is read once for each start or session, and a backfill leaves other bookmarks alone. */
function isRead(input: Input, run: RunFacts, session: Plan['session']): boolean {
  if (run.backfill?.range !== undefined) return input.name === run.backfill.range.input;
  if (isBookmarked(input)) return run.backfill === undefined;
  return run.trigger !== 'chain' && (run.mode === 'test' || run.session === undefined || session !== undefined);
}

function standingOf(
  services: Services,
  pipeline: Pipeline,
  run: RunFacts,
  input: Input,
  memory: Memory,
): Standing | undefined {
  const { gate, head } = memory;
  const { remembers, subject } = inputContext(services, pipeline, run, input);
  if (!remembers) return undefined;
  const match = matchInputs(gate, shapeOf(pipeline));
  const id = match.ids[input.name] as string;
  const { stamp: _, ...own } = head.slots[id] ?? { stamp: 0, generation: 0, position: null };
  const bookmark = head.backfill === undefined ? decided(memory.find(id), subject, input.kind) : own;
  return { id, stamp: stampOf(head, id), generation: match.inputs[id]?.generation ?? 0, bookmark };
}

/** A hint from after a rename names an input that a run from before it can't place, and would clear unread. */
function hintsSuffice(pipeline: Pipeline, { head, gate }: Memory): boolean {
  const names = Object.values(pipeline.inputs).flatMap((input) => [input.name, ...input.formerly]);
  return !mustList(head.hints, gate.changes) && head.hints.paths.every((hint) => names.includes(hint.input));
}

/** Only an input that drops trigger can do without a listing. */
function hintsFor(pipeline: Pipeline, input: Input, head: Head): string[] | undefined {
  if (!pipeline.triggers.some((trigger) => trigger.kind === 'drop' && trigger.input === input.name)) return undefined;
  // A run with other values may have cleared the hints that were meant for this one.
  if (sharesHeadAcrossPaths(pipeline, input)) return undefined;
  const names = [input.name, ...input.formerly];
  return head.hints.paths.filter((hint) => names.includes(hint.input)).map(({ path }) => path);
}
