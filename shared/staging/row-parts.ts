import { closeSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sumBy } from 'es-toolkit';
import type { Column, PackedRows } from '../base/columns.ts';
import type { ReadRequest, RowSource } from '../connectors/databases/database.ts';
import { type CsvTable, PART_BYTES, type Table } from '../formats/table.ts';
import { csvQuery } from '../formats/write/csv-query.ts';
import { keepFirstMark } from '../formats/write/first-mark.ts';
import { PackedFile } from '../formats/write/packed-file.ts';
import type { Stager } from './staged.ts';

type TableTaker = Pick<Stager, 'add' | 'expectTable'>;

/** About how much larger rows are as CSV, so that a part has as many of them in either form. */
const CSV_PER_PACKED = 1.6;

/** Gathers rows, as CSV or packed, into tables of about one part, and hands each to the stager. */
export class RowParts {
  readonly #stager: TableTaker;
  readonly #scratch: string;
  readonly #columns: Column[];
  /** The files of the next table. Only the last can be open. */
  #files: (CsvFile | PackedFile)[] = [];
  #open?: CsvFile | PackedFile;
  #count = 0;

  constructor(stager: TableTaker, scratch: string, columns: Column[]) {
    this.#stager = stager;
    this.#scratch = scratch;
    this.#columns = columns;
  }

  /** Takes all the rows of one reading, in the quickest form that the source has. */
  async addAll(rows: RowSource, request: ReadRequest, added: (rows: number) => void): Promise<void> {
    if (rows.readPacked !== undefined) return this.addPacked(rows.readPacked(request), added);
    const reading = rows.read(request);
    let counted = 0;
    const catchUp = (): void => {
      added(reading.rows() - counted);
      counted = reading.rows();
    };
    for await (const bytes of reading.bytes) await this.addCsv(bytes).then(catchUp);
    catchUp();
  }

  /** Takes whole records. */
  async addCsv(bytes: Buffer): Promise<void> {
    if (bytes.length === 0) return;
    const file = this.#open instanceof CsvFile ? this.#open : this.#begin((path) => new CsvFile(path, this.#columns));
    file.add(bytes);
    await this.#flushIfFull();
  }

  /** Takes the groups of one reading. Another may send other columns as text, so it gets a file of its own. */
  async addPacked(groups: AsyncIterable<PackedRows>, added: (rows: number) => void): Promise<void> {
    let file: PackedFile | undefined;
    for await (const group of groups) {
      if (file === undefined || file !== this.#open)
        file = this.#begin((path) => new PackedFile(path, this.#columns, group));
      file.add(group);
      added(group.rows);
      await this.#flushIfFull();
    }
  }

  /** Hands over the rows so far. */
  async flush(): Promise<void> {
    this.#finishFile();
    const files = this.#files.splice(0);
    if (files.length > 0) await this.#stager.add(this.#tableOf(files));
  }

  close(): void {
    this.#open?.close();
    this.#open = undefined;
  }

  #begin<File extends CsvFile | PackedFile>(open: (path: string) => File): File {
    this.#finishFile();
    this.#stager.expectTable();
    const file = open(join(this.#scratch, `rows-${this.#count++}`));
    this.#files.push(file);
    this.#open = file;
    return file;
  }

  #finishFile(): void {
    this.#open?.finish();
    this.close();
  }

  async #flushIfFull(): Promise<void> {
    if (sumBy(this.#files, (file) => file.size * (file instanceof PackedFile ? CSV_PER_PACKED : 1)) >= PART_BYTES)
      await this.flush();
  }

  #tableOf(files: (CsvFile | PackedFile)[]): Table {
    const [first] = files;
    const columns = this.#columns;
    if (files.length === 1 && first instanceof CsvFile) return first.table;
    const sql = files.map((file) => file.sql).join(' UNION ALL ');
    return { kind: 'query', sql, files: files.map(({ path }) => path), columns, lineage: false };
  }
}

class CsvFile {
  readonly path: string;
  size = 0;
  readonly #columns: Column[];
  readonly #descriptor: number;
  #longestRow = 0;

  constructor(path: string, columns: Column[]) {
    this.path = path;
    this.#columns = columns;
    this.#descriptor = openSync(path, 'w');
  }

  get table(): CsvTable {
    return { kind: 'csv', path: this.path, columns: this.#columns, longestRow: this.#longestRow };
  }

  get sql(): string {
    return csvQuery(this.table, this.size);
  }

  add(bytes: Buffer): void {
    writeFileSync(this.#descriptor, bytes);
    this.size += bytes.length;
    this.#longestRow = Math.max(this.#longestRow, bytes.length);
  }

  finish(): void {
    keepFirstMark(this.path);
  }

  close(): void {
    closeSync(this.#descriptor);
  }
}
