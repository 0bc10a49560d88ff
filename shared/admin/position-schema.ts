import { z } from 'zod';

const tuple = z.array(z.string()).min(1);
const bound = z.strictObject({ op: z.enum(['>', '>=']), values: tuple });
const source = z.strictObject({ template: z.string(), text: z.string() }).optional();
const days = z.strictObject({ from: z.iso.date(), to: z.iso.date() }).optional();
const readWith = z.record(z.string(), z.string()).optional();
const columns = z.array(z.strictObject({ name: z.string(), type: z.string(), nativeType: z.string().optional() }));
const edge = z
  .strictObject({
    objects: z.array(z.string()),
    digest: z.strictObject({ rows: z.int(), sum: z.string().regex(/^\d+$/) }),
    sizes: z.array(z.int()).optional(),
    columns,
    identity: z.strictObject({ key: columns, cursor: columns }).optional(),
  })
  .optional();

const names = z.array(z.string());
const records = z
  .strictObject({
    object: z.string(),
    records: z.int(),
    comparison: z.strictObject({ key: names, exclude: names, fields: names.optional() }),
  })
  .optional();

/** A `Position` that comes from outside. */
export const positionSchema = z.discriminatedUnion('kind', [
  z.strictObject({
    kind: z.literal('rows'),
    readWith,
    columns: tuple,
    kinds: z.array(z.enum(['number', 'date-time', 'text', 'binary'])),
    value: tuple.nullable(),
    top: tuple.nullable(),
    floor: bound.nullable(),
    origin: z.strictObject({ bound, by: z.enum(['startFrom', 'set']) }).optional(),
    edge,
    nullEdge: edge,
    ahead: z.strictObject({ from: tuple, to: tuple }).optional(),
    pending: z.strictObject({ floor: bound, transactions: z.array(z.string()) }).optional(),
    overlap: z
      .strictObject({
        floor: bound.nullable(),
        steps: z.array(z.strictObject({ at: z.iso.datetime(), top: tuple })),
        tracked: bound.nullable(),
      })
      .optional(),
    counter: z
      .strictObject({
        ahead: z.boolean(),
        outrun: z.string().optional(),
        birth: z.string().optional(),
        witnesses: z.strictObject({ from: tuple, to: tuple, columns, fingerprints: z.array(z.string()) }).optional(),
      })
      .optional(),
    sourceColumns: z.array(z.string()).optional(),
    volatile: z.array(z.string()).optional(),
    logPlace: z.string().optional(),
    source,
    days,
  }),
  z.strictObject({
    kind: z.literal('files'),
    readWith,
    segments: z.array(z.strictObject({ object: z.string(), entries: z.int(), indexStart: z.int(), size: z.int() })),
    files: z.int(),
    lookBack: z
      .strictObject({ since: z.iso.date(), listedOn: z.string().optional(), named: z.array(z.iso.date()).optional() })
      .optional(),
    source,
    days,
  }),
  z.strictObject({
    kind: z.literal('window'),
    readWith,
    value: tuple,
    floor: z.iso.datetime().optional(),
    delivered: records,
    undated: records,
    source,
  }),
]);
