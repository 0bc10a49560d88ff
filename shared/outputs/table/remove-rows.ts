import { isDeepStrictEqual } from 'node:util';
import type { TableLoad, TableName, TargetColumn } from '../../connectors/databases/table-writer.ts';
import { copyStatement } from '../../formats/write/copy-statement.ts';
import type { TableOutput } from '../../project/model.ts';
import { named } from '../../staging/column-types.ts';
import type { Retraction } from '../../staging/compare/find-rows.ts';
import { rowsInAll, type Workbench } from '../../staging/compare/workbench.ts';
import type { BatchContext, Part } from '../../staging/staged.ts';
import { runOfBatch, undoPrefix } from '../../state/keys.ts';
import { type Amendment, CannotUndo, type PastDelivery } from '../output.ts';
import { requireKept, requireOneTable } from '../undo-copies.ts';
import { rowsToRemove } from './staged-rows.ts';
import { locateTable } from './target.ts';

/** A table finds retracted rows by itself, so they are staged as its other rows are. */
export async function stageRemovals(bench: Workbench, output: TableOutput, given: Retraction[]): Promise<Amendment> {
  const { context } = bench;
  const prefix = output.mode === 'append' ? undoPrefix(context.scope, runOfBatch(context.batchId)) : undefined;
  const asCells = (part: Part): Promise<Part> =>
    bench.withRows([part], async (rows) => {
      const path = bench.scratchPath('.cells');
      await (await bench.db()).run(copyStatement(`FROM ${rows}`, part.columns, { format: 'cells' }), { path });
      return { ...(await bench.keep(path, part.rows, prefix)), columns: part.columns };
    });
  const retractions: Retraction[] = [];
  for (const retraction of given) {
    const parts: Part[] = [];
    for (const part of retraction.parts) parts.push(await bench.once(`cells of ${part.object}`, () => asCells(part)));
    retractions.push({ ...retraction, parts });
  }
  return { retractions };
}

/** None if the table has no such rows for certain. `held` are its columns. */
export function removalOf(
  { objects }: BatchContext,
  table: TableName,
  held: TargetColumn[],
  { parts, by, isByKey }: Retraction,
): TableLoad[] {
  const columns = by.flatMap((name) => named(held, name) ?? []);
  if (columns.length === 0 || (isByKey && columns.length < by.length)) return [];
  const rows = rowsToRemove(objects, parts, columns);
  if (isByKey) return [{ table, mode: 'evict', key: columns.map(({ name }) => name), columns, rows }];
  return [{ table, mode: 'remove', key: [], columns, others: held.filter((one) => !columns.includes(one)), rows }];
}

/** From the newest batch back: its rows go, and those that it removed come back. */
export async function undoTable(
  context: BatchContext,
  output: TableOutput,
  batches: PastDelivery[],
): Promise<Amendment> {
  requireOneTable(locateTable(context, output), batches);
  const parts: Part[] = [];
  const retractions: Retraction[] = [];
  for (const { id, delivery, replaced } of batches.filter(({ isUndone }) => !isUndone).reverse()) {
    if (delivery.parts.length === 0 && !delivery.retractions?.length && !replaced) continue;
    if (output.mode === 'merge' || replaced)
      throw new CannotUndo(
        `batch ${id} ${replaced ? 'replaced' : 'was merged into'} its rows, and the earlier ones are gone`,
      );
    const by = delivery.columns.map(({ name }) => name);
    const last = retractions.at(-1);
    // Each removal goes through the whole table, so batches that only added rows share one.
    if (last?.after === parts.length && isDeepStrictEqual(last.by, by)) last.parts.push(...delivery.parts);
    else if (delivery.parts.length > 0) retractions.push({ parts: [...delivery.parts], by, after: parts.length });
    parts.push(...(delivery.retractions ?? []).flatMap((retraction) => retraction.parts));
  }
  const going = retractions.flatMap((retraction) => retraction.parts);
  await requireKept(context, [...parts, ...going]);
  return { parts, retractions, removed: rowsInAll(going) };
}
