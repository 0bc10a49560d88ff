import { own } from '../../base/maps.ts';
import type { FilesInput, Pipeline, Trigger } from '../model.ts';
import { requiredParameters } from '../parameters.ts';
import type { Place } from '../reading/findings.ts';
import type { PipelineDraft } from '../reading/read-pipeline.ts';
import { suggest } from '../suggest.ts';
import { namesIn, templatesFor } from '../templates.ts';

/** Each trigger can start a run with nobody there to supply a value. */
export function checkTriggers(draft: PipelineDraft): void {
  for (const [index, trigger] of draft.pipeline.triggers.entries()) {
    const place = draft.triggerPlaces[index] ?? draft.place;
    if (!('cron' in trigger) && draft.pipeline.usesSessions) {
      const text = 'starts runs between ticks, but the pipeline uses session times';
      const hint = 'Use only schedules, or a bookmark in place of the session times.';
      place.key(trigger.kind).error('MISPLACED_VARIABLE', text, hint);
    }
    if (trigger.kind === 'after') continue;
    const fromPath =
      trigger.kind === 'drop' ? checkDrop(draft, trigger.input, place) : checkDiscover(draft, trigger, place);
    if (fromPath !== undefined && !place.hasErrors()) checkValuesGiven(draft.pipeline, trigger, fromPath, place);
  }
}

/** `supplied`: the parameters that get their values from whatever sets the trigger off. */
export function checkValuesGiven(pipeline: Pipeline, trigger: Trigger, supplied: Set<string>, place: Place): void {
  for (const name of requiredParameters(pipeline)) {
    if (supplied.has(name) || Object.hasOwn(trigger.parameters, name)) continue;
    const hint = `Add "parameters: { ${name}: … }" to the trigger, or give ${name} a "default".`;
    place.error('MISSING_PARAMETER', `gives no value for the parameter ${name}`, hint);
  }
}

function fileInputs({ pipeline }: PipelineDraft): FilesInput[] {
  return Object.values(pipeline.inputs).filter((input) => input.kind === 'files');
}

/** Returns the names that a dropped file's path gives values to, if they can be known. */
function checkDrop(draft: PipelineDraft, name: string, place: Place): Set<string> | undefined {
  const input = fileInputs(draft).find((candidate) => candidate.name === name);
  if (input === undefined) {
    if (draft.place.node('inputs', name).hasErrors()) return undefined;
    const hint = suggest(
      name,
      fileInputs(draft).map((candidate) => candidate.name),
      'Use a "schedule".',
    );
    place.at('drop').error('UNKNOWN_NODE', `watches "${name}", which is not a file input`, hint);
    return undefined;
  }
  return namesIn(...templatesFor(input, 'files'));
}

function checkDiscover(draft: PipelineDraft, trigger: Trigger, place: Place): Set<string> {
  const inFolders = namesIn(...fileInputs(draft).map(({ folder }) => folder));
  for (const [name, values] of Object.entries(trigger.parameters)) {
    if (values !== 'discover' || draft.place.at('inputs').hasErrors()) continue;
    if (inFolders.has(name) && own(draft.pipeline.parameters, name)?.type === 'text') continue;
    const text = `can't discover ${name}, which is not a text parameter in a file input's "folder"`;
    place.at('parameters', name).error('BAD_PARAMETER', text, `List its values, or put \${${name}} in the folder.`);
  }
  return new Set();
}
