import { Failed } from '../../base/errors.ts';
import { TABLE_LIMITS } from '../../connectors/databases/table-limits.ts';
import { quoteName } from '../../formats/duckdb-sql.ts';
import type { TableOutput } from '../../project/model.ts';
import { newColumnNames } from '../../staging/column-changes.ts';
import { named } from '../../staging/column-types.ts';
import type { BatchContext, OutputColumn } from '../../staging/staged.ts';
import { listColumns } from './target.ts';

export const HOW_TO_ACCEPT = 'add it to the table';

/** Stops, before a batch is sealed, at columns that the table may not or can't gain. It connects only if in doubt. */
export async function checkNewColumns(
  context: BatchContext,
  output: TableOutput,
  columns: OutputColumn[],
): Promise<void> {
  const limits = TABLE_LIMITS[context.endpoint(output.connection).settings.type];
  const faults = columns.flatMap(({ name }) => {
    const fault = limits?.nameFault(name);
    return fault === undefined ? [] : [{ name, fault }];
  });
  if (output.onNewColumn !== 'fail' && faults.length === 0) return;
  const existing = await listColumns(context, output);
  if (existing.length > 0) newColumnNames(output, existing, columns, HOW_TO_ACCEPT);
  if (existing.length > 0 && output.onNewColumn === 'ignore') return;
  const refused = faults.filter(({ name }) => !named(existing, name));
  if (refused.length === 0) return;
  const renames = refused.map(({ name }, index) => `${quoteName(name)} AS ${quoteName(otherName(name, index))}`);
  const reasons = refused.map(({ name, fault }) => `${name}, as ${fault}`);
  throw new Failed('BAD_COLUMN_NAME', `${output.name} can't have a column named ${reasons.join(', or ')}`, {
    node: output.name,
    hint:
      `Nothing was delivered. Rename it in a filter before ${output.name}, with ` +
      `select: ['* RENAME (${renames.join(', ').replaceAll("'", "''")})'], or list it under the input's "exclude".`,
  });
}

/** So few letters of any script are short enough everywhere. */
function otherName(name: string, index: number): string {
  return `${name.replace(/[^\p{L}\p{N}_]|[\u{10000}-\u{10FFFF}]/gu, '').slice(0, 19)}_${index + 1}`;
}
