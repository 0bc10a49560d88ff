import { isDeepStrictEqual } from 'node:util';
import { uniqWith } from 'es-toolkit';
import { Refused } from '../../base/errors.ts';
import { type GateInput, matchInputs, needsSplit, type Shape } from '../../bookmarks/gate.ts';
import { withSplit } from '../../bookmarks/inheritance.ts';
import type { Restored } from '../../state/change-records.ts';
import { type OutcomeDraft, record, requireNoBatch } from './draft.ts';

/** Updates the gate for today's project: any new split, and those new inputs that are named in `decidedOn`. */
export function applyDefinition(draft: OutcomeDraft, decidedOn: string[]): void {
  const { shape, summary } = draft.change;
  if (needsSplit(draft.gate, shape)) {
    requireNoBatch(draft, draft.heads);
    const was = draft.gate.splits.at(-1)?.names ?? [];
    draft.gate = withSplit(draft.gate, shape, draft.heads);
    const note = `${decidedOn.length === 0 ? `${summary}. ` : ''}The text parameters in use were (${was.join(', ')}), and are now (${shape.splitBy.join(', ')})`;
    if (Object.keys(draft.gate.inputs).length > 0)
      record(draft, { kind: 'split', parameters: {}, before: null, after: null, note });
  }
  const { newcomers } = matchInputs(draft.gate, shape);
  const undecided = shape.inputs.filter(({ name }) => newcomers.includes(name) && !decidedOn.includes(name));
  const decided = shape.inputs.filter(({ name }) => newcomers.includes(name) && decidedOn.includes(name));
  const known: Shape = { ...shape, inputs: shape.inputs.filter((input) => !undecided.includes(input)) };
  const { inputs, vanished } = matchInputs(draft.gate, known);
  for (const id of vanished) {
    const input = inputs[id] as GateInput;
    const ofItsKind = ({ kind }: { kind: string }): boolean => kind === input.kind;
    if (decided.some(ofItsKind) && !undecided.some(ofItsKind)) inputs[id] = { ...input, retired: true };
  }
  draft.gate = { ...draft.gate, inputs };
}

/** An imported bookmark with fewer parameters is one that values inherit, so it needs an earlier split to live in. */
export function makeRoomFor(draft: OutcomeDraft, bookmarks: Restored[]): void {
  const { shape } = draft.change;
  const lists = uniqWith(
    bookmarks.map(({ values }) => Object.keys(values).sort()),
    isDeepStrictEqual,
  ).sort((a, b) => a.length - b.length);
  const missing = lists.filter((list) => !draft.gate.splits.some(({ names }) => isDeepStrictEqual(names, list)));
  if (missing.length === 0) return;
  if (draft.heads.some(({ slots, batch }) => batch !== undefined || Object.keys(slots).length > 0)) {
    throw new Refused(
      'BAD_EXPORT',
      'The export has a bookmark for new values to inherit, but the pipeline has run here already',
      {
        hint: 'Import into an environment where it has not run, or remove the entries that lack some parameters.',
      },
    );
  }
  for (const splitBy of [...missing, shape.splitBy]) {
    draft.gate = withSplit(draft.gate, { ...shape, splitBy }, draft.heads);
  }
}
