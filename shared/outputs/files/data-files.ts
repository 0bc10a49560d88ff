import { asDogearError } from '../../base/errors.ts';
import { type Endpoint, using } from '../../connectors/connectors.ts';
import type { FileStore } from '../../connectors/files/file-store.ts';
import type { FilesOutput } from '../../project/model.ts';
import type { BatchContext } from '../../staging/staged.ts';
import { folderOf } from '../locate.ts';

const HIDDEN = /(^|\/)[._]/;

/** The paths below an output's folder that readers take for data. The listing stops once it has `enough`. */
export function dataFiles(
  context: BatchContext,
  output: FilesOutput,
  enough = Number.POSITIVE_INFINITY,
): Promise<string[]> {
  const endpoint = context.endpoint(output.connection);
  return using(context.connectors.files(endpoint), async (store) => {
    const paths: string[] = [];
    for await (const path of pathsBelow(store, endpoint, folderOf(context, output)))
      if (!HIDDEN.test(path) && paths.push(path) >= enough) break;
    return paths;
  });
}

/** The path of every file below a folder that is written to, from that folder. */
export async function* pathsBelow(store: FileStore, endpoint: Endpoint, folder: string): AsyncGenerator<string> {
  try {
    for await (const page of store.list(folder))
      for (const { path } of page) yield folder === '' ? path : path.slice(folder.length + 1);
  } catch (error) {
    // The first write makes a folder's root.
    if (endpoint.settings.type !== 'folder' || asDogearError(error).code !== 'LOCATION_MISSING') throw error;
  }
}
