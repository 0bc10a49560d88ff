import { Refused } from '../../base/errors.ts';
import type { Environment } from '../../base/scope.ts';
import { isBookmarked, type Pipeline } from '../../project/model.ts';
import { nodesBelow } from '../../staging/flow.ts';

/** A Live run would move such an input's bookmark past data that went nowhere. */
export function refuseUnusedInputs(pipeline: Pipeline, environment: Environment): void {
  const actions = Object.values(pipeline.actions).filter(
    ({ environments }) => environments?.includes(environment) ?? true,
  );
  // An email or a message names no input. It is what an input is for only where the pipeline writes nothing.
  const onlyNotifies = Object.keys(pipeline.outputs).length === 0;
  for (const { name } of Object.values(pipeline.inputs).filter(isBookmarked)) {
    if (nodesBelow(pipeline, name).outputs.length > 0) continue;
    if (actions.some((action) => ('from' in action ? action.from === name : onlyNotifies))) continue;
    const text = `${name} feeds no output, and no action in ${environment}, so its bookmark would pass data that went nowhere`;
    throw new Refused('UNUSED_INPUT', text, {
      node: name,
      hint: `Add an output that ${name} leads to, or remove the input. To only look at its data, use --test.`,
    });
  }
}
