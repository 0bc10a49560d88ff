import { closeSync, openSync, writeFileSync } from 'node:fs';
import { type Column, type ColumnType, decimalSize, type PackedColumn, type PackedRows } from '../../base/columns.ts';
import { duckType, quoteName, quoteText } from '../duckdb-sql.ts';
import { fromSpelling } from './spelling.ts';
import { type Struct, thriftOf, writeVarint } from './thrift.ts';

// The numbers of fields and kinds are those of parquet.thrift.
const MAGIC = Buffer.from('PAR1');
const [BOOLEAN, INT32, INT64, DOUBLE, BYTE_ARRAY] = [0, 1, 2, 5, 6];
const [UTF8, DECIMAL, DATE] = [0, 5, 6];
const [PLAIN, RLE] = [0, 3];
const [DATA_PAGE, UNCOMPRESSED, OPTIONAL] = [0, 0, 1];
const MICROSECONDS = { 2: {} };

const SCHEMAS: Record<string, Struct> = {
  text: { 1: BYTE_ARRAY, 6: UTF8 },
  binary: { 1: BYTE_ARRAY },
  integer: { 1: INT64 },
  double: { 1: DOUBLE },
  boolean: { 1: BOOLEAN },
  date: { 1: INT32, 6: DATE },
  time: { 1: INT64, 10: { 7: { 1: false, 2: MICROSECONDS } } },
  timestamp: { 1: INT64, 10: { 8: { 1: false, 2: MICROSECONDS } } },
  timestamptz: { 1: INT64, 10: { 8: { 1: true, 2: MICROSECONDS } } },
};

/** Packed rows in a scratch file for DuckDB. They are already in Parquet's plain form, and need only its headers. */
export class PackedFile {
  readonly path: string;
  /** A SELECT of the rows in their order, once the file is finished. */
  readonly sql: string;
  size = 0;
  readonly #schema: Struct[];
  readonly #groups: Struct[] = [];
  readonly #descriptor: number;
  #rows = 0;

  /** All its groups must have the same columns in text form as `first`. */
  constructor(path: string, columns: Column[], first: PackedRows) {
    const isText = (place: number): boolean => first.columns[place]?.isText === true;
    const values = columns.map(({ name, type }, place) => {
      return `${isText(place) ? fromSpelling(`c${place}`, type) : `c${place}`}::${duckType(type)} AS ${quoteName(name)}`;
    });
    this.path = path;
    this.sql = `SELECT ${values.join(', ')} FROM read_parquet(${quoteText(path)}, hive_partitioning = false)`;
    this.#schema = columns.map(({ type }, place) => ({
      ...schemaOf(isText(place) ? 'text' : type),
      3: OPTIONAL,
      4: `c${place}`,
    }));
    this.#descriptor = openSync(path, 'w');
    this.#write(MAGIC);
  }

  add({ rows, columns }: PackedRows): void {
    const start = this.size;
    const chunks = columns.map((column, place) => this.#addColumn(column, rows, this.#schema[place] as Struct));
    this.#groups.push({ 1: chunks, 2: BigInt(this.size - start), 3: BigInt(rows) });
    this.#rows += rows;
  }

  finish(): void {
    const schema = [{ 4: 'rows', 5: this.#schema.length }, ...this.#schema];
    const footer = thriftOf({ 1: 1, 2: schema, 3: BigInt(this.#rows), 4: this.#groups });
    this.#write(Buffer.concat([footer, lengthOf(footer), MAGIC]));
  }

  close(): void {
    closeSync(this.#descriptor);
  }

  #addColumn({ present, values }: PackedColumn, rows: number, schema: Struct): Struct {
    const levels = definitionLevels(present, rows);
    const size = 4 + levels.length + values.length;
    const header = thriftOf({ 1: DATA_PAGE, 2: size, 3: size, 5: { 1: rows, 2: PLAIN, 3: RLE, 4: RLE } });
    const [start, length] = [BigInt(this.size), BigInt(header.length + size)];
    this.#write(Buffer.concat([header, lengthOf(levels), levels]));
    this.#write(values);
    const kinds = { 1: schema[1], 2: [PLAIN, RLE], 3: [schema[4] as string], 4: UNCOMPRESSED };
    return { 2: start, 3: { ...kinds, 5: BigInt(rows), 6: length, 7: length, 9: start } };
  }

  #write(bytes: Uint8Array): void {
    writeFileSync(this.#descriptor, bytes);
    this.size += bytes.length;
  }
}

function schemaOf(type: ColumnType): Struct {
  const { whole, places } = decimalSize(type);
  return SCHEMAS[type] ?? { 1: INT64, 6: DECIMAL, 7: places, 8: whole + places };
}

/** One run: of ones if no cell is NULL, and otherwise of the bits as they are. */
function definitionLevels(present: Uint8Array | undefined, rows: number): Buffer {
  const header: number[] = [];
  writeVarint(header, present === undefined ? rows * 2 : present.length * 2 + 1);
  return Buffer.concat([Buffer.from(header), present ?? Buffer.of(1)]);
}

function lengthOf({ length }: Buffer): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32LE(length);
  return bytes;
}
