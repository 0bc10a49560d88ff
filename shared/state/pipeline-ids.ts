import { Refused } from '../base/errors.ts';
import { type Environment, keepsBookmarks } from '../base/scope.ts';
import { resetCommand } from '../bookmarks/refusals.ts';
import { isBookmarked, type Pipeline, type Project } from '../project/model.ts';
import { modeOf, placeOf } from '../project/output-place.ts';
import { namesIn, sourceOf } from '../project/templates.ts';
import type { State } from './state.ts';
import { getItem, keyHash, listItems, markFormat, requireKnownFormat, sameWhenStored, updateItem } from './stored.ts';
import type { ItemKey } from './stores/item-store.ts';

/** A name that a pipeline has, or once had. */
interface Alias {
  name: string;
  id: string;
  /** The pipeline that took over the id through `formerly`. */
  renamedTo?: string;
  /** A hash of the bookmarked inputs, to recognise the pipeline under a new name. */
  inputs?: string;
  /** A hash of each place that they are appended to, to recognise it when its inputs were edited too. */
  outputs?: string[];
  /** It has had no Live run that keeps bookmarks, except in the environments of `newIn`. */
  trial?: true;
  /** Its id in each environment where it looked renamed and a person said it is new. `formerly` doesn't alter these. */
  newIn?: Partial<Record<Environment, string>>;
}

const PARTITION = 'pipelines';
const keyOf = (name: string): ItemKey => ({ partition: PARTITION, sort: keyHash(name) });

/** A pipeline's permanent id in each environment, if it has ever had one. Writes nothing. */
export async function findPipelineIds(
  state: State,
  project: Project,
  pipeline: Pipeline,
): Promise<(environment: Environment) => { id?: string; isUntried: boolean }> {
  const found = await findAlias(state, project, pipeline);
  return (environment) => ({ id: found && idIn(found, environment), isUntried: isUntried(found, environment) });
}

/**
 * A pipeline's permanent id, given now if it has none. For a `live` use, one that looks like a renamed pipeline is
 * refused, since it would load everything again. `decided` is a person's word, for this environment, that it isn't.
 */
export async function registerPipeline(
  state: State,
  project: Project,
  pipeline: Pipeline,
  use: 'trial' | 'live' | 'decided',
  environment: Environment,
): Promise<string> {
  const { name } = pipeline;
  const found = await findAlias(state, project, pipeline);
  const isFirstUse = use !== 'trial' && keepsBookmarks(environment) && isUntried(found, environment);
  const lookalike = isFirstUse ? await findLookalike(state, project, pipeline) : undefined;
  if (lookalike !== undefined && use === 'live') throw pipelineRenamed(pipeline, lookalike, environment);

  // A decision about one environment leaves the pipeline on trial in the others.
  const isConfirmed = (found !== undefined && !found.trial) || (isFirstUse && lookalike === undefined);
  const trial: Alias['trial'] = isConfirmed ? undefined : true;
  const id = found?.id ?? (await newId(state, project, pipeline, trial));
  const alias: Alias = {
    name,
    id,
    inputs: hashOfInputs(pipeline),
    outputs: hashesOfOutputs(pipeline),
    trial,
    newIn: found?.newIn,
  };
  if (lookalike === undefined && sameWhenStored(alias, found)) return idIn(alias, environment);
  await markFormat(state);
  if (found !== undefined && found.name !== name) {
    await updateItem<Alias>(state, keyOf(found.name), (old) => old && { ...old, renamedTo: name, newIn: found.newIn });
  }
  const registered = await updateItem<Alias, Alias>(state, keyOf(name), (stored) => {
    const current = stored !== undefined && !isTaken(project, pipeline, stored) ? stored : undefined;
    const wonByAnother = found === undefined && current !== undefined;
    const next: Alias = wonByAnother ? { ...alias, id: current.id, trial: current.trial && trial } : alias;
    const decided = lookalike === undefined ? undefined : { [environment]: next.id };
    return { ...next, newIn: mergeNewIn(decided, next.newIn, current?.newIn) };
  });
  return idIn(registered, environment);
}

/** Refuses what a Live run's `registerPipeline` would. Writes nothing. */
export async function refuseIfPipelineRenamed(
  state: State,
  project: Project,
  pipeline: Pipeline,
  environment: Environment,
): Promise<void> {
  if (!keepsBookmarks(environment) || !isUntried(await findAlias(state, project, pipeline), environment)) return;
  const lookalike = await findLookalike(state, project, pipeline);
  if (lookalike !== undefined) throw pipelineRenamed(pipeline, lookalike, environment);
}

function idIn(alias: Alias, environment: Environment): string {
  return alias.newIn?.[environment] ?? alias.id;
}

function isUntried(alias: Alias | undefined, environment: Environment): boolean {
  return alias === undefined || (alias.trial === true && alias.newIn?.[environment] === undefined);
}

/** The last one wins. */
function mergeNewIn(...all: Alias['newIn'][]): Alias['newIn'] {
  return all.some((one) => one !== undefined) ? Object.assign({}, ...all) : undefined;
}

async function findAlias(state: State, project: Project, pipeline: Pipeline): Promise<Alias | undefined> {
  await requireKnownFormat(state);
  let trial: Alias | undefined;
  let newIn: Alias['newIn'];
  for (const name of [pipeline.name, ...pipeline.formerly]) {
    const alias = await getItem<Alias>(state, keyOf(name));
    if (alias === undefined || isTaken(project, pipeline, alias)) continue;
    newIn = mergeNewIn(alias.newIn, newIn);
    if (alias.trial !== true) return { ...alias, newIn };
    trial ??= alias;
  }
  return trial && { ...trial, newIn };
}

/** Whether the name's id now belongs to another pipeline of the project. */
function isTaken(project: Project, pipeline: Pipeline, { renamedTo: newName }: Alias): boolean {
  return newName !== undefined && newName !== pipeline.name && Object.hasOwn(project.pipelines, newName);
}

/** The former names get the id first, because a process from before the rename may be registering one of them. */
async function newId(state: State, project: Project, pipeline: Pipeline, trial: Alias['trial']): Promise<string> {
  let id = `${pipeline.name.replace(/[^\w-]/g, '').slice(0, 40)}-${state.randomId().slice(-8)}`;
  for (const name of pipeline.formerly) {
    const former = await updateItem<Alias, Alias>(state, keyOf(name), (old = { name, id, trial }) =>
      isTaken(project, pipeline, old) ? old : { ...old, renamedTo: pipeline.name },
    );
    if (former.renamedTo === pipeline.name) id = former.id;
  }
  return id;
}

function hashOfInputs(pipeline: Pipeline): string | undefined {
  const bookmarked = Object.values(pipeline.inputs).filter(isBookmarked);
  return bookmarked.length === 0 ? undefined : keyHash(JSON.stringify(bookmarked));
}

/** Leaves out outputs that a rename can't double: those that merge or replace, or are named after the pipeline. */
function hashesOfOutputs(pipeline: Pipeline): string[] {
  return Object.values(pipeline.outputs).flatMap((output) => {
    const source = sourceOf(pipeline, output.from);
    if (source === undefined || !isBookmarked(source)) return [];
    const { calls, connection, names } = placeOf(output);
    if (calls !== undefined) return [keyHash(calls)];
    const isHarmless = modeOf(output) !== 'append' || namesIn(...names).has('pipeline');
    return isHarmless ? [] : [keyHash(JSON.stringify([connection, names]))];
  });
}

/** The name of a pipeline that is gone, and had the same bookmarked inputs or appended to the same place. */
async function findLookalike(state: State, project: Project, pipeline: Pipeline): Promise<string | undefined> {
  const inputs = hashOfInputs(pipeline);
  if (inputs === undefined) return undefined;
  const outputs = hashesOfOutputs(pipeline);
  const inUse = new Set(Object.values(project.pipelines).flatMap((other) => [other.name, ...other.formerly]));
  for await (const { value: old } of listItems<Alias>(state, PARTITION)) {
    const hasRun = !old.trial || old.newIn !== undefined;
    const isAlike = old.inputs === inputs || old.outputs?.some((hash) => outputs.includes(hash));
    if (isAlike && hasRun && old.renamedTo === undefined && !inUse.has(old.name)) return old.name;
  }
  return undefined;
}

function pipelineRenamed({ name, inputs }: Pipeline, gone: string, environment: Environment): Refused {
  const input = Object.values(inputs).find(isBookmarked)?.name as string;
  const reset = resetCommand({ pipeline: name, input, environment, values: {} });
  const text = `The pipeline ${name} has no bookmarks, while ${gone}, which had the same inputs or output, is gone`;
  return new Refused('INPUT_RENAMED', text, {
    node: input,
    hint: `If it was renamed, add "formerly: ${gone}" to ${name}. If it is new, run "${reset}" to start it from the beginning.`,
  });
}
