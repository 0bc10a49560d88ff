import { TableFault } from './faults.ts';
import { type Field, type Metadata, type PartitionField, specOf } from './metadata.ts';
import { isDecimal, sqlName } from './types.ts';

/** A plain value, or null, for each field of a partition spec. */
export type Partition = (string | null)[];

/** A partition field with the type of its values. */
export type TypedPartitionField = PartitionField & { type: string };

export function typedSpec(metadata: Metadata, specId: number): TypedPartitionField[] {
  // Later schemas have the wider types, and earlier ones the columns that were dropped.
  const fields = metadata.schemas.flatMap((schema) => schema.fields);
  return specOf(metadata, specId).fields.map((field) => {
    const { transform } = field;
    const source = fields.findLast(({ id }) => id === field['source-id'])?.type;
    if (/^(year|month|hour|bucket\[\d+\])$/.test(transform)) return { ...field, type: 'int' };
    if (transform === 'day') return { ...field, type: 'date' };
    if (/^(identity|void|truncate\[\d+\])$/.test(transform) && typeof source === 'string')
      return { ...field, type: source };
    throw new TableFault('unsupported', `has the partition ${field.name}, made by ${transform}`);
  });
}

/** The ids of the columns that the table has ever been partitioned by. */
export function partitionedColumns(metadata: Metadata): number[] {
  return metadata['partition-specs'].flatMap(({ fields }) => fields.map((field) => field['source-id']));
}

/** SQL for a row's plain partition value. Undefined if Dogear can't apply the transform to the column. */
export function transformSql(transform: string, source: Field): string | undefined {
  const { type } = source;
  const value = sqlName(source);
  if (transform === 'void') return 'NULL::VARCHAR';
  if (transform === 'identity') return identitySql(type, value);
  if (!isMoment(type)) return undefined;
  // Going by microseconds avoids the calendar library, which is many times slower.
  const moment = type === 'timestamptz' ? `make_timestamp(epoch_us(${value}))` : value;
  if (transform === 'year') return `year(${moment}) - 1970`;
  if (transform === 'month') return `(year(${moment}) - 1970) * 12 + month(${moment}) - 1`;
  if (transform === 'day') return `${moment}::DATE - DATE '1970-01-01'`;
  if (transform !== 'hour' || type === 'date') return undefined;
  return `(${moment}::DATE - DATE '1970-01-01') * 24 + hour(${moment})`;
}

export function isMoment(type: string): boolean {
  return type === 'date' || type.startsWith('timestamp');
}

function identitySql(type: string, value: string): string | undefined {
  if (type === 'date') return `${value} - DATE '1970-01-01'`;
  if (type.startsWith('time')) return `epoch_us(${value})`;
  if (type === 'boolean') return `${value}::INTEGER`;
  if (type === 'binary') return `lower(hex(${value}))`;
  if (isDecimal(type)) return `replace(${value}::VARCHAR, '.', '')::HUGEINT`;
  return type === 'double' || type === 'float' ? undefined : value;
}
