import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { own } from '../../base/maps.ts';
import { locateOutput, outputKind, outputNamed } from '../../outputs/kinds.ts';
import type { Delivery } from '../../outputs/output.ts';
import type { Output, Pipeline } from '../../project/model.ts';
import { placeOf } from '../../project/output-place.ts';
import { usedVariables } from '../../project/templates.ts';
import { pinDefinition } from '../../state/definitions.ts';
import { putJson } from '../../state/stored.ts';
import type { Batch } from '../batch.ts';
import { batchContext, pinPlaces } from '../contexts.ts';
import { pipelineNamed } from '../definition.ts';
import type { Attempt } from './delivery-attempt.ts';

function currentPipeline({ step: { services, run } }: Attempt): Pipeline {
  return pipelineNamed(services.project, run.pipeline);
}

/** Whether the project no longer sends an output's rows where the batch does. */
export function hasMoved(attempt: Attempt, { output, location }: Delivery): boolean {
  const { step, batch, context } = attempt;
  const today = batchContext(step.services, currentPipeline(attempt), { ...batch, places: undefined }, context.scratch);
  return locateOutput(today, output) !== location;
}

/** The parts are staged already, so an output takes only its place from today's project. */
function atPlaceOf(pinned: Output, today: Output | undefined): Output | undefined {
  return pinned.kind === today?.kind ? { ...pinned, ...placeOf(today).settings } : undefined;
}

function hasValuesFor({ context }: Attempt, output: Output): boolean {
  const names = usedVariables({ inputs: {}, filters: {}, outputs: { [output.name]: output }, actions: {} });
  return [...names].every((name) => Object.hasOwn(context.variables, name));
}

/**
 * Stores a copy of the batch in which the output in hand, and any later one that has moved too, goes to its new
 * place. Gives the copy's key, or nothing if today's project has no place for this batch.
 */
export async function redirected(attempt: Attempt): Promise<string | undefined> {
  const { step, batch, context, delivery, object } = attempt;
  const { services } = step;
  // A place for other text parameters isn't this batch's: it would mix, or replace, the rows of other values.
  if (!isDeepStrictEqual(currentPipeline(attempt).splitBy, context.pipeline.splitBy)) return undefined;
  const outputs = { ...context.pipeline.outputs };
  const moved: Delivery[] = [];
  for (const one of batch.deliveries.slice(batch.deliveries.indexOf(delivery))) {
    const output = atPlaceOf(outputNamed(context, one.output), own(currentPipeline(attempt).outputs, one.output));
    if (output === undefined || !hasValuesFor(attempt, output) || !hasMoved(attempt, one)) continue;
    outputs[one.output] = output;
    moved.push(one);
  }
  if (!moved.includes(delivery)) return undefined;

  const pipeline = { ...context.pipeline, outputs };
  const onlyMoved = Object.fromEntries(moved.map(({ output }) => [output, outputs[output] as Output]));
  const places = {
    ...batch.places,
    ...pinPlaces(services, { ...pipeline, inputs: {}, outputs: onlyMoved }, batch.run),
  };
  const there = batchContext(services, pipeline, { ...batch, places }, context.scratch);
  const deliveries = [...batch.deliveries];
  const results = { ...batch.result.outputs };
  for (const one of moved) {
    const output = outputNamed(there, one.output);
    const draft = { ...one, location: locateOutput(there, one.output) };
    deliveries[deliveries.indexOf(one)] = (await outputKind(output).relocate?.(there, output, draft)) ?? draft;
    results[one.output] = { ...results[one.output], rows: one.rows, location: draft.location };
  }
  const definition = await pinDefinition(services, pipeline);
  const copy: Batch = { ...batch, definition, places, deliveries, result: { ...batch.result, outputs: results } };
  const key = `${posix.dirname(object)}/${services.randomId()}.batch.json`;
  await putJson(services, key, copy);
  return key;
}
