import { existsSync } from 'node:fs';
import { rmdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Message } from '../../base/messages.ts';
import { using } from '../../connectors/connectors.ts';
import { uploadOf } from '../../connectors/files/file-store.ts';
import type { BatchContext } from '../../staging/staged.ts';
import { folderOf, type InFolder, joinPath } from './paths.ts';

/** Writes and removes a file, whose name hides it from readers. Throws if it can't. */
export function checkFolder(context: BatchContext, output: InFolder): Promise<Message[]> {
  const path = joinPath(folderOf(context, output), `.dogear-check-${context.randomId()}`);
  const endpoint = context.endpoint(output.connection);
  return using(context.connectors.files(endpoint), async (store) => {
    const made = endpoint.settings.type === 'folder' ? missingFolders(dirname(store.locate(path))) : [];
    await store.write(path, uploadOf(Buffer.from('\n')));
    await store.remove(path);
    // A run may have begun to use them meanwhile.
    for (const folder of made) await rmdir(folder).catch(() => undefined);
    return [];
  });
}

/** Deepest first. */
function missingFolders(folder: string): string[] {
  return existsSync(folder) ? [] : [folder, ...missingFolders(dirname(folder))];
}
