import { type Gate, matchInputs, type Shape } from '../../bookmarks/gate.ts';
import type { Bookmark, Head } from '../../bookmarks/head.ts';
import { type Found, isUndecided, keepsBookmark } from '../../bookmarks/inheritance.ts';
import type { InputKindName } from '../../bookmarks/position.ts';
import { inputRenamed, parametersChanged, type Subject } from '../../bookmarks/refusals.ts';
import { inputKind } from '../../inputs/kinds.ts';

// The stops that only a person can lift. Runs and `plan` share them.

type Whose = Omit<Subject, 'input'>;

export function mayBeRenamed(gate: Gate, shape: Shape): boolean {
  const { newcomers, vanished } = matchInputs(gate, shape);
  return newcomers.length > 0 && vanished.length > 0;
}

export function refuseIfRenamed(gate: Gate, shape: Shape, heads: Head[], whose: Whose): void {
  const { newcomers, vanished } = matchInputs(gate, shape);
  const kept = vanished.filter(
    (id) => gate.inputs[id]?.seed !== undefined || heads.some((head) => keepsBookmark(gate, head, id)),
  );
  for (const { name, kind } of shape.inputs.filter((input) => newcomers.includes(input.name))) {
    const gone = kept.map((id) => gate.inputs[id]).find((input) => input?.kind === kind);
    if (gone !== undefined) throw inputRenamed({ ...whose, input: name }, gone.name);
  }
}

export function decided(found: Found, subject: Subject, kind: InputKindName): Bookmark | undefined {
  if (!isUndecided(found)) return found;
  const { unite, wording } = inputKind({ kind });
  throw parametersChanged(subject, found.dropped, unite !== undefined, wording.resetTo);
}
