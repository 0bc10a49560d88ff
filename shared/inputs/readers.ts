import type { InputKind } from '../bookmarks/position.ts';
import { kindChanged } from '../bookmarks/refusals.ts';
import type { Input } from '../project/model.ts';
import { filesReader } from './files/files-reader.ts';
import type { InputContext, InputPlan, InputReader, PlanRequest } from './input.ts';
import { rowsReader } from './rows/rows-reader.ts';
import { windowReader } from './windows/window-reader.ts';

const readers = { rows: rowsReader, files: filesReader, window: windowReader };

const HOLDS: Record<InputKind, string> = {
  rows: 'a position in a database',
  files: 'a list of files',
  window: 'the end of a window',
};

export function readerFor(input: Input): InputReader {
  return readers[input.kind] as InputReader;
}

export function planInput(context: InputContext, request: PlanRequest): Promise<InputPlan> {
  const { kind } = context.input;
  const was = request.before?.kind ?? kind;
  if (was !== kind)
    throw kindChanged(context.subject, HOLDS[was], HOLDS[kind], kind === 'files' ? undefined : '--after VALUE');
  return readerFor(context.input).plan(context, request);
}
