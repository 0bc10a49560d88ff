import { TABLE_LIMITS } from '../../connectors/databases/table-limits.ts';
import { quoteName } from '../../formats/duckdb-sql.ts';
import type { TableOutput } from '../../project/model.ts';
import { isText, named } from '../../staging/column-types.ts';
import type { BatchContext, OutputColumn, ValueRule } from '../../staging/staged.ts';
import { listColumns } from './target.ts';

const ESCAPED_NUL = String.raw`(^|[^\\])(\\\\)*\\u0000`;

/** The values among `columns` that the output's database can't take as they are. */
export function valueRules(context: BatchContext, output: TableOutput, columns: OutputColumn[]): ValueRule[] {
  const limits = TABLE_LIMITS[context.endpoint(output.connection).settings.type];
  return limits?.textHoldsNul === false ? columns.filter(isText).map((column) => noNul(context, output, column)) : [];
}

function noNul(context: BatchContext, output: TableOutput, { name, type }: OutputColumn): ValueRule {
  const value = `${quoteName(name)}::VARCHAR`;
  const json = type === 'json';
  return {
    column: name,
    broken: json ? `regexp_matches(${value}, '${ESCAPED_NUL}')` : `contains(${value}, chr(0))`,
    reason: "has a NUL character, which PostgreSQL's text and jsonb can't hold",
    hint: json
      ? 'Correct the source, or make the column json, which keeps the escape.'
      : `Correct the source, or in a filter select "* REPLACE (replace(${quoteName(name)}, chr(0), '') AS ${quoteName(name)})".`,
    async applies() {
      const table = await listColumns(context, output);
      const target = named(table, name);
      if (target === undefined) return table.length === 0 || output.onNewColumn !== 'ignore';
      const { kind } = target.capacity;
      return json ? kind === 'parsed-json' || kind === 'array' : kind !== 'binary';
    },
  };
}
