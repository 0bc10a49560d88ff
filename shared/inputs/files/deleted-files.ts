import { Refused } from '../../base/errors.ts';
import { inOrder } from '../../base/in-order.ts';
import { counted, type Message, warning } from '../../base/messages.ts';
import type { FilesPosition } from '../../bookmarks/position.ts';
import { refreshCommand } from '../../bookmarks/refusals.ts';
import type { FileStore } from '../../connectors/files/file-store.ts';
import type { KeptFile } from '../../staging/compare/kept-rows.ts';
import { takesFilesAway } from '../../staging/flow.ts';
import { keptIds, Ledger, readVersions } from '../../state/ledger/ledger.ts';
import type { LedgerEntry } from '../../state/ledger/segment.ts';
import type { FilesContext, FilesWork } from './files-work.ts';
import { nameOf } from './find-files.ts';
import { dayReader } from './look-back.ts';
import { ofOtherValues } from './other-values.ts';

/** Whether a file that is gone may have been taken by Dogear itself. */
export function wasMoved(context: FilesContext, versions: LedgerEntry[]): boolean {
  return takesFilesAway(context) || versions.at(-1)?.taken === true;
}

/** The files that were read and that a whole listing lacks. `days` are those that it took in, if the input has any. */
export async function findDeleted(
  context: FilesContext,
  store: FileStore,
  before: FilesPosition,
  { seen, days }: { seen: Set<string>; days?: string[] },
): Promise<FilesWork['deleted']> {
  if (takesFilesAway(context)) return undefined;
  const dayOf = dayReader(context);
  const wasListed = (path: string): boolean =>
    nameOf(context, path) !== undefined && (days ?? [context.date]).includes(dayOf(path) ?? context.date);
  const unseen: KeptFile[] = [];
  for await (const versions of new Ledger(context, before.segments).paths()) {
    const [read, path] = [readVersions(versions), versions[0]?.path ?? ''];
    if (read.length > 0 && !seen.has(path) && !wasMoved(context, read) && wasListed(path))
      unseen.push({ path, kept: keptIds(versions) });
  }
  // A listing that runs beside renames may pass over a file.
  const files: KeptFile[] = [];
  for await (const gone of inOrder(unseen, async (file) => ((await store.stat(file.path)) ? [] : [file])))
    files.push(...gone);
  if (files.length === 0) return undefined;
  return { files, isEmptied: seen.size === 0 };
}

/** Each path whose rows were delivered for the run's values, and whether a File Action may have taken it away. */
export async function pathsRead(
  context: FilesContext,
  position: FilesPosition | undefined,
): Promise<Map<string, boolean>> {
  const paths = new Map<string, boolean>();
  const isOthers = ofOtherValues(context);
  for await (const versions of new Ledger(context, position?.segments ?? []).paths()) {
    const read = readVersions(versions).filter(({ skipped }) => !skipped);
    if (read[0] !== undefined && !isOthers(read[0].path)) paths.set(read[0].path, wasMoved(context, read));
  }
  return paths;
}

/**
 * For the files that were delivered, and that a refresh doesn't find. Throws if Dogear itself took one away, or if the
 * input may have been mistyped.
 */
export function noteLostFiles(
  { subject }: FilesContext,
  lost: Map<string, boolean>,
  { allowDeletes, isEdited }: { allowDeletes: boolean; isEdited: boolean },
): Message[] {
  const [first] = lost.keys();
  if (first === undefined) return [];
  const files = `${counted(lost.size, 'file')} that the outputs have rows of, such as ${first}`;
  const wasTaken = [...lost.values()].includes(true);
  if (allowDeletes || !(wasTaken || isEdited))
    return [warning('FILES_GONE', `The input no longer has ${files}. A refresh leaves those rows out`)];
  const [cause, way] = wasTaken
    ? ['A File Action has taken away', 'Put the files back first']
    : ['The input was edited since its last run, and no longer finds', 'Check its connection, folder and pattern'];
  throw new Refused('FILES_GONE', `${cause} ${files}, so a refresh would lose those rows`, {
    hint: `Nothing was changed. ${way}. To lose their rows, run "${refreshCommand(subject, ' --allow-deletes')}".`,
  });
}
