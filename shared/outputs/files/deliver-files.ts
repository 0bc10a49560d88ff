import { Failed } from '../../base/errors.ts';
import { inGroups } from '../../base/in-groups.ts';
import { using } from '../../connectors/connectors.ts';
import type { FilesOutput } from '../../project/model.ts';
import type { BatchContext } from '../../staging/staged.ts';
import { folderOf } from '../locate.ts';
import type { Delivery, DeliveryOutcome } from '../output.ts';
import { updateCatalog } from './glue-catalog.ts';
import { listCopies } from './own-copies.ts';
import { releaseNames } from './reserved-names.ts';

/** How a run follows a delivery. Each may throw, to stop a worker that is late. */
export interface DeliveryHooks {
  beforeWriting(): Promise<void>;
  /** The destination refused every write since `beforeWriting`. */
  wroteNothing(): Promise<void>;
  /** The new files are in, and take the place of earlier ones. */
  beforeReplacing(): Promise<void>;
}

/** New files go in before old ones go out, so that a failure never leaves less than there was. */
export function deliverFiles(
  context: BatchContext,
  output: FilesOutput,
  delivery: Delivery,
  resume: number,
  hooks?: DeliveryHooks,
): Promise<DeliveryOutcome> {
  return using(context.connectors.files(context.endpoint(output.connection)), async (store) => {
    const files = [...delivery.parts, ...delivery.rejected];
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
    const written = await inGroups(files, write, { from: Math.min(resume, files.length), stop }).catch(
      async (error: unknown) => {
        if (unrefused === 0) await hooks?.wroteNothing();
        throw error;
      },
    );
    if (written < files.length) return { status: 'paused', resume: written };
    if (output.mode === 'replace' || delivery.remove.length > 0) await hooks?.beforeReplacing();
    const from = Math.max(resume - files.length, 0);
    const removed = await inGroups(delivery.remove, (path) => store.remove(path), { from, stop });
    if (removed < delivery.remove.length) return { status: 'paused', resume: files.length + removed };
    if (output.format === 'raw')
      await releaseNames(context, { node: output.name, folder: store.locate(folderOf(context, output)) });
    return { status: 'done', messages: await updateCatalog(context, output, delivery) };
  });
}
