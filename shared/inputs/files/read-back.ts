import { uniq } from 'es-toolkit';
import { Refused } from '../../base/errors.ts';
import { inOrder } from '../../base/in-order.ts';
import type { Message } from '../../base/messages.ts';
import { asFlags } from '../../base/scope.ts';
import type { FilesPosition } from '../../bookmarks/position.ts';
import { refreshCommand } from '../../bookmarks/refusals.ts';
import { using } from '../../connectors/connectors.ts';
import type { FileEntry } from '../../connectors/files/file-store.ts';
import { mentionsDate } from '../../project/dated.ts';
import { appendToLedger, keptIds, Ledger, readVersions } from '../../state/ledger/ledger.ts';
import type { LedgerEntry } from '../../state/ledger/segment.ts';
import type { InputPlan, ReadBackRequest, Unsettled } from '../input.ts';
import { wasMoved } from './deleted-files.ts';
import { FateJudge } from './file-fate.ts';
import type { FetchedFile, FilesContext, FilesResult, FilesShare, FilesWork, PlannedFile } from './files-work.ts';
import { filesSource, listMatching, nameOf } from './find-files.ts';
import { ofOtherValues } from './other-values.ts';
import { cutIntoShares, oldestFirst } from './shares.ts';

type ReadBackWork = NonNullable<FilesWork['readBack']>;

/** Plans to read, whole and in the order in which they were delivered, the files that are still as they were read. */
export function planReadBack(
  context: FilesContext,
  before: FilesPosition | undefined,
  { isWhole, file: only }: ReadBackRequest,
): Promise<InputPlan<FilesWork, FilesShare>> {
  return using(context.connectors.files(context.endpoint), async (store) => {
    const listed = new Map<string, FileEntry>();
    for await (const page of only === undefined ? listMatching(context, store, undefined) : [])
      for (const file of page) listed.set(file.path, file);
    const ledger = new Ledger(context, before?.segments ?? []);
    const isOthers = only === undefined ? ofOtherValues(context) : () => false;
    const all: LedgerEntry[][] = [];
    for await (const versions of only === undefined ? ledger.paths() : (await ledger.lookUp([only])).values())
      if (readVersions(versions).length > 0 && !isOthers(versions[0]?.path ?? '')) all.push(versions);

    const judge = new FateJudge({ ...context.input, minAge: 0 }, store, context.clock.now());
    const readable: { file: PlannedFile; run: string }[] = [];
    const readBack: ReadBackWork = { files: [], doubtful: [] };
    async function sort(versions: LedgerEntry[]): Promise<void> {
      const read = readVersions(versions);
      const { path, run } = read.at(-1) as LedgerEntry;
      // The bookmark carries on when its input is edited, so a file that no longer matches still counts.
      const isListed = only === undefined && !mentionsDate(context.input) && nameOf(context, path) !== undefined;
      const entry = listed.get(path) ?? (isListed ? undefined : await store.stat(path));
      const fate = entry && (judge.byListing(entry, versions) ?? (await judge.byContents(entry, versions)));
      // A file that has lost all its bytes may be about to be written, and keeps its rows.
      const isBlanked = entry?.size === 0 && read.length > 1;
      const isKnown = fate?.is === 'known' && fate.entry.bad === undefined && !isBlanked;
      const file = entry && { ...entry, name: nameOf(context, path) ?? path, isNeeded: true as const };
      if (file && isKnown && !read.some(({ skipped }) => skipped)) return void readable.push({ file, run });
      if (file) readBack.doubtful.push(file);
      if (!isKnown) readBack.files.push(unread(context, versions, entry !== undefined));
    }
    for await (const _ of inOrder(all, sort));

    const source = filesSource(context);
    const messages = isWhole ? requireAllReadable(context, readBack) : [];
    readable.sort((a, b) => (a.run === b.run ? oldestFirst(a.file, b.file) : a.run < b.run ? -1 : 1));
    return {
      work: { before, source, complete: false, retagged: [], deferred: false, isWhole, readBack },
      shares: cutIntoShares(
        readable.map(({ file }) => file),
        context.limits.share,
      ),
      more: false,
      messages,
    };
  });
}

function unread(context: FilesContext, versions: LedgerEntry[], isThere: boolean): ReadBackWork['files'][number] {
  const isMoved = !isThere && wasMoved(context, readVersions(versions));
  const isPending = isThere || (!isMoved && context.input.onDeletedFile === 'remove');
  return { path: versions[0]?.path ?? '', kept: keptIds(versions), isPending, wasMoved: isMoved };
}

/** One output can't be loaded again from files that the others still have rows of, and that have changed or gone. */
function requireAllReadable({ subject }: FilesContext, { files }: ReadBackWork): Message[] {
  const file = files.find(({ kept }) => kept.length > 0);
  if (file === undefined) return [];
  const again = `"dogear run ${subject.pipeline}${asFlags(subject.environment, subject.values)}"`;
  const way = file.isPending ? `Run ${again} first` : 'Put the file back';
  throw new Refused(
    'FILES_GONE',
    `${file.path} has changed or gone since it was loaded, so its rows can't be loaded again`,
    {
      hint: `Nothing was changed. ${way}, or refresh every output with "${refreshCommand(subject)}".`,
    },
  );
}

export async function unsettledFiles(
  context: FilesContext,
  position: FilesPosition | undefined,
  work: FilesWork,
  results: FilesResult[],
): Promise<Unsettled<FilesWork, FilesShare>> {
  if (work.readBack === undefined) return { files: [] };
  const { files, doubtful } = work.readBack;
  const failed = results.flatMap((result) => [
    ...result.changed,
    ...result.messages.flatMap(({ code, file }) => (code === 'BAD_FILE' ? (file ?? []) : [])),
  ]);
  const versions = await new Ledger(context, position?.segments ?? []).lookUp(uniq(failed));
  return {
    plan: { work, shares: cutIntoShares(doubtful, context.limits.share), more: false, messages: [] },
    files: [...files, ...[...versions.values()].map((each) => unread(context, each, true))],
  };
}

/** The position once the rows that were read back have been kept anew, or nothing if they weren't. */
export async function withRowsKept(
  context: FilesContext,
  before: FilesPosition | undefined,
  fetched: FetchedFile[],
): Promise<FilesPosition | undefined> {
  const kept = fetched.filter(({ keptAs, bad }) => keptAs !== undefined && bad === undefined);
  if (before === undefined || kept.length === 0) return undefined;
  const known = await new Ledger(context, before.segments).lookUp(kept.map(({ path }) => path));
  const entries = kept.map(({ path, keptAs }): LedgerEntry => {
    const last = readVersions(known.get(path)).at(-1) as LedgerEntry;
    return { ...last, kept: [...keptIds([last]), keptAs as string] };
  });
  return { ...before, segments: await appendToLedger(context, context.scope, before.segments, entries) };
}
