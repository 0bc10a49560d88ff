import type { IcebergOutput } from '../../../project/model.ts';
import type { BatchContext } from '../../../staging/staged.ts';
import type { Upkeep } from '../../output.ts';
import { type IcebergTable, withTable } from '../table/table.ts';
import { compactOnce } from './compact.ts';
import { expireSnapshots } from './expire.ts';

/** Each piece of work is a commit of its own, so it can stop anywhere. `thorough` also does what isn't due yet. */
export async function keepUp(
  table: IcebergTable,
  { thorough }: { thorough: boolean },
): Promise<Omit<Upkeep, 'filesBefore' | 'filesAfter'>> {
  while (await compactOnce(table, thorough))
    if (table.context.outOfTime()) return { snapshotsExpired: 0, filesRemoved: 0, more: true };
  return { ...(await expireSnapshots(table, thorough)), more: false };
}

export function maintainTable(context: BatchContext, output: IcebergOutput): Promise<Upkeep> {
  return withTable(context, output, async (table) => {
    const count = (): Promise<number> => table.attempt(async ({ metadata }) => (await table.files(metadata)).length);
    const filesBefore = await count();
    const done = await keepUp(table, { thorough: true });
    return { filesBefore, filesAfter: await count(), ...done };
  });
}
