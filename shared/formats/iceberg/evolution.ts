import { isDeepStrictEqual } from 'node:util';
import { currentSchema, type Field, type Metadata, type PartitionField } from './metadata.ts';

/** Makes `fields` the current schema. */
export function withFields(metadata: Metadata, fields: Field[]): Metadata {
  const current = currentSchema(metadata);
  if (current['schema-id'] >= 0 && isDeepStrictEqual(current.fields, fields)) return metadata;
  const id = Math.max(-1, ...metadata.schemas.map((schema) => schema['schema-id'])) + 1;
  const schema = { ...current, type: 'struct', 'schema-id': id, fields };
  return {
    ...metadata,
    schemas: [...metadata.schemas, schema],
    'current-schema-id': id,
    'last-column-id': Math.max(metadata['last-column-id'], ...fields.map((field) => field.id)),
  };
}

type WantedPartition = Omit<PartitionField, 'field-id'>;

const ruleOf = (field: WantedPartition): string => `${field.transform} ${field['source-id']}`;

export function haveSameRules(a: WantedPartition[], b: WantedPartition[]): boolean {
  return isDeepStrictEqual(a.map(ruleOf), b.map(ruleOf));
}

/** Makes these the partitions of new files. Specs and fields that the table has had before keep their ids. */
export function withPartitions(metadata: Metadata, wanted: WantedPartition[]): Metadata {
  const specs = metadata['partition-specs'];
  const known = specs.find(({ fields }) => haveSameRules(fields, wanted));
  if (known !== undefined) return { ...metadata, 'default-spec-id': known['spec-id'] };
  const used = specs.flatMap(({ fields }) => fields);
  const columns = currentSchema(metadata).fields;
  let lastId = metadata['last-partition-id'];
  const fields = wanted.map((field): PartitionField => {
    const earlier = used.find((one) => ruleOf(one) === ruleOf(field));
    if (earlier !== undefined) return earlier;
    // Only a column's own partition may share its name.
    const others = columns.filter(({ id }) => field.transform !== 'identity' || id !== field['source-id']);
    const isTaken = [...others, ...used].some(({ name }) => name.toLowerCase() === field.name.toLowerCase());
    return { ...field, 'field-id': ++lastId, name: isTaken ? `${field.name}_${lastId}` : field.name };
  });
  const id = Math.max(-1, ...specs.map((spec) => spec['spec-id'])) + 1;
  return {
    ...metadata,
    'partition-specs': [...specs, { 'spec-id': id, fields }],
    'default-spec-id': id,
    'last-partition-id': lastId,
  };
}
