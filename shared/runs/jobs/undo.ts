import { isDeepStrictEqual } from 'node:util';
import { uniq } from 'es-toolkit';
import { asDogearError, atNode, Refused } from '../../base/errors.ts';
import { own } from '../../base/maps.ts';
import { asFlags, pick, type Values } from '../../base/scope.ts';
import { type Gate, matchInputs } from '../../bookmarks/gate.ts';
import { refreshCommand, repairCommand } from '../../bookmarks/refusals.ts';
import { inputKind } from '../../inputs/kinds.ts';
import { locateOutput, outputKind } from '../../outputs/kinds.ts';
import { type Amendment, CannotUndo, isReplaced, type PastDelivery } from '../../outputs/output.ts';
import type { Output, Pipeline } from '../../project/model.ts';
import type { BatchContext } from '../../staging/staged.ts';
import { getGate } from '../../state/heads.ts';
import { type CommittedBatch, hasEnded, listRuns, type RunRecord, resultsOf } from '../../state/run-records.ts';
import { getJson } from '../../state/stored.ts';
import type { Batch } from '../batch.ts';
import { batchContext } from '../contexts.ts';
import { inputNamed, shapeOf } from '../definition.ts';
import type { Services } from '../host.ts';
import { actionsStay } from './actions-stay.ts';
import type { Compared } from './compared.ts';

/** What takes a run, and the later ones of its bookmarks, back. */
export type UndoPlan = Pick<Compared, 'amendments' | 'messages'> & NonNullable<Compared['undone']> & { values: Values };

type PastRun = CommittedBatch & { batch: Batch };

/** Writes nothing. Throws `Refused` if any output or bookmark can't go back. */
export async function planUndo(services: Services, context: BatchContext, target: RunRecord): Promise<UndoPlan> {
  const { pipeline, scope } = context;
  const subject = {
    pipeline: pipeline.name,
    environment: scope.environment,
    values: pick(target.parameters, pipeline.splitBy),
  };
  const mend = `Correct the source, then run "${repairCommand(subject)}" or "${refreshCommand(subject)}".`;
  const refuse = (why: string, hint = mend, node?: string): Refused =>
    new Refused('CANNOT_UNDO', `Run ${target.id} can't be undone: ${why}`, {
      node,
      hint: `Nothing was changed. ${hint}`,
    });

  const past = await batchesSince(services, pipeline, target, refuse);
  const undone = new Set(past.flatMap(({ batch }) => (batch.undoes === undefined ? [] : [batch.id, ...batch.undoes])));
  const first = past[0]?.batch;
  if (first === undefined || past.every(({ batch }) => undone.has(batch.id)))
    throw refuse(
      'neither it nor a later run has delivered anything that is still there',
      `"dogear runs ${pipeline.name}${asFlags(scope.environment)}" lists the runs.`,
    );
  // What an undo did makes sense only together with all that it took back.
  if ([...undone].some((id) => !past.some(({ batch }) => batch.id === id)))
    throw refuse('an undo since then went back further', 'Name a run from after that undo.');

  const positions = await positionsBefore(services, context, past, refuse);
  const amendments: Record<string, Amendment> = {};
  for (const name of uniq(past.flatMap(({ batch }) => batch.deliveries.map(({ output }) => output)))) {
    const output = own(pipeline.outputs, name);
    if (output === undefined)
      throw refuse(`it delivered to ${name}, which the pipeline no longer has`, `Put ${name} back. Or else: ${mend}`);
    const { undo } = outputKind(output);
    if (undo === undefined)
      throw refuse(
        `${name} can't give back what it was sent`,
        `"dogear bookmark rewind ${pipeline.name} --to RUN${asFlags(scope.environment)}" sends it the rows again, and leaves every output as it is.`,
        name,
      );
    try {
      amendments[name] = await atNode(name, () =>
        undo(context, output, deliveriesTo(services, context, output, past, undone)),
      );
    } catch (error) {
      const { cause } = asDogearError(error);
      const reason = [error, cause].find((each) => each instanceof CannotUndo);
      throw reason === undefined ? error : refuse(`${name} can't go back, as ${reason.message}`, mend, name);
    }
  }

  const hadActions = past.some(({ batch }) => batch.files !== undefined);
  // A job's own pipeline is stripped of its actions.
  const whole = own(services.project.pipelines, pipeline.name) ?? pipeline;
  const messages = hadActions ? actionsStay(whole, scope.environment) : [];
  return { amendments, positions, batches: past.map(({ batch }) => batch.id), values: subject.values, messages };
}

type Refusing = (why: string, hint?: string) => Refused;

/** The batches of the run's bookmarks from its own on, in the order of their commits. */
async function batchesSince(
  services: Services,
  pipeline: Pipeline,
  target: RunRecord,
  refuse: Refusing,
): Promise<PastRun[]> {
  if (!hasEnded(target)) throw refuse(`it is still ${target.status}`, 'Wait for it, or cancel it.');
  if (target.mode === 'test' || target.backfill !== undefined)
    throw refuse(`it is a ${target.mode === 'test' ? 'Test run' : 'backfill'}`);
  if (pipeline.usesSessions)
    throw refuse(
      'its pipeline loads sessions',
      `To load one again, run "dogear run ${pipeline.name} --session TIME${asFlags(target.environment)}".`,
    );
  const [since = target.endedAt ?? ''] = Object.values(target.batches ?? {})
    .map(({ at }) => at)
    .sort();
  const values = pick(target.parameters, pipeline.splitBy);
  const past: PastRun[] = [];
  for await (const run of listRuns(services, target, { descending: true })) {
    const isLater = run.id === target.id || (run.endedAt ?? '~') >= since;
    if (
      !isLater ||
      run.backfill?.range !== undefined ||
      !isDeepStrictEqual(pick(run.parameters, pipeline.splitBy), values)
    )
      continue;
    if (run.batches === undefined && resultsOf(run).some(({ batchId }) => batchId !== null))
      throw refuse(`run ${run.id} is from a release that kept no record of where its rows went`);
    for (const committed of Object.values(run.batches ?? {}).filter(({ at }) => at >= since)) {
      const batch = await getJson<Batch>(services, committed.object).catch(expired(refuse));
      if (batch.turn === undefined)
        throw refuse(`batch ${batch.id} is from a release that kept no record of where its rows went`);
      if (!isDeepStrictEqual(batch.values, values)) throw refuse('the text parameters in use have changed since');
      past.push({ ...committed, batch });
    }
  }
  past.sort((a, b) => (a.at === b.at ? (a.batch.turn ?? 0) - (b.batch.turn ?? 0) : a.at < b.at ? -1 : 1));
  // Another commit may have been made in the same millisecond.
  return past.slice(
    Math.max(
      0,
      past.findIndex(({ batch }) => Object.hasOwn(target.batches ?? {}, batch.id)),
    ),
  );
}

function expired(refuse: Refusing): (error: unknown) => never {
  return (error) => {
    throw asDogearError(error).code === 'OBJECT_MISSING'
      ? refuse('what it would go back to has been cleaned up')
      : error;
  };
}

function deliveriesTo(
  services: Services,
  context: BatchContext,
  output: Output,
  past: PastRun[],
  undone: Set<string>,
): PastDelivery[] {
  return past.flatMap(({ batch, skipped }): PastDelivery | [] => {
    const delivery = batch.deliveries.find((one) => one.output === output.name);
    if (delivery === undefined) return [];
    if (skipped.includes(output.name)) throw new CannotUndo(`batch ${batch.id} was skipped there, perhaps halfway`);
    const then = batchContext(services, context.pipeline, { ...batch, places: undefined }, context.scratch);
    if (delivery.kind !== output.kind || locateOutput(then, output.name) !== delivery.location)
      throw new CannotUndo(`batch ${batch.id} went to ${delivery.location}, where it no longer writes`);
    const { id, at } = batch;
    return {
      id,
      at,
      delivery,
      hasRows: delivery.parts.length > 0,
      isUndone: undone.has(id),
      replaced: isReplaced(then, output),
    };
  });
}

/** By input name: where each bookmark stood before the first of the batches that moved it. */
async function positionsBefore(
  services: Services,
  { scope, pipeline }: BatchContext,
  past: PastRun[],
  refuse: Refusing,
): Promise<UndoPlan['positions']> {
  const { ids } = matchInputs((await getGate(services, scope)) as Gate, shapeOf(pipeline));
  const positions: UndoPlan['positions'] = {};
  for (const [input, id] of Object.entries(ids)) {
    const move = past.flatMap(({ batch }) => batch.moves).find((one) => one.id === id);
    if (move === undefined) continue;
    const { cannotGoBack } = inputKind(inputNamed(pipeline, input));
    if (cannotGoBack !== undefined) throw refuse(`${input} ${cannotGoBack}`);
    const position = move.bookmark?.position ?? null;
    const isWhole = position === null || (await inputKind(position).isWhole(services, position).catch(expired(refuse)));
    if (!isWhole) throw refuse('what it would go back to has been cleaned up');
    positions[input] = position;
  }
  return positions;
}
