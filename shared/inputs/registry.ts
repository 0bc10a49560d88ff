import type { InputKindName, Position, ShownPosition, Tuple } from '../bookmarks/position.ts';
import { kindChanged } from '../bookmarks/refusals.ts';
import { traitsOf } from '../project/input-traits.ts';
import { filesKind } from './files/files-kind.ts';
import type { InputContext, InputKind } from './input.ts';
import { rowsKind } from './rows/rows-kind.ts';
import { windowKind } from './windows/window-kind.ts';

export const inputKinds: Record<InputKindName, InputKind> = {
  rows: rowsKind,
  files: filesKind,
  window: windowKind,
};

/** The kind of an input, or of a position. */
export function inputKind({ kind }: { kind: InputKindName }): InputKind {
  return inputKinds[kind];
}

/** Throws if the position was made by another kind of input than today's. */
export function requireSameKind({ input, subject }: InputContext, position: Position | undefined): void {
  if (position === undefined || position.kind === input.kind) return;
  const flags = traitsOf(input).isSetByValue ? '--after VALUE' : undefined;
  throw kindChanged(subject, inputKind(position).wording.holds, inputKind(input).wording.holds, flags);
}

export function shown(position: Position | null | undefined): ShownPosition {
  return position == null ? null : inputKind(position).show(position);
}

/** The values that a position shows, if it shows any. */
export function tupleOf(position: Position | null | undefined): Tuple | null {
  const values = shown(position);
  return Array.isArray(values) ? values : null;
}

export function objectsOf(position: Position | null | undefined): string[] {
  return position == null ? [] : inputKind(position).objectsOf(position);
}
