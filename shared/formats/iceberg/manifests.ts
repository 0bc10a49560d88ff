import { avroBytes, readAvro } from './avro.ts';
import { TableFault } from './faults.ts';
import { decimalBytes, entrySchema, LIST_SCHEMA, nameOfField } from './manifest-schemas.ts';
import { asLong, currentSchema, type Long, type Metadata, specOf, type TableSnapshot } from './metadata.ts';
import { type Partition, type TypedPartitionField, typedSpec } from './partitions.ts';
import type { ColumnStatistics } from './statistics.ts';
import { isDecimal } from './types.ts';
import { isCounted, signedBytes, signedValue, valueBytes } from './values.ts';

/** A file of rows or of position deletes. It is plain JSON. */
export interface ContentFile {
  content: 'data' | 'deletes';
  address: string;
  specId: number;
  partition: Partition;
  rows: number;
  size: number;
  /** By field id. */
  columns: Record<number, ColumnStatistics>;
  splitOffsets?: number[];
  sortOrderId?: number;
  /** Why Dogear can't read it, in words that follow the table's name. */
  unreadable?: string;
}

const STATUSES = ['existing', 'added', 'deleted'] as const;

export interface Entry {
  status: (typeof STATUSES)[number];
  snapshotId: Long;
  /** Position deletes apply to the data files whose sequence number is no higher. */
  sequence: number;
  fileSequence: number | null;
  file: ContentFile;
}

/** A line of a manifest list, as Avro holds it. */
export interface Manifest {
  manifest_path: string;
  manifest_length: number;
  partition_spec_id: number;
  content: number;
  sequence_number: number;
  min_sequence_number: number;
  added_snapshot_id: Long;
  [more: string]: unknown;
}

const STATISTICS = {
  size: 'column_sizes',
  values: 'value_counts',
  nulls: 'null_value_counts',
  nans: 'nan_value_counts',
  lower: 'lower_bounds',
  upper: 'upper_bounds',
} as const;

type AvroValue = Long | string | boolean | Buffer | null;

interface AvroEntry {
  status: number;
  snapshot_id: Long | null;
  sequence_number?: number | null;
  file_sequence_number?: number | null;
  data_file: {
    content?: number;
    file_path: string;
    file_format: string;
    partition: Record<string, AvroValue>;
    record_count: number;
    file_size_in_bytes: number;
    key_metadata?: Buffer | null;
    split_offsets?: number[] | null;
    sort_order_id?: number | null;
  } & Partial<Record<(typeof STATISTICS)[keyof typeof STATISTICS], { key: number; value: number | Buffer }[] | null>>;
}

export async function parseManifestList(bytes: Buffer, address: string): Promise<Manifest[]> {
  const manifests = await readAvro<Partial<Manifest>>(bytes, address, nameOfField);
  if (manifests.some(({ manifest_path: path }) => typeof path !== 'string'))
    throw new TableFault('damaged', `${address} is not a list of manifests`);
  // A table that began in format 1 has lists without these.
  return manifests.map((each) => ({ content: 0, sequence_number: 0, min_sequence_number: 0, ...each }) as Manifest);
}

export function manifestListBytes(
  snapshot: Omit<TableSnapshot, 'manifest-list'>,
  manifests: Manifest[],
): Promise<Buffer> {
  return avroBytes(LIST_SCHEMA, manifests, {
    'snapshot-id': String(snapshot['snapshot-id']),
    'parent-snapshot-id': String(snapshot['parent-snapshot-id'] ?? null),
    'sequence-number': String(snapshot['sequence-number']),
    'format-version': '2',
  });
}

export async function parseManifest(bytes: Buffer, manifest: Manifest, metadata: Metadata): Promise<Entry[]> {
  const { manifest_path: address, partition_spec_id: specId, sequence_number: inherited } = manifest;
  if (bytes.length < manifest.manifest_length) throw new TableFault('damaged', `${address} is cut short`);
  const spec = typedSpec(metadata, specId);
  return (await readAvro<AvroEntry>(bytes, address, nameOfField)).map((entry): Entry => {
    const { data_file: file } = entry;
    const status = STATUSES[entry.status];
    if (status === undefined || file === undefined) throw new TableFault('damaged', `${address} is not a manifest`);
    return {
      status,
      snapshotId: entry.snapshot_id ?? manifest.added_snapshot_id,
      sequence: entry.sequence_number ?? inherited,
      fileSequence: entry.file_sequence_number ?? (status === 'added' ? inherited : null),
      file: {
        content: file.content ? 'deletes' : 'data',
        address: file.file_path,
        specId,
        partition: spec.map((field) => plainOf(field.type, file.partition[nameOfField(field['field-id'])] ?? null)),
        rows: file.record_count,
        size: file.file_size_in_bytes,
        columns: columnsOf(file),
        splitOffsets: file.split_offsets ?? undefined,
        sortOrderId: file.sort_order_id ?? undefined,
        unreadable: whyUnreadable(file),
      },
    };
  });
}

function whyUnreadable({
  content,
  file_format: format,
  key_metadata: key,
}: AvroEntry['data_file']): string | undefined {
  if (content === 2) return 'has equality deletes';
  if (format.toUpperCase() !== 'PARQUET') return `has files in the format ${format}`;
  return key ? 'is encrypted' : undefined;
}

function columnsOf(file: AvroEntry['data_file']): ContentFile['columns'] {
  const columns: Record<number, Record<string, number | string>> = {};
  for (const [name, avroName] of Object.entries(STATISTICS)) {
    for (const { key, value } of file[avroName] ?? []) {
      columns[key] ??= {};
      columns[key][name] = Buffer.isBuffer(value) ? value.toString('hex') : Number(value);
    }
  }
  return columns;
}

function plainOf(type: string, value: AvroValue): string | null {
  if (Buffer.isBuffer(value)) return isDecimal(type) ? String(signedValue(value)) : value.toString('hex');
  if (Object.is(value, -0)) return '-0';
  return value === null ? null : String(typeof value === 'boolean' ? Number(value) : value);
}

function avroValue(type: string, plain: string | null): AvroValue {
  if (plain === null || type === 'string') return plain;
  if (type === 'boolean') return plain === '1';
  if (isDecimal(type)) return signedBytes(BigInt(plain), decimalBytes(type));
  if (type === 'binary') return Buffer.from(plain, 'hex');
  return isCounted(type) ? asLong(BigInt(plain)) : Number(plain);
}

/** A manifest for `snapshot`, of entries that share a content and a spec, and its line for the manifest list. */
export async function buildManifest(
  metadata: Metadata,
  snapshot: { id: Long; sequence: number },
  address: string,
  entries: [Entry, ...Entry[]],
): Promise<{ bytes: Buffer; manifest: Manifest }> {
  const { specId, content } = entries[0].file;
  const spec = typedSpec(metadata, specId);
  const names = spec.map(({ name }) => avroName(name));
  const records = entries.map((entry) => avroEntry(entry, spec, names));
  const bytes = await avroBytes(entrySchema(spec, names), records, {
    schema: JSON.stringify(currentSchema(metadata)),
    'schema-id': String(metadata['current-schema-id']),
    'partition-spec': JSON.stringify(specOf(metadata, specId).fields),
    'partition-spec-id': String(specId),
    'format-version': '2',
    content,
  });
  const live = entries.filter(({ status }) => status !== 'deleted');
  const manifest: Manifest = {
    manifest_path: address,
    manifest_length: bytes.length,
    partition_spec_id: specId,
    content: content === 'data' ? 0 : 1,
    sequence_number: snapshot.sequence,
    min_sequence_number: live.reduce((least, { sequence }) => Math.min(least, sequence), snapshot.sequence),
    added_snapshot_id: snapshot.id,
    partitions: spec.map(({ type }, at) =>
      summary(
        type,
        entries.map(({ file }) => file.partition[at] ?? null),
      ),
    ),
  };
  for (const status of STATUSES) {
    const files = entries.filter((entry) => entry.status === status).map(({ file }) => file);
    manifest[`${status}_files_count`] = files.length;
    manifest[`${status}_rows_count`] = total(files, 'rows');
  }
  return { bytes, manifest };
}

export function total<K extends 'rows' | 'size'>(files: Record<K, number>[], measure: K): number {
  return files.reduce((sum, file) => sum + file[measure], 0);
}

function avroName(name: string): string {
  const hex = (character: string): string => `_x${character.codePointAt(0)?.toString(16).toUpperCase()}`;
  return name.replace(/\W/gu, hex).replace(/^\d/, '_$&');
}

function avroEntry({ file, ...entry }: Entry, spec: TypedPartitionField[], names: string[]): AvroEntry {
  const statistics = Object.entries(STATISTICS).map(([name, avroName]) => [
    avroName,
    Object.entries(file.columns).flatMap(([id, column]) => {
      const value = column[name as keyof ColumnStatistics];
      if (value === undefined) return [];
      return { key: Number(id), value: typeof value === 'string' ? Buffer.from(value, 'hex') : value };
    }),
  ]);
  return {
    status: STATUSES.indexOf(entry.status),
    snapshot_id: entry.snapshotId,
    sequence_number: entry.sequence,
    file_sequence_number: entry.fileSequence,
    data_file: {
      content: file.content === 'data' ? 0 : 1,
      file_path: file.address,
      file_format: 'PARQUET',
      partition: Object.fromEntries(
        spec.map(({ type }, at) => [names[at], avroValue(type, file.partition[at] ?? null)]),
      ),
      record_count: file.rows,
      file_size_in_bytes: file.size,
      ...Object.fromEntries(statistics),
      split_offsets: file.splitOffsets ?? null,
      sort_order_id: file.sortOrderId ?? null,
    },
  };
}

function summary(type: string, values: Partition): object {
  const present = values.filter((value) => value !== null);
  const numbers = type === 'double' || type === 'float';
  const ordered = present.filter((value) => !numbers || value !== 'NaN');
  ordered.sort((a, b) => {
    if (isCounted(type)) return Number(BigInt(a) - BigInt(b));
    return numbers ? Number(a) - Number(b) : Buffer.compare(valueBytes(type, a), valueBytes(type, b));
  });
  const bound = (plain?: string): Buffer | null => (plain === undefined ? null : valueBytes(type, plain));
  return {
    contains_null: present.length < values.length,
    contains_nan: ordered.length < present.length,
    lower_bound: bound(ordered[0]),
    upper_bound: bound(ordered.at(-1)),
  };
}
