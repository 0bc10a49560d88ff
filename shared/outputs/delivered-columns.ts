import { using } from '../connectors/connectors.ts';
import type { Output } from '../project/model.ts';
import type { BatchContext } from '../staging/staged.ts';
import { knownColumns } from './known-columns.ts';
import { tableOf } from './locate.ts';

/** The names of the columns that the outputs have now. A table that isn't there has none. */
export async function deliveredColumns(context: BatchContext, outputs: Output[]): Promise<string[]> {
  const names: string[] = [];
  for (const output of outputs) {
    const columns: { name: string }[] | undefined =
      output.kind === 'table'
        ? await using(context.connectors.tableWriter(context.endpoint(output.connection)), (writer) =>
            writer.columns(tableOf(context, output)),
          )
        : await knownColumns(context, output);
    names.push(...(columns ?? []).map(({ name }) => name));
  }
  return names;
}
