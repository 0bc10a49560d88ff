import { rm } from 'node:fs/promises';
import { DogearError, Failed } from '../../base/errors.ts';
import { inOrder } from '../../base/in-order.ts';
import { type Message, warning } from '../../base/messages.ts';
import { using } from '../../connectors/connectors.ts';
import { FileChanged, type FileStore } from '../../connectors/files/file-store.ts';
import type { FileNote, FileReader, SourceFile } from '../../formats/file-reader.ts';
import type { Loaded, LoadTools } from '../input.ts';
import { cutLine, gapIn } from './changed-files.ts';
import { earlierReadings, goesOnAtLine } from './earlier-versions.ts';
import { type Fetched, fetchFile, IN_MEMORY_BYTES } from './fetch-file.ts';
import { trustedTags } from './file-fate.ts';
import type { FetchedFile, FilesContext, FilesResult, FilesShare, FilesWork, PlannedFile } from './files-work.ts';
import { HeaderNames } from './header-names.ts';
import { inPlace } from './in-place.ts';

type FetchedCopy = { planned: PlannedFile; trusted: boolean } & Fetched;
type Fetch = FetchedCopy | ({ planned: PlannedFile } & ({ unreadable: Message } | { changed: true }));

/** Files are fetched ahead of the reader up to this many bytes. */
const AHEAD_BYTES = 128 << 20;

/** `from` and `resume` are indexes into the share. */
export async function loadFiles(
  context: FilesContext,
  work: FilesWork,
  share: FilesShare,
  tools: LoadTools,
  from = 0,
): Promise<Loaded<FilesResult, number>> {
  const { copies, rows } = context.needs;
  const parses = context.input.read.format !== 'raw' && rows;
  if (work.deferred) refuseGap(context, work, 'A file is younger than "minAge"');
  return using(context.connectors.files(context.endpoint), async (store) => {
    if (parses && from < share.length) tools.stager.expectTable();
    const headers = new HeaderNames(context, tools.deliveredColumns);
    const reader = parses ? await openReader(context, work, tools, headers) : undefined;
    const result: FilesResult = { files: [], changed: [], messages: [] };
    const trustedTag = trustedTags(store, context.clock.now());
    const fetches = inOrder(
      share.slice(from),
      (file) => fetchPlanned(context, store, { planned: file, trusted: trustedTag(file) !== undefined }, tools.scratch),
      (file) => file.size / AHEAD_BYTES,
    );
    const handOn = async (
      file: SourceFile,
      { name, earlier, replaces }: PlannedFile,
    ): Promise<FileNote | undefined> => {
      if (copies) await tools.stager.addRaw(file, name);
      if (reader === undefined) return discard(file);
      const readings = earlier === undefined ? [] : await earlierReadings(file, earlier);
      const isWhole = replaces !== undefined && !(await goesOnAtLine(file, readings));
      return reader.add(file, context.remembers ? (isWhole ? [] : readings) : undefined);
    };
    let next = from;
    try {
      for await (const fetch of fetches) {
        if ('changed' in fetch) {
          refuseGap(context, work, `${fetch.planned.path} changed while it was being read`);
          result.changed.push(fetch.planned.path);
        } else if ('unreadable' in fetch) {
          result.messages.push(fetch.unreadable);
          result.withheld = true;
        } else {
          const reading = handOn(fetch.file, fetch.planned);
          const hash = (await fetch.readBy?.(reading)) ?? fetch.hash;
          const note = await reading;
          if (note?.cut !== undefined) result.messages.push(cutLine(context, fetch.file.path, note.cut));
          result.files.push(fetchedFile(store, fetch, { hash, note, isCopied: copies, keptAs: tools.keptAs }));
        }
        tools.advance({ files: 1 });
        next++;
        if (tools.outOfTime()) break;
      }
      if (reader !== undefined) await finishReading(reader, tools, result);
    } finally {
      await reader?.close?.();
    }
    headers.requireSure();
    refuseSkipped(context, work, share, result.messages);
    return { result, resume: next < share.length ? next : undefined };
  });
}

/** A raw output gets the whole of a file that has only grown. */
function fetchedFile(
  store: FileStore,
  { planned, trusted, file }: FetchedCopy,
  { hash, note, isCopied, keptAs }: Pick<FetchedFile, 'hash' | 'keptAs'> & { note?: FileNote; isCopied: boolean },
): FetchedFile {
  const { path, name, modifiedAt, tag, again, earlier = [], replaces } = planned;
  const isWhole = file.size > 0 && (isCopied || !note?.hasGrown);
  const isTagVersion = store.tagResolution === undefined;
  return {
    path,
    name,
    modifiedAt,
    tag,
    again,
    size: file.size,
    hash: isTagVersion ? undefined : hash,
    contents: isTagVersion ? hash : undefined,
    trusted,
    text: note?.text,
    lastRejected: note?.lastRejected,
    reloaded: (earlier.length > 0 && isWhole) || undefined,
    // A file with no bytes at all may be one that is about to be written.
    replaces: isWhole ? replaces : undefined,
    keptAs,
  };
}

async function discard(file: SourceFile): Promise<undefined> {
  if ('localPath' in file) await rm(file.localPath, { force: true });
}

function openReader(
  { input, test, needs }: FilesContext,
  work: FilesWork,
  tools: LoadTools,
  headers: HeaderNames,
): Promise<FileReader> {
  return tools.openFileReader({
    settings: input.read,
    exclude: input.exclude,
    // A file that was read once and can't be now is in doubt, and no reason to give up on the others.
    onBadFile: work.readBack === undefined ? input.onBadFile : 'skip',
    lineage: needs.origins,
    suggest: test,
    scratch: tools.scratch,
    nameColumns: (titles, file) => headers.of(titles, file),
    take: (table) => tools.stager.add(table),
    reject: (rows) => tools.stager.reject(rows),
  });
}

async function fetchPlanned(
  context: FilesContext,
  store: FileStore,
  { planned, trusted }: Pick<FetchedCopy, 'planned' | 'trusted'>,
  scratch: string,
): Promise<Fetch> {
  try {
    const stays = store.isLocal && trusted && planned.hash === undefined && planned.size > IN_MEMORY_BYTES;
    const fetched = await (stays ? inPlace(store, planned) : fetchFile(store, planned, scratch));
    if (planned.hash !== undefined && planned.hash !== fetched.hash) return { planned, changed: true };
    return { planned, trusted, ...fetched };
  } catch (error) {
    if (error instanceof FileChanged) return { planned, changed: true };
    if (!(error instanceof DogearError && error.code === 'BAD_FILE' && context.input.onBadFile === 'skip')) throw error;
    // It isn't remembered as bad: an archived or locked file becomes readable without changing.
    return { planned, unreadable: warning(error.code, error.message, { ...error.details, file: planned.path }) };
  }
}

/** Replacing an output without a file that is merely being rewritten would drop that file's rows. */
function refuseGap({ test, needs }: FilesContext, { isWhole }: FilesWork, reason: string): void {
  if (!test && (needs.whole || isWhole)) throw gapIn(reason);
}

/** Replacing an output without a file that was skipped as bad would drop that file's rows. */
function refuseSkipped(
  { test, needs }: FilesContext,
  { isWhole }: FilesWork,
  share: FilesShare,
  messages: Message[],
): void {
  const isNeeded = (path?: string): boolean =>
    needs.whole || (isWhole === true && share.some((file) => file.path === path && file.isNeeded));
  const skipped = messages.find(({ code, file }) => code === 'BAD_FILE' && isNeeded(file));
  if (skipped === undefined || test) return;
  throw new Failed('BAD_FILE', skipped.text, {
    file: skipped.file,
    line: skipped.line,
    hint:
      'Skipping it would remove its rows from the output, so nothing was replaced. Correct the file, or take it ' +
      `out of the folder or the "pattern". ${skipped.hint ?? ''}`.trimEnd(),
  });
}

async function finishReading(reader: FileReader, { stager }: LoadTools, result: FilesResult): Promise<void> {
  const { badFiles, messages, suggestedColumns } = await reader.finish();
  const reasons = new Map(badFiles.map(({ path, message }) => [path, message.text]));
  for (const file of result.files) if (reasons.has(file.path)) file.bad = reasons.get(file.path);
  for (const path of reasons.keys()) stager.dropRaw(path);
  result.messages = [...new Set([...result.messages, ...badFiles.map(({ message }) => message), ...messages])];
  result.suggestedColumns = suggestedColumns;
}
