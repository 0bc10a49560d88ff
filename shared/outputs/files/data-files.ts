import { using } from '../../connectors/connectors.ts';
import type { FilesOutput } from '../../project/model.ts';
import type { BatchContext } from '../../staging/staged.ts';
import { folderOf, pathsBelow } from '../folders/paths.ts';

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
