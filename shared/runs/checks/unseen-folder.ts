import { Failed } from '../../base/errors.ts';
import { own } from '../../base/maps.ts';
import { canonical } from '../../base/scope.ts';
import { inputKind } from '../../inputs/kinds.ts';
import { outputKind } from '../../outputs/kinds.ts';
import type { Delivery } from '../../outputs/output.ts';
import type { Input } from '../../project/model.ts';
import { nodesBelow } from '../../staging/flow.ts';
import type { BatchContext } from '../../staging/staged.ts';
import { pinnedDefinition } from '../../state/definitions.ts';
import { scopeKey } from '../../state/keys.ts';
import { listRuns, type RunFacts } from '../../state/run-records.ts';
import { getItem, keyHash, updateItem } from '../../state/stored.ts';
import type { Plan } from '../batch.ts';
import { inputContext } from '../contexts.ts';
import type { Services } from '../host.ts';

const MOST_PLACES = 100;
const RUNS_SEARCHED = 200;

/**
 * A mistyped folder, pattern or file name looks just like an emptied one, on an object store most of all. So finding
 * no file empties an output only if the same place has held one before. This notes the places that have.
 */
export async function refuseUnseenFolders(
  services: Services,
  context: BatchContext,
  { run, plan, deliveries }: { run: RunFacts; plan: Plan; deliveries: Delivery[] },
): Promise<void> {
  for (const input of Object.values(context.pipeline.inputs)) {
    const outputs = nodesBelow(context.pipeline, input.name).outputs.filter((one) => outputKind(one).needs(one).whole);
    const planned = own(plan.inputs, input.name);
    const listed = planned && inputKind(input).files?.listed(planned.work);
    if (listed === undefined || outputs.length === 0) continue;
    const key = { partition: `folders/${scopeKey(run)}`, sort: keyHash(canonical(plan.values)) };
    const place = keyHash(listed.place);
    const seen = await getItem<string[]>(services, key);
    if (seen?.includes(place)) continue;
    const isSeen = listed.files > 0 || (seen === undefined && (await wasReadLast(services, context, run, input)));
    for (const output of isSeen ? [] : outputs) {
      const removes = deliveries.some((each) => each.output === output.name && each.remove.length > 0);
      if (removes || (await outputKind(output).columns(context, output)).length > 0)
        throw neverSeen(input, listed.place, output.name);
    }
    await updateItem<string[]>(services, key, (places = []) =>
      isSeen ? [...places, place].slice(-MOST_PLACES) : places,
    );
  }
}

/** Where no place has been noted yet, the last run that succeeded tells. */
async function wasReadLast(
  services: Services,
  { pipeline }: BatchContext,
  run: RunFacts,
  input: Input,
): Promise<boolean> {
  for await (const last of listRuns(services, run, { descending: true, limit: RUNS_SEARCHED })) {
    const isAlike = last.mode === 'live' && canonical(last.parameters) === canonical(run.parameters);
    if (!isAlike || last.status !== 'succeeded' || last.definition === undefined) continue;
    const earlier = await pinnedDefinition(services, last.definition);
    const was = own(earlier.inputs, input.name);
    if (was?.kind !== input.kind || was.connection !== input.connection) return false;
    const now = inputContext(services, pipeline, run, input);
    const { files } = inputKind(input);
    return files?.place(inputContext(services, earlier, last, was)) === files?.place(now);
  }
  return false;
}

function neverSeen(input: Input, place: string, output: string): Failed {
  return new Failed('FOLDER_NEVER_SEEN', `No file matches ${place}, and none ever has, so ${output} wasn't emptied`, {
    node: input.name,
    hint: 'Check "folder", "pattern" and "file". To empty the output all the same, put an empty file there that matches.',
  });
}
