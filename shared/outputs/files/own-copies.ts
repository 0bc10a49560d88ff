import { text } from 'node:stream/consumers';
import { using } from '../../connectors/connectors.ts';
import { type FileStore, uploadOf } from '../../connectors/files/file-store.ts';
import type { FilesOutput } from '../../project/model.ts';
import type { BatchContext } from '../../staging/staged.ts';
import { listRuns, resultsOf } from '../../state/run-records.ts';
import { folderOf, joinPath, pathsBelow, RECORD_FOLDER } from '../folders/paths.ts';
import type { Delivery } from '../output.ts';

// Raw copies keep their names, so only a list can tell them from other people's files when they are to be replaced.

const LIST = `${RECORD_FOLDER}/.copies-`;
const MOST_RUNS = 100;

/** A list goes in before the copies that it names. */
export function listCopies(
  context: BatchContext,
  store: FileStore,
  folder: string,
  { parts }: Delivery,
): Promise<void> {
  const paths = parts.map(({ path = '' }) => (folder === '' ? path : path.slice(folder.length + 1)));
  const bytes = Buffer.from(paths.map((path) => `${encodeURIComponent(path)}\n`).join(''));
  return store.write(joinPath(folder, LIST + context.batchId), uploadOf(bytes));
}

/** Those of the `visible` paths below an output's folder that Dogear copied there, and then the lists of them. */
export function ownCopies(
  context: BatchContext,
  output: FilesOutput,
  location: string,
  visible: string[],
): Promise<string[]> {
  const folder = folderOf(context, output);
  const endpoint = context.endpoint(output.connection);
  return using(context.connectors.files(endpoint), async (store) => {
    const lists: string[] = [];
    const listed = new Set<string>();
    for await (const name of pathsBelow(store, endpoint, joinPath(folder, RECORD_FOLDER))) {
      const path = `${RECORD_FOLDER}/${name}`;
      const entry = path.startsWith(LIST) ? await store.stat(joinPath(folder, path)) : undefined;
      if (entry === undefined) continue;
      lists.push(path);
      for (const line of (await text(store.read(entry))).split('\n')) listed.add(line);
    }
    if (lists.length === 0)
      return visible.length > 0 && (await wasReplacedUnlisted(context, output, location)) ? visible : [];
    return [...visible.filter((path) => listed.has(encodeURIComponent(path))), ...lists];
  });
}

/** A run that kept no list left nothing in the folder but its own copies. */
async function wasReplacedUnlisted(context: BatchContext, { name }: FilesOutput, location: string): Promise<boolean> {
  let seen = 0;
  for await (const run of listRuns(context, context.scope, { descending: true, limit: MOST_RUNS })) {
    const given = run.mode === 'live' ? resultsOf(run).map(({ outputs }) => outputs[name]) : [];
    if (given.some((one) => one?.location === location && one.files)) return true;
    if (++seen === MOST_RUNS) break;
  }
  return false;
}
