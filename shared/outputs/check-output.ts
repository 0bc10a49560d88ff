import { existsSync } from 'node:fs';
import { rmdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { Readable } from 'node:stream';
import { asDogearError } from '../base/errors.ts';
import { type Message, warning } from '../base/messages.ts';
import { using } from '../connectors/connectors.ts';
import type { FilesOutput, Output, TableOutput } from '../project/model.ts';
import { named } from '../staging/column-types.ts';
import type { BatchContext } from '../staging/staged.ts';
import { joinPath } from './files/file-names.ts';
import { invoke } from './function/deliver-function.ts';
import { folderOf, tableLabel, tableOf } from './locate.ts';

/** What stands in the way of a delivery to this output. It never throws. */
export async function checkOutput(context: BatchContext, output: Output): Promise<Message[]> {
  try {
    if (output.kind === 'table') return await checkTable(context, output);
    await (output.kind === 'files' ? checkFolder(context, output) : invoke(output));
    return [];
  } catch (error) {
    return asDogearError(error).messages.map((message) => ({ node: output.name, ...message }));
  }
}

/** The probe's name is hidden from readers for the moment that it is there. */
function checkFolder(context: BatchContext, output: FilesOutput): Promise<void> {
  const path = joinPath(folderOf(context, output), `.dogear-check-${context.randomId()}`);
  const endpoint = context.endpoint(output.connection);
  return using(context.connectors.files(endpoint), async (store) => {
    const made = endpoint.settings.type === 'folder' ? missingFolders(dirname(store.locate(path))) : [];
    await store.write(path, { size: 1, open: async () => Readable.from([Buffer.from('\n')]) });
    await store.remove(path);
    // A run may have begun to use them meanwhile.
    for (const folder of made) await rmdir(folder).catch(() => undefined);
  });
}

/** Deepest first. */
function missingFolders(folder: string): string[] {
  return existsSync(folder) ? [] : [folder, ...missingFolders(dirname(folder))];
}

function checkTable(context: BatchContext, output: TableOutput): Promise<Message[]> {
  const table = tableOf(context, output);
  return using(context.connectors.tableWriter(context.endpoint(output.connection)), async (writer) => {
    await writer.checkRights(table, output.mode);
    const columns = await writer.columns(table);
    const missing = columns.length === 0 ? [] : output.key.filter((name) => !named(columns, name));
    const details = { node: output.name, hint: 'Correct "key", or add the column and fill it in.' };
    return missing.map((name) =>
      warning('KEY_MISSING', `The table ${tableLabel(table)} has no column ${name}`, details),
    );
  });
}
