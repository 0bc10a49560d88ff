import { traitsOf } from '../project/input-traits.ts';
import type { Output, Pipeline, Template } from '../project/model.ts';
import { mentions } from '../project/variables.ts';
import { isRaw, nodesBelow, replaces } from '../staging/flow.ts';
import type { Needs } from '../staging/staged.ts';

/** What the outputs that an input feeds ask of it. */
export function needsOf(pipeline: Pipeline, inputName: string): Needs {
  const { outputs } = nodesBelow(pipeline, inputName);
  const input = pipeline.inputs[inputName];
  const rejects = input !== undefined && traitsOf(input).files?.read.onBadRow === 'reject';
  const merges = (one: Output): boolean => one.kind === 'table' && one.mode === 'merge';
  const places = outputs.flatMap((one): (Template | undefined)[] =>
    one.kind === 'table' ? [one.schema, one.table] : [one.kind === 'files' ? one.path : one.function],
  );
  return {
    outputs: outputs.map(({ name }) => name),
    rows: outputs.length === 0 || !outputs.every(isRaw),
    copies: outputs.some(isRaw),
    order: outputs.some(merges),
    takesRepeats: outputs.length > 0 && outputs.every(merges),
    whole: outputs.some(replaces),
    origins: outputs.some((one) => one.lineage || (one.kind === 'table' && rejects)),
    separatedBy: pipeline.splitBy.filter((parameter) => places.every((place) => mentions(place, parameter))),
  };
}
