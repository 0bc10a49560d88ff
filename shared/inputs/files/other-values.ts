import { omit } from 'es-toolkit';
import type { FilesPosition } from '../../bookmarks/position.ts';
import { pathMatcher } from '../../project/file-match.ts';
import { Ledger, readVersions } from '../../state/ledger/ledger.ts';
import type { LedgerEntry } from '../../state/ledger/segment.ts';
import type { FilesContext } from './files-work.ts';
import { nameOf } from './find-files.ts';
import { sharedNames } from './value-days.ts';

/** Tells the paths that only another value of a number, boolean or date parameter reads. */
export function ofOtherValues(context: FilesContext): (path: string) => boolean {
  const names = sharedNames(context);
  if (names.length === 0) return () => false;
  const match = pathMatcher(context.pipeline, context.input, omit(context.variables, ['date', ...names]));
  return (path) => match(path) !== undefined && nameOf(context, path) === undefined;
}

/** A refresh replaces only its own value's rows, so the new ledger must keep these. `files` counts those read. */
export async function otherValuesFiles(
  context: FilesContext,
  replaced: FilesPosition | undefined,
): Promise<{ entries: LedgerEntry[]; files: number }> {
  const kept: { entries: LedgerEntry[]; files: number } = { entries: [], files: 0 };
  if (replaced === undefined || sharedNames(context).length === 0) return kept;
  const isOthers = ofOtherValues(context);
  for await (const versions of new Ledger(context, replaced.segments).paths()) {
    if (!isOthers(versions[0]?.path ?? '')) continue;
    kept.entries.push(...versions);
    if (readVersions(versions).length > 0) kept.files++;
  }
  return kept;
}
