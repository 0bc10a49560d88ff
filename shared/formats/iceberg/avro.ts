import { randomBytes } from 'node:crypto';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { Schema, Type } from 'avsc';
import { TableFault } from './faults.ts';
import { asLong, type Long } from './metadata.ts';

// avsc reads and writes the values. Its streams end quietly at a file that is cut short, so the blocks are walked here.

const MAGIC = Buffer.from('Obj\x01');
const SYNC = { type: 'fixed', name: 'sync', size: 16 };
const record = (name: string, fields: Record<string, unknown>): string =>
  JSON.stringify({ type: 'record', name, fields: Object.entries(fields).map(([name, type]) => ({ name, type })) });
const HEADER = record('header', { meta: { type: 'map', values: 'bytes' }, sync: SYNC });
const BLOCK = record('block', { count: 'long', data: 'bytes', sync: SYNC });

const CODECS: Record<string, (data: Buffer) => Promise<Uint8Array>> = {
  null: async (data) => data,
  deflate: async (data) => inflateRawSync(data),
  // The last four bytes are a checksum.
  snappy: async (data) => (await import('snappyjs')).default.uncompress(data.subarray(0, -4)),
  zstandard: async (data) => (await import('fzstd')).decompress(data),
};

const compiled = new Map<string, Type>();

async function typeOf(schema: string): Promise<Type> {
  const known = compiled.get(schema);
  if (known !== undefined) return known;
  const { default: avro } = await import('avsc');
  const long = avro.types.LongType.__with({
    fromBuffer: (bytes: Buffer) => asLong(bytes.readBigInt64LE()),
    toBuffer(value: Long) {
      const bytes = Buffer.alloc(8);
      bytes.writeBigInt64LE(BigInt(value));
      return bytes;
    },
    fromJSON: Number,
    toJSON: String,
    isValid: (value: unknown) => typeof value === 'bigint' || Number.isSafeInteger(value),
    compare: (a: Long, b: Long) => Number(a > b) - Number(a < b),
  });
  const typeHook = (part: Schema): Type | undefined =>
    part === 'long' || (part as { type?: unknown } | null)?.type === 'long' ? long : undefined;
  const type = avro.Type.forSchema(JSON.parse(schema), { typeHook, omitRecordMethods: true });
  compiled.set(schema, type);
  return type;
}

/** The records of an Avro file. Engines name fields differently, so `nameOf` names each by its Iceberg id. */
export async function readAvro<T>(bytes: Buffer, file: string, nameOf: (id: number) => string): Promise<T[]> {
  try {
    if (!bytes.subarray(0, MAGIC.length).equals(MAGIC)) throw new Error('no header');
    const header = next(await typeOf(HEADER), bytes, MAGIC.length);
    const { meta, sync } = header.value as { meta: Record<string, Buffer | undefined>; sync: Buffer };
    const codec = meta['avro.codec']?.toString() ?? 'null';
    const unpack = Object.hasOwn(CODECS, codec) ? CODECS[codec] : undefined;
    if (unpack === undefined) throw new TableFault('unsupported', `has manifests that are compressed with ${codec}`);
    const renamed = JSON.parse(String(meta['avro.schema']), (_, part) =>
      typeof part?.['field-id'] === 'number' ? { name: nameOf(part['field-id']), type: part.type } : part,
    );
    const [type, blockType] = [await typeOf(JSON.stringify(renamed)), await typeOf(BLOCK)];
    const records: T[] = [];
    for (let { offset } = header; offset < bytes.length; ) {
      const found = next(blockType, bytes, offset);
      const block = found.value as { count: number; data: Buffer; sync: Buffer };
      if (!block.sync.equals(sync)) throw new Error('a block is out of step');
      const data = Buffer.from(await unpack(block.data));
      for (let [left, at] = [block.count, 0]; left > 0; left--) {
        const item = next(type, data, at);
        records.push(item.value as T);
        at = item.offset;
      }
      offset = found.offset;
    }
    return records;
  } catch (error) {
    throw error instanceof TableFault ? error : new TableFault('damaged', `${file} is not a whole Avro file`, error);
  }
}

function next(type: Type, bytes: Buffer, offset: number): { value: unknown; offset: number } {
  const found = type.decode(bytes, offset);
  if (found.offset < 0) throw new Error('cut short');
  return found;
}

export async function avroBytes(schema: object, records: object[], about: Record<string, string>): Promise<Buffer> {
  const text = JSON.stringify(schema);
  const [type, header, block] = [await typeOf(text), await typeOf(HEADER), await typeOf(BLOCK)];
  const entries = Object.entries({ ...about, 'avro.schema': text, 'avro.codec': 'deflate' });
  const meta = Object.fromEntries(entries.map(([key, value]) => [key, Buffer.from(value)]));
  const sync = randomBytes(16);
  const data = deflateRawSync(Buffer.concat(records.map((each) => type.toBuffer(each))));
  const blocks = records.length === 0 ? [] : [block.toBuffer({ count: records.length, data, sync })];
  return Buffer.concat([MAGIC, header.toBuffer({ meta, sync }), ...blocks]);
}
