import { Failed } from '../../base/errors.ts';
import { inGroups, LOCAL_FILES_AT_ONCE } from '../../base/in-groups.ts';
import type { Message } from '../../base/messages.ts';
import { using } from '../../connectors/connectors.ts';
import type { FilesOutput } from '../../project/model.ts';
import type { BatchContext } from '../../staging/staged.ts';
import { guardDestination } from '../destinations/guard.ts';
import { folderDestination } from '../folders/folder-marks.ts';
import { folderOf } from '../folders/paths.ts';
import { releaseNames } from '../folders/reserved-names.ts';
import { rememberColumns } from '../known-columns.ts';
import { type DeliverOptions, type Delivery, type DeliveryOutcome, isReplaced } from '../output.ts';
import { updateCatalog } from './glue-catalog.ts';
import { listCopies } from './own-copies.ts';

/** New files go in before old ones go out, so that a failure never leaves less than there was. */
export async function deliverFiles(
  context: BatchContext,
  output: FilesOutput,
  delivery: Delivery,
  { resume, hooks }: DeliverOptions,
): Promise<DeliveryOutcome> {
  // Files appear one by one, so the mark goes first.
  const messages = resume === 0 && output.mode === 'append' ? await leaveMark(context, output) : [];
  return using(context.connectors.files(context.endpoint(output.connection)), async (store) => {
    const files = [...delivery.parts, ...delivery.rejected, ...(delivery.rewritten ?? [])];
    const stop = (): boolean => context.outOfTime();
    // Writes that haven't been refused outright, and so may have left a file.
    let unrefused = resume;
    async function write({ path = '', object, size }: (typeof files)[number]): Promise<void> {
      unrefused++;
      await store.write(path, context.objects.upload(object, size)).catch((error: unknown) => {
        if (error instanceof Failed) unrefused--;
        throw error;
      });
    }

    if (output.format === 'raw' && output.mode === 'replace' && resume === 0)
      await listCopies(context, store, folderOf(context, output), delivery);
    await hooks?.beforeWriting();
    const atOnce = store.isLocal ? LOCAL_FILES_AT_ONCE : undefined;
    const written = await inGroups(files, write, { from: Math.min(resume, files.length), stop, atOnce }).catch(
      async (error: unknown) => {
        if (unrefused === 0) await hooks?.wroteNothing();
        throw error;
      },
    );
    if (written < files.length) return { status: 'paused', resume: written };
    if (isReplaced(context, output) || delivery.remove.length > 0) await hooks?.beforeReplacing();
    const from = Math.max(resume - files.length, 0);
    const removed = await inGroups(delivery.remove, (path) => store.remove(path), { from, stop });
    if (removed < delivery.remove.length) return { status: 'paused', resume: files.length + removed };
    if (output.format === 'raw')
      await releaseNames(context, { node: output.name, folder: store.locate(folderOf(context, output)) });
    await updateCatalog(context, output, delivery);
    await rememberColumns(context, output, delivery.columns);
    return { status: 'done', messages };
  });
}

function leaveMark(context: BatchContext, output: FilesOutput): Promise<Message[]> {
  const folder = folderDestination(context, output);
  return folder.open(async (opened) => (await guardDestination(context, output, folder, opened)).record(opened));
}
