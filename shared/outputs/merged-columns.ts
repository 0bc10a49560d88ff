import { traitsOf } from '../project/input-traits.ts';
import type { IcebergOutput, TableOutput } from '../project/model.ts';
import { sourceOf } from '../project/templates.ts';
import { named } from '../staging/column-types.ts';
import { nodesBelow } from '../staging/flow.ts';
import type { BatchContext, OutputColumn } from '../staging/staged.ts';
import { scopeKey } from '../state/keys.ts';
import { getItem, keyHash, updateItem } from '../state/stored.ts';
import type { ItemKey } from '../state/stores/item-store.ts';

// A record that leaves out a key has NULL there, whether or not another record of its batch has the key. So a merge
// must tell the columns that it has filled before from those that belong to someone else, and it remembers their names.

/** An output, and whatever names its table within its connection. */
type MergeTarget = [output: TableOutput | IcebergOutput, table: unknown];

/** None where every row has every column. A change to what the pipeline selects or excludes starts afresh. */
function keyOf(context: BatchContext, [output, table]: MergeTarget): ItemKey | undefined {
  if (output.mode !== 'merge') return undefined;
  const { pipeline, scope } = context;
  const input = sourceOf(pipeline, output.from);
  if (input === undefined || traitsOf(input).hasFixedColumns) return undefined;
  const choice = [input.exclude, nodesBelow(pipeline, input.name).filters.flatMap(({ select }) => select ?? [])];
  const sort = keyHash(JSON.stringify([output.name, output.connection, table, choice]));
  return { partition: `columns/${scopeKey(scope)}`, sort };
}

/** The table's columns that earlier batches filled and this one lacks. */
export async function lackingColumns<C extends { name: string }>(
  context: BatchContext,
  target: MergeTarget,
  staged: OutputColumn[],
  table: C[],
): Promise<C[]> {
  const key = keyOf(context, target);
  const filled = (key && (await getItem<{ name: string }[]>(context, key))) ?? [];
  return filled.filter(({ name }) => !named(staged, name)).flatMap(({ name }) => named(table, name) ?? []);
}

export async function rememberMerged(
  context: BatchContext,
  target: MergeTarget,
  staged: OutputColumn[],
): Promise<void> {
  const key = keyOf(context, target);
  if (key === undefined) return;
  await updateItem<{ name: string }[]>(context, key, (filled = []) => {
    const fresh = staged.filter(({ name }) => !named(filled, name)).map(({ name }) => ({ name }));
    return fresh.length === 0 ? undefined : [...filled, ...fresh];
  });
}
