import type { Column as GlueColumn, StorageDescriptor, TableInput } from '@aws-sdk/client-glue';
import type { Column, ColumnType } from '../../base/columns.ts';
import type { FilesOutput } from '../../project/model.ts';
import { named } from '../../staging/column-types.ts';

const TEXT_FILES = {
  InputFormat: 'org.apache.hadoop.mapred.TextInputFormat',
  OutputFormat: 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat',
};
const PARQUET = 'org.apache.hadoop.hive.ql.io.parquet';

const STORAGE: Record<string, StorageDescriptor> = {
  parquet: {
    InputFormat: `${PARQUET}.MapredParquetInputFormat`,
    OutputFormat: `${PARQUET}.MapredParquetOutputFormat`,
    SerdeInfo: { SerializationLibrary: `${PARQUET}.serde.ParquetHiveSerDe` },
  },
  jsonl: { ...TEXT_FILES, SerdeInfo: { SerializationLibrary: 'org.openx.data.jsonserde.JsonSerDe' } },
  csv: {
    ...TEXT_FILES,
    // Our CSV has no escape character. This reader insists on one, so it gets one that text doesn't hold.
    SerdeInfo: {
      SerializationLibrary: 'org.apache.hadoop.hive.serde2.OpenCSVSerde',
      Parameters: { escapeChar: '\uE000' },
    },
  },
};

const IN_JSON: Partial<Record<ColumnType, string>> = {
  integer: 'bigint',
  double: 'double',
  boolean: 'boolean',
  date: 'date',
};
const IN_PARQUET: typeof IN_JSON = { ...IN_JSON, timestamp: 'timestamp', timestamptz: 'timestamp', binary: 'binary' };

/** In text files Athena reads only times with a space and no zone, so our ISO times are declared as strings. */
function glueType(type: ColumnType, format: FilesOutput['format']): string {
  if (format === 'csv') return 'string';
  return type.startsWith('decimal') ? type : ((format === 'parquet' ? IN_PARQUET : IN_JSON)[type] ?? 'string');
}

/** The table as it should be, keeping what `existing` has that the output says nothing about. */
export function glueTable(
  output: FilesOutput,
  { name, location, columns }: { name: string; location: string; columns: Column[] },
  existing: TableInput | undefined,
): TableInput {
  const partitions = Object.keys(output.partitionBy).map((key) => ({ name: key.toLowerCase() }));
  // CSV is read by position, so a column that shares a partition's name keeps its place under another.
  const renamed = (column: Column): Column[] =>
    output.format === 'csv' ? [{ ...column, name: `${column.name}_value` }] : [];
  const ours = columns
    .flatMap((column) => (named(partitions, column.name) ? renamed(column) : column))
    .map((column): GlueColumn => ({ Name: column.name.toLowerCase(), Type: glueType(column.type, output.format) }));
  const earlier = existing?.StorageDescriptor?.Columns ?? [];
  const find = (list: GlueColumn[], { Name }: GlueColumn): GlueColumn | undefined => list.find((c) => c.Name === Name);
  const afresh = ours.length > 0 && (output.mode === 'replace' || output.format === 'csv');
  const kept = afresh ? [] : earlier.filter((column) => !find(ours, column));
  return {
    Name: name,
    Description: existing?.Description,
    Owner: existing?.Owner,
    TableType: 'EXTERNAL_TABLE',
    Parameters: {
      ...existing?.Parameters,
      EXTERNAL: 'TRUE',
      classification: output.format === 'jsonl' ? 'json' : output.format,
      ...(output.format === 'csv' && { 'skip.header.line.count': '1' }),
    },
    PartitionKeys: partitions.map((key) => ({ Name: key.name, Type: 'string' })),
    StorageDescriptor: {
      ...STORAGE[output.format],
      Location: location,
      Columns: [...ours.map((column) => ({ ...find(earlier, column), ...column })), ...kept],
    },
  };
}
