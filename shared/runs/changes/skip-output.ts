import { Refused } from '../../base/errors.ts';
import { warning } from '../../base/messages.ts';
import { remainingOutputs } from '../../bookmarks/head.ts';
import { type OutcomeDraft, record } from './draft.ts';

export function skipOutput(draft: OutcomeDraft, { batch, output }: { batch: string; output: string }): void {
  const head = draft.heads.find((one) => one.batch?.id === batch);
  const sealed = head?.batch;
  if (head === undefined || sealed === undefined) {
    throw new Refused('UNKNOWN_BATCH', `There is no unfinished batch ${batch}`, {
      hint: '"dogear status" lists the unfinished ones.',
    });
  }
  const remaining = remainingOutputs(sealed);
  const others = remaining.filter((name) => name !== output);
  if (!remaining.includes(output)) {
    throw new Refused('UNKNOWN_OUTPUT', `Batch ${batch} is not waiting for an output ${JSON.stringify(output)}`, {
      hint: others.length === 0 ? 'Run the pipeline to finish the batch.' : `It is waiting for ${others.join(', ')}.`,
    });
  }
  const has =
    sealed.delivered.length === 0 ? 'No output has its data yet' : `Its data is in ${sealed.delivered.join(', ')}`;
  const note = `${output} won't get batch ${batch}, or the rest of it. ${has}${others.length === 0 ? '' : `, and the next run delivers it to ${others.join(', ')}`}`;
  draft.outcome.heads.push({ identity: head, bookmarks: {}, skip: { batch, output } });
  const hint = 'The bookmark moves past these rows at the next run. To get them later, rewind it.';
  draft.outcome.messages.push(warning('OUTPUT_SKIPPED', note, { node: output, hint }));
  record(draft, { kind: 'skipped', parameters: head.values, before: null, after: null, note });
}
