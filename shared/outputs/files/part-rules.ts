import { quoteName } from '../../formats/duckdb-sql.ts';
import type { FileFormat } from '../../formats/write/copy-statement.ts';
import type { FilesOutput } from '../../project/model.ts';
import { referencesIn } from '../../project/variables.ts';
import { isText, widerInText, widerType } from '../../staging/column-types.ts';
import type { BatchContext, OutputColumn, PartRules, ValueRule } from '../../staging/staged.ts';
import { forgetColumns, knownColumns } from '../known-columns.ts';
import { dataFiles } from './data-files.ts';
import { partitionFolder } from './file-names.ts';

/** A variable that gives the output another folder from run to run. */
const CHANGING = /^(date|run_id)$|_(time|start|end)$/;

export function filePartRules(context: BatchContext, output: FilesOutput): PartRules {
  const names = Object.keys(output.partitionBy);
  const rules: PartRules = {
    file: output as FileFormat,
    earlierColumns: () => knownColumns(context, output),
    async startsAfresh(test) {
      if (referencesIn(output.path).some(({ name }) => CHANGING.test(name))) return false;
      if ((await dataFiles(context, output, 1)).length > 0) return false;
      if (!test) await forgetColumns(context, output);
      return true;
    },
    wider: output.format === 'parquet' ? widerType : widerInText,
    partitions: {
      by: Object.values(output.partitionBy),
      place: (values) => names.map((name, index) => partitionFolder(name, values[index] ?? null)).join('/'),
    },
  };
  if (output.catalog === undefined) return rules;

  // Athena has no type for a time of day, can't read Parquet files whose types differ, and ignores a CSV file's header.
  rules.storedTypes = { time: 'text' };
  if (output.format === 'parquet') rules.wider = () => undefined;
  rules.positional = output.format === 'csv';
  if (output.format === 'csv' && context.endpoint(output.connection).settings.type === 's3')
    rules.valueRules = (columns) => columns.filter(isText).map(noLineBreak);
  return rules;
}

function noLineBreak({ name }: OutputColumn): ValueRule {
  return {
    column: name,
    broken: `regexp_matches(${quoteName(name)}::VARCHAR, '[\\r\\n]')`,
    reason: 'has a line break, where Athena would split the row of a CSV file in two',
    hint: 'Use the format parquet or jsonl, with another path and table, or replace the line breaks in a filter.',
  };
}
