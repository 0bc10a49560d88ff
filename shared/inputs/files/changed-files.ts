import { Failed } from '../../base/errors.ts';
import { counted, type Message, warning } from '../../base/messages.ts';
import { resetCommand } from '../../bookmarks/refusals.ts';
import type { FileNote } from '../../formats/file-reader.ts';
import type { FilesContext } from './files-work.ts';

/** Throws, unless the input says to load the whole line. */
export function cutLine(
  { input, subject }: FilesContext,
  file: string,
  { line, run }: NonNullable<FileNote['cut']>,
): Message {
  const text = `${file}, line ${line}: run ${run} read this line before it was finished, and delivered it cut short`;
  if (input.onCutLine === 'load') {
    const hint = 'Remove the short row from the outputs, if it is still there.';
    return warning('LINE_CUT_SHORT', `${text}. The whole line was loaded now`, { file, line, hint });
  }
  throw new Failed('LINE_CUT_SHORT', text, {
    file,
    line,
    hint:
      'Remove that row from the outputs, and run once with "onCutLine: load" on the input, which loads the whole ' +
      `line and those after it. Or empty the outputs and run "${resetCommand(subject)}". ` +
      'Set "minAge" so that a file is read only once its writer has stopped.',
  });
}

const MOST_NAMED = 10;

export function reloadedMessages(paths: string[]): Message[] {
  const hint = 'Outputs that append keep what it held before, too. Use "mode: merge" to keep only the latest rows.';
  const named = paths
    .slice(0, MOST_NAMED)
    .map((file) => warning('FILE_RELOADED', `${file} has new contents, and was loaded again whole`, { file, hint }));
  if (paths.length <= MOST_NAMED) return named;
  const text = `${counted(paths.length - MOST_NAMED, 'more file')} had new contents, and loaded again whole`;
  return [
    ...named,
    warning('FILE_RELOADED', text, { hint: '"dogear bookmark files" lists each version and its run.' }),
  ];
}
