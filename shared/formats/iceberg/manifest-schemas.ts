import { decimalSize } from '../../base/columns.ts';
import type { TypedPartitionField } from './partitions.ts';
import { columnType, isDecimal } from './types.ts';

// The Avro schemas of format 2, with the ids that its specification gives each field.

const required = (id: number, name: string, type: unknown): object => ({ name, type, 'field-id': id });
const optional = (id: number, name: string, type: unknown): object => ({
  ...required(id, name, ['null', type]),
  default: null,
});
const record = (name: string, fields: object[]): object => ({ type: 'record', name, fields });
const list = (id: number, items: unknown): object => ({ type: 'array', items, 'element-id': id });

function byColumn(id: number, name: string, keyId: number, type: string): object {
  const items = record(`k${keyId}_v${keyId + 1}`, [required(keyId, 'key', 'int'), required(keyId + 1, 'value', type)]);
  return optional(id, name, { type: 'array', logicalType: 'map', items });
}

const PARTITION_SUMMARY = record('r508', [
  required(509, 'contains_null', 'boolean'),
  optional(518, 'contains_nan', 'boolean'),
  optional(510, 'lower_bound', 'bytes'),
  optional(511, 'upper_bound', 'bytes'),
]);

export const LIST_SCHEMA = record('manifest_file', [
  required(500, 'manifest_path', 'string'),
  required(501, 'manifest_length', 'long'),
  required(502, 'partition_spec_id', 'int'),
  required(517, 'content', 'int'),
  required(515, 'sequence_number', 'long'),
  required(516, 'min_sequence_number', 'long'),
  required(503, 'added_snapshot_id', 'long'),
  required(504, 'added_files_count', 'int'),
  required(505, 'existing_files_count', 'int'),
  required(506, 'deleted_files_count', 'int'),
  required(512, 'added_rows_count', 'long'),
  required(513, 'existing_rows_count', 'long'),
  required(514, 'deleted_rows_count', 'long'),
  optional(507, 'partitions', list(508, PARTITION_SUMMARY)),
  optional(519, 'key_metadata', 'bytes'),
]);

/** `names` are those of the partition's fields. */
export function entrySchema(spec: TypedPartitionField[], names: string[]): object {
  const partition = spec.map((field, index) => optional(field['field-id'], names[index] ?? '', avroType(field)));
  const file = record('r2', [
    required(134, 'content', 'int'),
    required(100, 'file_path', 'string'),
    required(101, 'file_format', 'string'),
    required(102, 'partition', record('r102', partition)),
    required(103, 'record_count', 'long'),
    required(104, 'file_size_in_bytes', 'long'),
    byColumn(108, 'column_sizes', 117, 'long'),
    byColumn(109, 'value_counts', 119, 'long'),
    byColumn(110, 'null_value_counts', 121, 'long'),
    byColumn(137, 'nan_value_counts', 138, 'long'),
    byColumn(125, 'lower_bounds', 126, 'bytes'),
    byColumn(128, 'upper_bounds', 129, 'bytes'),
    optional(131, 'key_metadata', 'bytes'),
    optional(132, 'split_offsets', list(133, 'long')),
    optional(135, 'equality_ids', list(136, 'int')),
    optional(140, 'sort_order_id', 'int'),
  ]);
  return record('manifest_entry', [
    required(0, 'status', 'int'),
    optional(1, 'snapshot_id', 'long'),
    optional(3, 'sequence_number', 'long'),
    optional(4, 'file_sequence_number', 'long'),
    required(2, 'data_file', file),
  ]);
}

const AVRO_TYPES: Record<string, unknown> = {
  date: { type: 'int', logicalType: 'date' },
  time: { type: 'long', logicalType: 'time-micros' },
  timestamp: { type: 'long', logicalType: 'timestamp-micros', 'adjust-to-utc': false },
  timestamptz: { type: 'long', logicalType: 'timestamp-micros', 'adjust-to-utc': true },
  binary: 'bytes',
};

function avroType({ type, 'field-id': id }: TypedPartitionField): unknown {
  if (!isDecimal(type)) return AVRO_TYPES[type] ?? type;
  const { whole, places: scale } = decimalSize(columnType(type));
  const precision = whole + scale;
  return { type: 'fixed', name: `decimal_${id}`, size: decimalBytes(type), logicalType: 'decimal', precision, scale };
}

export function decimalBytes(type: string): number {
  const { whole, places } = decimalSize(columnType(type));
  return Math.ceil(((10n ** BigInt(whole + places) - 1n).toString(2).length + 1) / 8);
}

const NAMES = new Map<number, string>();
JSON.stringify([LIST_SCHEMA, entrySchema([], [])], (_, part) => {
  if (typeof part?.['field-id'] === 'number') NAMES.set(part['field-id'], part.name);
  return part;
});

/** The name that a field is read under, whatever its writer called it. */
export function nameOfField(id: number): string {
  return NAMES.get(id) ?? `field_${id}`;
}
