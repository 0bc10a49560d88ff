import { Failed } from '../../base/errors.ts';
import { inOrder } from '../../base/in-order.ts';
import { counted, info, type Message } from '../../base/messages.ts';
import { eachDay } from '../../bookmarks/days.ts';
import type { FilesPosition } from '../../bookmarks/position.ts';
import { using } from '../../connectors/connectors.ts';
import type { FileStore } from '../../connectors/files/file-store.ts';
import type { FilesInput } from '../../project/model.ts';
import { fillPath } from '../../project/variables.ts';
import { keptIds, Ledger, readVersions } from '../../state/ledger/ledger.ts';
import type { LedgerEntry } from '../../state/ledger/segment.ts';
import type { InputPlan, PlanRequest } from '../input.ts';
import { sourceMessages, wasEdited } from '../source-note.ts';
import { gapIn } from './changed-files.ts';
import { findDeleted, noteLostFiles, pathsRead } from './deleted-files.ts';
import { earlierVersions } from './earlier-versions.ts';
import { type Fate, FateJudge, knownVersions } from './file-fate.ts';
import type { FilesContext, FilesShare, FilesWork, PlannedFile } from './files-work.ts';
import {
  daysToList,
  type FoundFile,
  filesSource,
  filledPlace,
  listMatching,
  statHinted,
  statMatching,
} from './find-files.ts';
import { earlierDays, lookBackFrom } from './look-back.ts';
import { planReadBack } from './read-back.ts';
import { cutIntoShares, oldestFirst } from './shares.ts';

/** Without `maxFiles`, a bookmarked input reads this many files in a run, so that its plan stays a modest size. */
const MOST_FILES = 100_000;
/** Listed files are looked up in the ledger this many at a time. */
const GROUP = 50_000;

interface NewFiles {
  matched: number;
  /** The oldest new files, up to the limit. */
  fresh: PlannedFile[];
  more: boolean;
  isCutShort?: true;
  retagged: LedgerEntry[];
  waiting: string[];
}

export function planFiles(
  context: FilesContext,
  request: PlanRequest<FilesPosition>,
): Promise<InputPlan<FilesWork, FilesShare>> {
  const { before, refresh } = request;
  if (request.readBack !== undefined && context.remembers) return planReadBack(context, before, request.readBack);
  return using(context.connectors.files(context.endpoint), async (store) => {
    const days = daysToList(context, (before ?? refresh?.replaces)?.days ?? request.missedDays);
    const source = filesSource(context);
    const hintable = context.remembers && (before?.source?.template ?? source.template) === source.template;
    const hinted =
      hintable && request.hinted !== undefined ? await statHinted(context, store, request.hinted) : undefined;
    const dropped = days === undefined ? [] : (request.dropped ?? []);
    const lookBack = days && (await lookBackFrom(context, before ?? refresh?.replaces, { days, source, dropped }));
    const earlier = days && lookBack && earlierDays(context, lookBack, days);
    const limit = context.remembers && !refresh ? (context.pipeline.maxFiles ?? MOST_FILES) : Number.POSITIVE_INFINITY;
    const read = await pathsRead(context, refresh?.replaces);
    const seen =
      context.input.onDeletedFile === 'remove' && context.remembers && !refresh ? new Set<string>() : undefined;
    const listing = withDropped(
      context,
      store,
      [...dropped, ...read.keys()],
      listMatching(context, store, days, earlier),
    );
    const found = await findNew(context, store, hinted === undefined ? listing : [hinted], { before, limit, seen });
    const deleted =
      seen && before && hinted === undefined && !found.isCutShort
        ? await findDeleted(context, store, before, { seen, days: days && [...(earlier ?? []), ...eachDay(days)] })
        : undefined;
    for (const file of found.fresh) if (read.delete(file.path)) file.isNeeded = true;
    const deferred = found.waiting.length > 0;
    const complete = hinted === undefined && !found.more && !deferred;
    const messages = [
      ...sourceMessages(before?.source, source),
      ...deferredMessages(found.waiting, 'too young or still being written'),
    ];
    if (refresh && found.waiting.length > 0)
      throw gapIn(`${found.waiting[0]} is younger than "minAge", or still being written`);
    const isEdited = wasEdited(refresh?.replaces?.source, source);
    if (refresh) messages.push(...noteLostFiles(context, read, { ...refresh, isEdited }));
    if (found.matched === 0 && hinted === undefined && before?.segments[0] === undefined) {
      messages.push(noFiles(context, store));
    }
    // With no bookmark, an emptied folder must still reach the outputs, to empty one that is replaced.
    const shares =
      found.fresh.length === 0 && !context.input.bookmark && !deferred
        ? [[]]
        : cutIntoShares(found.fresh, context.limits.share);
    const listed = context.input.bookmark
      ? undefined
      : { place: store.locate(filledPlace(context)), files: found.matched };
    return {
      work: {
        before,
        source,
        days,
        lookBack,
        listed,
        complete,
        retagged: found.retagged,
        deferred,
        deleted,
        isWhole: refresh && true,
        replaced: refresh?.replaces,
      },
      shares,
      more: found.more,
      messages,
    };
  });
}

/** A drop may name a file of a day that isn't listed. */
async function* withDropped(
  context: FilesContext,
  store: FileStore,
  dropped: string[],
  pages: AsyncIterable<FoundFile[]>,
): AsyncIterable<FoundFile[]> {
  const unlisted = new Set(dropped);
  for await (const page of pages) {
    if (unlisted.size > 0) for (const { path } of page) unlisted.delete(path);
    yield page;
  }
  yield await statMatching(context, store, [...unlisted]);
}

export function noFiles({ input, variables }: FilesContext, store: FileStore): Message {
  const folder = store.locate(fillPath(input.folder, variables));
  return info('NO_FILES', `No file in ${folder} matches`, { hint: 'If some should, check "folder" and "pattern".' });
}

export function deferredMessages(paths: string[], why: string): Message[] {
  if (paths.length === 0) return [];
  const named = `${paths.slice(0, 3).join(', ')}${paths.length > 3 ? ', …' : ''}`;
  return [
    info(
      'FILES_DEFERRED',
      `${counted(paths.length, 'file was', 'files were')} ${why}, and left for a later run: ${named}`,
    ),
  ];
}

async function findNew(
  context: FilesContext,
  store: FileStore,
  pages: AsyncIterable<FoundFile[]> | FoundFile[][],
  { before, limit, seen }: { before?: FilesPosition; limit: number; seen?: Set<string> },
): Promise<NewFiles> {
  const ledger = new Ledger(context, before?.segments ?? []);
  const judge = new FateJudge(context.input, store, context.clock.now());
  const found: NewFiles = { matched: 0, fresh: [], more: false, retagged: [], waiting: [] };
  let left: PlannedFile | undefined;
  for await (const group of grouped(pages)) {
    const known = await ledger.lookUp(group.map(({ path }) => path));
    const note = (file: FoundFile, fate: Fate): void =>
      noteFate(context.input, found, file, fate, known.get(file.path));
    if (seen !== undefined) for (const { path } of group) seen.add(path);
    const unsure = group.filter((file) => {
      const fate = judge.byListing(file, known.get(file.path));
      if (fate !== undefined) note(file, fate);
      return fate === undefined;
    });
    const judged = inOrder(unsure, async (file) => ({
      file,
      fate: await judge.byContents(file, known.get(file.path)),
    }));
    for await (const { file, fate } of judged) note(file, fate);

    found.matched += group.length;
    // A small file that is listed late mustn't overtake an older one that was left for the next run.
    found.fresh = found.fresh.filter((file) => left === undefined || oldestFirst(file, left) < 0).sort(oldestFirst);
    const most = Math.min(limit, countWithin(found.fresh, context.maxBytes));
    found.more ||= found.fresh.length > most;
    left = found.fresh[most] ?? left;
    found.fresh.length = most;
    if (group.length >= GROUP && context.outOfTime()) return cutShort(found, Number.isFinite(limit));
  }
  return found;
}

/** How many of the first files fit. At least one does. */
function countWithin(files: PlannedFile[], maxBytes = Number.POSITIVE_INFINITY): number {
  let bytes = 0;
  for (const [index, { size }] of files.entries()) {
    bytes += size;
    if (bytes > maxBytes && index > 0) return index;
  }
  return files.length;
}

/** A listing can't be resumed, so the run loads what it has found, and the next one lists afresh. */
function cutShort(found: NewFiles, mayLeaveSome: boolean): NewFiles {
  if (mayLeaveSome && found.fresh.length > 0) return { ...found, more: true, isCutShort: true };
  throw new Failed(
    'LISTING_TOO_LONG',
    `The folder holds over ${counted(found.matched, 'file')}, too many to list in one step`,
    {
      hint: 'Move files that were read out of it with a File Action, or put ${date} in the folder.',
    },
  );
}

function noteFate(input: FilesInput, found: NewFiles, file: FoundFile, fate: Fate, versions: LedgerEntry[] = []): void {
  if (fate.is === 'new') {
    const again = readVersions(versions).length > 0 || undefined;
    const earlier = again && earlierVersions(knownVersions(input, versions));
    const replaces = again && input.onChangedFile === 'replace' ? keptIds(versions) : undefined;
    found.fresh.push({ ...file, hash: fate.hash, again, earlier, replaces });
  } else if (fate.is !== 'known') found.waiting.push(file.path);
  else if (fate.retag !== undefined && found.retagged.length < MOST_FILES)
    found.retagged.push({ ...fate.entry, tag: fate.retag });
}

async function* grouped(pages: AsyncIterable<FoundFile[]> | FoundFile[][]): AsyncIterable<FoundFile[]> {
  let group = new Map<string, FoundFile>();
  for await (const page of pages) {
    for (const file of page) group.set(file.path, file);
    if (group.size < GROUP) continue;
    yield [...group.values()];
    group = new Map();
  }
  yield [...group.values()];
}
