import { traitsOf } from '../input-traits.ts';
import type { Input, Output, Pipeline } from '../model.ts';
import { KEEP_APART, modeOf, placeOf, varyingChoices } from '../output-place.ts';
import type { PipelineDraft } from '../reading/read-pipeline.ts';
import { changesByRun, namesIn, sourceOf } from '../templates.ts';

/** Every output of an input that takes rows back must be able to lose them, and only its own. */
export function checkRemovals({ pipeline, place }: PipelineDraft): void {
  for (const output of Object.values(pipeline.outputs)) {
    const input = sourceOf(pipeline, output.from);
    const setting = input && removingSetting(input);
    if (input === undefined || setting === undefined || modeOf(output) === 'replace') continue;
    const obstacle = obstacleTo(pipeline, input, output);
    if (obstacle === undefined) continue;
    const isLog = input.kind === 'log';
    const text = `${isLog ? 'follows a log' : `has "${setting}"`}, but ${output.name} ${obstacle.text}`;
    place
      .node('inputs', input.name)
      .key(setting)
      .error('CANNOT_REMOVE', text, `${obstacle.hint} Or ${isLog ? 'bookmark a column' : `remove "${setting}"`}.`);
  }
  for (const input of Object.values(pipeline.inputs)) {
    const setting = removingSetting(input);
    if (input.kind !== 'files' || input.bookmark || setting === undefined) continue;
    const hint = 'Add "bookmark: true", or give its outputs "mode: replace".';
    place
      .node('inputs', input.name)
      .key(setting)
      .error('CONFLICTING_SETTINGS', `has "${setting}", but remembers no files`, hint);
  }
}

function removingSetting(input: Input): string | undefined {
  if (input.kind === 'rows') return input.deletes && 'deletes';
  if (input.kind === 'log') return 'bookmark';
  if (input.kind !== 'files') return undefined;
  if (input.onChangedFile === 'replace') return 'onChangedFile';
  return input.onDeletedFile === 'remove' ? 'onDeletedFile' : undefined;
}

function obstacleTo(pipeline: Pipeline, input: Input, output: Output): { text: string; hint: string } | undefined {
  const { deletes } = traitsOf(input);
  const compares = deletes !== undefined && 'compare' in deletes;
  const merges = modeOf(output) === 'merge';
  // A row that says that it is deleted is delivered like any other.
  if (deletes !== undefined && !compares && !merges) return undefined;
  if (output.kind === 'function') {
    const marked = compares ? 'Mark deleted rows with "deletes: { column: … }", or give' : 'Give';
    return { text: "is a function, which can't give rows back", hint: `${marked} it a pipeline of its own.` };
  }
  if (output.kind === 'files' && output.format === 'raw')
    return {
      text: 'copies files unchanged',
      hint: 'Give it a pipeline of its own, with "mode: replace" and no bookmark.',
    };
  const dated = [...namesIn(...placeOf(output).names)].find(changesByRun);
  if (dated !== undefined && output.kind !== 'files')
    return { text: `writes to another table for each \${${dated}}`, hint: 'Write to one table.' };
  // The rows that a file appended are known one by one, whoever else appends beside them.
  if (output.alsoWrittenBy !== undefined && (compares || merges)) {
    const text = `shares its place with ${output.alsoWrittenBy}, and Dogear can't tell whose a row is`;
    return { text, hint: `${KEEP_APART}.` };
  }
  const [varying] = varyingChoices(pipeline, output);
  if (!compares || varying === undefined) return undefined;
  const text = `gets other rows for each \${${varying}}, so those of earlier runs would look deleted`;
  return { text, hint: 'Mark deleted rows with "deletes: { column: … }".' };
}
