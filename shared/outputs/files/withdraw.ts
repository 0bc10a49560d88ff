import { inGroups } from '../../base/in-groups.ts';
import { using } from '../../connectors/connectors.ts';
import type { BatchContext } from '../../staging/staged.ts';
import { outputNamed, tableOf } from '../locate.ts';
import type { Delivery } from '../output.ts';
import { pathsOf } from './file-plan.ts';

/** Whether the destination itself says that it has none of a delivery. With `forGood`, a table will never take it. */
export async function disclaims(context: BatchContext, delivery: Delivery, forGood: boolean): Promise<boolean> {
  const output = outputNamed(context, delivery.output);
  if (output.kind === 'function') return false;
  const endpoint = context.endpoint(output.connection);
  if (output.kind === 'table') {
    const key = { table: tableOf(context, output), batch: context.batchId, output: output.name };
    return using(context.connectors.tableWriter(endpoint), async (writer) => {
      const receipt = await writer.receipt(key);
      if (receipt !== undefined || !forGood) return receipt === undefined;
      await writer.markVoid(key, 'the output was given another table');
      return (await writer.receipt(key))?.status === 'void';
    });
  }
  return using(context.connectors.files(endpoint), async (store) => {
    for (const path of pathsOf(delivery)) if ((await store.stat(path)) !== undefined) return false;
    return true;
  });
}

/** Removes the files of a delivery. Raw copies stay, because a later batch may have written under their names. */
export async function withdrawFiles(context: BatchContext, delivery: Delivery): Promise<void> {
  const output = outputNamed(context, delivery.output);
  if (output.kind !== 'files' || output.format === 'raw') return;
  await using(context.connectors.files(context.endpoint(output.connection)), (store) =>
    inGroups(pathsOf(delivery), (path) => store.remove(path)),
  );
}
