import { using } from '../../connectors/connectors.ts';
import { TABLE_LIMITS } from '../../connectors/databases/table-limits.ts';
import type { TargetColumn } from '../../connectors/databases/table-writer.ts';
import { quoteName } from '../../formats/duckdb-sql.ts';
import type { FilesInput, Output, TableOutput } from '../../project/model.ts';
import type { ValueRule } from '../../staging/bad-rows.ts';
import { named } from '../../staging/column-types.ts';
import type { BatchContext, OutputColumn } from '../../staging/staged.ts';
import { tableOf } from '../locate.ts';

const ESCAPED_NUL = String.raw`(^|[^\\])(\\\\)*\\u0000`;

/** The values among `columns` that an output can't take as they are. */
export function valueRules(context: BatchContext, output: Output, columns: OutputColumn[]): ValueRule[] {
  if (output.kind === 'function') return [];
  const texts = columns.filter(({ type, untyped }) => !untyped && (type === 'text' || type === 'json'));
  const system = context.endpoint(output.connection).settings.type;
  if (output.kind === 'table') {
    return TABLE_LIMITS[system]?.textHoldsNul === false ? texts.map((column) => noNul(context, output, column)) : [];
  }
  return system === 's3' && output.catalog !== undefined && output.format === 'csv' ? texts.map(noLineBreak) : [];
}

export function listColumns(context: BatchContext, output: TableOutput): Promise<TargetColumn[]> {
  const opening = context.connectors.tableWriter(context.endpoint(output.connection));
  return using(opening, (writer) => writer.columns(tableOf(context, output)));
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

function noLineBreak({ name }: OutputColumn): ValueRule {
  return {
    column: name,
    broken: `regexp_matches(${quoteName(name)}::VARCHAR, '[\\r\\n]')`,
    reason: 'has a line break, where Athena would split the row of a CSV file in two',
    hint: 'Use the format parquet or jsonl, with another path and table, or replace the line breaks in a filter.',
  };
}

/** Whether a file's rows must say where they came from: to the output itself, or in case it rejects one. */
export function needsOrigins(output: Output, input: FilesInput): boolean {
  return output.lineage || (output.kind === 'table' && input.read.onBadRow === 'reject');
}
