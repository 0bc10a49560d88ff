import { pickBy } from 'es-toolkit';
import { atNode, Refused } from '../../base/errors.ts';
import type { Position } from '../../bookmarks/position.ts';
import type { PlanRequest } from '../../inputs/input.ts';
import { type OtherWriter, otherWriter } from '../../outputs/destinations/other-writers.ts';
import { outputKind } from '../../outputs/kinds.ts';
import { traitsOf } from '../../project/input-traits.ts';
import { type Input, isBookmarked, type Output, type Pipeline } from '../../project/model.ts';
import { KEEP_APART, modeOf, placeOf, varyingChoices } from '../../project/output-place.ts';
import { changesByRun, filtersBefore, namesIn, sourceOf } from '../../project/templates.ts';
import { nodesBelow } from '../../staging/flow.ts';
import type { Job, RunFacts } from '../../state/run-records.ts';
import { batchContext } from '../contexts.ts';
import type { Services } from '../host.ts';

/** Whether the job reads again what has been delivered, and leaves the bookmark where it is. */
export function readsBack({ kind, keepsBookmark }: Job): boolean {
  return kind === 'verify' || kind === 'repair' || keepsBookmark === true;
}

/**
 * A job reads all that it needs in one run. Events tell of every batch, but only a refresh that may find new files is
 * followed by other actions.
 */
export function narrowedTo(job: Job | undefined, pipeline: Pipeline): Pipeline {
  if (job === undefined) return pipeline;
  const outputs = pickBy(pipeline.outputs, ({ name }) => job.outputs.includes(name)) as Pipeline['outputs'];
  const filters = Object.values(outputs).flatMap((output) => filtersBefore(pipeline, output));
  return {
    ...pipeline,
    maxRows: undefined,
    maxFiles: undefined,
    outputs,
    filters: pickBy(pipeline.filters, (filter) => filters.includes(filter)) as Pipeline['filters'],
    actions:
      job.kind === 'refresh' && !readsBack(job)
        ? pipeline.actions
        : (pickBy(pipeline.actions, ({ type }) => type === 'event') as Pipeline['actions']),
  };
}

export function isReadByJob({ kind }: Job, pipeline: Pipeline, input: Input): boolean {
  return kind === 'undo' ? isBookmarked(input) : nodesBelow(pipeline, input.name).outputs.length > 0;
}

export function requestForJob(run: RunFacts, job: Job, position: Position | undefined): Partial<PlanRequest> {
  if (readsBack(job)) return { readBack: { isWhole: job.kind === 'refresh' } };
  return { before: undefined, refresh: { replaces: position, allowDeletes: run.allowDeletes === true } };
}

/** Why a job can't be done for an output, whatever it holds. The text follows the output's name. */
export function obstacleToJob(
  kind: Exclude<Job['kind'], 'undo'>,
  pipeline: Pipeline,
  output: Output,
): { text: string; hint: string } | undefined {
  const input = sourceOf(pipeline, output.from) as Input;
  const { read, needs } = outputKind(output);
  const replaces = modeOf(output) === 'replace';
  const again = `To deliver everything again, beside what it has, run "dogear bookmark reset ${pipeline.name} ${input.name}".`;
  const orReplace = 'With "mode: replace" and no bookmark, every run makes it equal to its source.';
  if (read === undefined) return { text: 'keeps no rows that Dogear can read or remove', hint: again };
  if (needs(output).copies && !(replaces && kind === 'refresh'))
    return { text: 'copies files unchanged, and has no rows', hint: orReplace };
  if (isBookmarked(input) && !traitsOf(input).readsBack)
    return { text: `is fed by ${input.name}, whose past windows can't be read as they were`, hint: again };

  const inPlace = namesIn(...placeOf(output).names);
  const varying = varyingChoices(pipeline, output).find((name) => isBookmarked(input) || !inPlace.has(name));
  if (varying !== undefined && !replaces) {
    const hint = pipeline.usesSessions
      ? `To load a session again, run "dogear run ${pipeline.name} --session TIME".`
      : again;
    return { text: `gets other rows for each \${${varying}}, so no one reading gives all that it should hold`, hint };
  }
  const dated = [...inPlace].find(changesByRun);
  const isSpread = isBookmarked(input) ? !needs(output).spansDays : dated === 'run_id';
  if (dated !== undefined && isSpread)
    return {
      text: `writes to another place for each \${${dated}}`,
      hint: 'Write to one table, with "partitionBy" for its days.',
    };
  if (output.alsoWrittenBy === undefined || kind === 'verify' || (kind === 'repair' && modeOf(output) === 'merge'))
    return undefined;
  return sharedPlace({ who: output.alsoWrittenBy, hint: `${KEEP_APART}. ${again}` });
}

export function sharedPlace({ who, hint }: OtherWriter): { text: string; hint: string } {
  return { text: `shares its place with ${who}, and Dogear can't tell whose a row is`, hint };
}

const REFUSALS = {
  verify: { code: 'CANNOT_VERIFY', verb: 'verified' },
  repair: { code: 'CANNOT_REPAIR', verb: 'repaired' },
  refresh: { code: 'CANNOT_REFRESH', verb: 'refreshed' },
  undo: { code: 'CANNOT_UNDO', verb: 'undone' },
};

export function cannotDo(kind: Job['kind'], node: string, { text, hint }: { text: string; hint: string }): Refused {
  const { code, verb } = REFUSALS[kind];
  return new Refused(code, `${node} can't be ${verb}: it ${text}`, {
    node,
    hint: `Nothing was changed. ${hint}`,
  });
}

export async function refuseSharedRefresh(services: Services, pipeline: Pipeline, run: RunFacts): Promise<void> {
  const context = batchContext(services, pipeline, { id: run.id, at: services.clock.now(), run }, services.scratchRoot);
  for (const output of Object.values(pipeline.outputs)) {
    const other = await atNode(output.name, () => otherWriter(context, output));
    if (other !== undefined) throw cannotDo('refresh', output.name, sharedPlace(other));
  }
}
