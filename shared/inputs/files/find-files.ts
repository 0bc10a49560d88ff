import { inOrder } from '../../base/in-order.ts';
import { daysToRead, eachDay } from '../../bookmarks/days.ts';
import type { Days, SourceNote } from '../../bookmarks/position.ts';
import type { FileEntry, FileStore } from '../../connectors/files/file-store.ts';
import { mentionsDate } from '../../project/dated.ts';
import { fileMatcher, isTemporaryName, matchPath } from '../../project/file-match.ts';
import { fillPath } from '../../project/variables.ts';
import { onDay, sourceNote } from '../source-note.ts';
import type { FilesContext } from './files-work.ts';

export interface FoundFile extends FileEntry {
  /** Its path below the input's folder. */
  name: string;
}

/** The days whose files a run looks for, if the input is dated and catches up. */
export function daysToList({ input, remembers, date }: FilesContext, left: Days | undefined): Days | undefined {
  return mentionsDate(input) && input.catchUp && remembers ? daysToRead(left, date) : undefined;
}

/** Pages of the files that the input matches, each file once. `earlier` are more days to look at. */
export async function* listMatching(
  context: FilesContext,
  store: FileStore,
  days: Days | undefined,
  earlier: string[] = [],
): AsyncIterable<FoundFile[]> {
  const { input } = context;
  const folders = new Map<string, { matchers: ((name: string) => boolean)[]; files: Set<string> }>();
  for (const day of days === undefined ? [context.date] : [...earlier, ...eachDay(days)]) {
    const variables = onDay(context.variables, day);
    const folder = fillPath(input.folder, variables);
    const wanted = folders.get(folder) ?? { matchers: [], files: new Set() };
    wanted.matchers.push(fileMatcher(input, variables));
    if (input.file !== undefined) wanted.files.add(join(folder, fillPath(input.file, variables)));
    folders.set(folder, wanted);
  }
  for (const [folder, { matchers, files }] of folders) {
    const pages = input.file === undefined ? store.list(folder) : [await statAll(store, [...files])];
    const isRead = (name: string): boolean => !isTemporaryName(name) && matchers.some((matches) => matches(name));
    for await (const page of pages) {
      const named = page.map((entry) => ({ ...entry, name: below(folder, entry.path) }));
      const found = named.filter(({ name }) => isRead(name));
      const links = found.filter(({ isLink }) => isLink);
      const twins = await duplicateLinks(store, links, (_, name) => isRead(name));
      yield found.filter((file) => !twins.has(file));
    }
  }
}

/** The hinted files, or undefined if one isn't there: the event may have encoded its key differently, so the caller lists. */
export async function statHinted(
  context: FilesContext,
  store: FileStore,
  paths: string[],
): Promise<FoundFile[] | undefined> {
  const found = await statMatching(context, store, paths);
  return found.length < paths.filter((path) => nameOf(context, path) !== undefined).length ? undefined : found;
}

/** Those of the paths that the input reads, on whatever day, and that are there. */
export async function statMatching(context: FilesContext, store: FileStore, paths: string[]): Promise<FoundFile[]> {
  const named = new Map(paths.map((path) => [path, nameOf(context, path)]));
  const wanted = paths.filter((path) => named.get(path) !== undefined);
  const found = (await statAll(store, wanted)).map((entry) => ({ ...entry, name: named.get(entry.path) as string }));
  const twins = await duplicateLinks(store, found, (folder, name) => nameOf(context, join(folder, name)) !== undefined);
  return found.filter((file) => !twins.has(file));
}

/** The links among `files` to another file in the input's folder that is read too, whose rows would come twice. */
async function duplicateLinks(
  store: FileStore,
  files: FoundFile[],
  isRead: (folder: string, name: string) => boolean,
): Promise<Set<FoundFile>> {
  const isTwin = async ({ path, name }: FoundFile): Promise<boolean> => {
    const folder = path.slice(0, -name.length).slice(0, -1);
    const [top, target] = await Promise.all([store.realPath?.(folder), store.realPath?.(path)]);
    const prefix = top?.replace(/\/?$/, '/');
    if (prefix === undefined || !target?.startsWith(prefix)) return false;
    return target !== prefix + name && isRead(folder, target.slice(prefix.length));
  };
  const twins = new Set<FoundFile>();
  for await (const twin of inOrder(files, async (file) => ((await isTwin(file)) ? file : undefined)))
    if (twin !== undefined) twins.add(twin);
  return twins;
}

/** What the input reads on the run's day, from the connection's root. */
export function filledPlace({ input, variables }: FilesContext): string {
  return join(fillPath(input.folder, variables), fillPath(input.file ?? input.pattern ?? '**', variables));
}

/** A path's name below the input's folder, on whatever day, or undefined if the input doesn't read it. */
export function nameOf(context: FilesContext, path: string): string | undefined {
  const { pipeline, input } = context;
  const { date: _, ...fixed } = context.variables;
  const variables = onDay(context.variables, matchPath(pipeline, input, path, fixed)?.date ?? context.date);
  const folder = fillPath(input.folder, variables);
  const name = below(folder, path);
  return join(folder, name) === path && !isTemporaryName(name) && fileMatcher(input, variables)(name)
    ? name
    : undefined;
}

async function statAll(store: FileStore, paths: string[]): Promise<FileEntry[]> {
  const entries: FileEntry[] = [];
  for await (const entry of inOrder(paths, (path) => store.stat(path))) if (entry !== undefined) entries.push(entry);
  return entries;
}

function below(folder: string, path: string): string {
  return folder === '' ? path : path.slice(folder.length + 1);
}

function join(folder: string, name: string): string {
  return folder === '' ? name : `${folder}/${name}`;
}

export function filesSource(context: FilesContext): SourceNote {
  const { folder, file, pattern } = context.input;
  return sourceNote(context, `files ${[folder, file ?? pattern ?? '**'].filter((part) => part !== '').join('/')}`);
}
