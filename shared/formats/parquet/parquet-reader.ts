import { rm, stat } from 'node:fs/promises';
import { awaitedLater } from '../../base/awaited-later.ts';
import { info } from '../../base/messages.ts';
import type { CsvReader } from '../csv/csv-reader.ts';
import { CORES, type DuckDb, openDuckDb } from '../duckdb.ts';
import { quoteName, quoteText } from '../duckdb-sql.ts';
import { type Content, chunksOf, saveAs, scratchPath } from '../read/content.ts';
import { Fault } from '../read/fault.ts';
import { MOST_ROW_BYTES, mostUnpackedBytes } from '../read/limits.ts';
import { refuseLineageName } from '../read/names.ts';
import type { Reading } from '../read/reading.ts';
import { SMALL_TABLE } from '../table.ts';
import { type ParquetColumn, parquetColumn } from './parquet-columns.ts';
import { parquetFault } from './parquet-faults.ts';
import { examine, type ParquetFile } from './parquet-file.ts';
import { ParquetParts } from './parquet-parts.ts';

/** Reads each file through once, so that a damaged one is found here, and hands on a query over it. */
export class ParquetReader {
  readonly #reading: Reading;
  readonly #csv: CsvReader;
  readonly #parts: ParquetParts;
  #duckDb: DuckDb | undefined;
  /** The current file may need no more memory than it may unpack to. */
  #mostBytes = 0;

  constructor(reading: Reading, csv: CsvReader) {
    this.#reading = reading;
    this.#csv = csv;
    this.#parts = new ParquetParts(reading);
  }

  async read(content: Content): Promise<void> {
    const path = scratchPath(this.#reading.scratch, 'parquet');
    let isHandedOn = false;
    try {
      // It opens while the file is copied.
      const opening = awaitedLater(this.#open());
      await saveAs(path, content).finally(() => opening);
      isHandedOn = await this.#readFile(path);
    } finally {
      if (!isHandedOn) await rm(path, { force: true });
    }
  }

  async close(): Promise<void> {
    await this.#duckDb?.close();
    this.#duckDb = undefined;
  }

  async #readFile(path: string): Promise<boolean> {
    const { declarations, lineage } = this.#reading;
    const { size } = await stat(path);
    this.#mostBytes = mostUnpackedBytes(size);
    const cores = size < SMALL_TABLE ? 1 : CORES;
    const file = await this.#ask((db) => db.withCores(cores, () => examine(db, path, declarations, this.#mostBytes)));
    if (file === undefined) return false;
    const columns = await this.#fitted(file);
    declarations.requireIn(columns.map(({ name }) => name));
    if (lineage) for (const { name } of columns) refuseLineageName(name);
    const untyped = file.columns.filter(({ type }) => type === '"NULL"').map(({ name }) => name);
    if (file.slices || columns.some(({ name, type }) => (declarations.typeOf(name) ?? type) !== type)) {
      await this.#readAsCells(columns, file.slices ?? [file.from], untyped);
      return false;
    }
    await this.#parts.add({ path, from: file.from, columns, untyped });
    return true;
  }

  /** The columns, each with a type that all its values fit. */
  async #fitted({ columns: described, from: whole, slices = [whole] }: ParquetFile): Promise<ParquetColumn[]> {
    const columns = described.map(parquetColumn);
    const doubtful = columns.flatMap(({ name, misfit }) => (misfit ? [{ name, ...misfit }] : []));
    if (doubtful.length === 0) return columns;
    const tests = doubtful.map(({ when }, place) => `bool_or(${when}) AS c${place}`);
    const results: (string | null)[][] = [];
    for (const from of slices)
      results.push(...(await this.#ask((duckDb) => duckDb.all(`SELECT ${tests} FROM ${from}`))));
    const misfits = doubtful.filter((_, place) => results.some((row) => row[place] === 'true'));
    const reasons = misfits.map(({ name, what }) => `"${name}" has ${what}, so it is loaded as text`);
    const hint = 'Declare it as text in `columns` to keep it so.';
    if (reasons.length > 0) this.#reading.notice(info('KEPT_AS_TEXT', reasons.join('; '), { hint }));
    return columns.map((column) => {
      const misfit = misfits.find(({ name }) => name === column.name);
      return misfit === undefined ? column : { name: column.name, type: 'text', sql: misfit.asText };
    });
  }

  /** By way of CSV, which checks a value that is declared as another type, and makes small tables of long rows. */
  async #readAsCells(found: ParquetColumn[], slices: string[], untyped: string[]): Promise<void> {
    const { declarations, scratch } = this.#reading;
    const values = found.map(
      ({ name, type, sql }) => `${type === 'binary' ? `hex(${sql})` : sql} AS ${quoteName(name)}`,
    );
    const quoted = found.filter(({ type }) => type === 'text').map(({ name }) => quoteName(name));
    const options = `FORMAT csv, HEADER false${quoted.length > 0 ? `, FORCE_QUOTE (${quoted.join(', ')})` : ''}`;
    const columns = found.map(({ name, type: own }, cell) => {
      const type = declarations.typeOf(name) ?? own;
      return {
        name,
        cell,
        type,
        declared: type !== own && type !== 'text',
        untyped: untyped.includes(name) && !declarations.typeOf(name),
      };
    });
    const cells = { fewestCells: columns.length, mostCells: columns.length, excludedCells: [] };
    // The rows have been measured already, and hex or quotes may double them.
    const dialect = { delimiter: ',', fromCells: true, mostRowBytes: 3 * MOST_ROW_BYTES };
    const layout = { dialect, firstLine: 1, columns, ...cells };
    const run = (sql: string): Promise<number> => this.#ask((duckDb) => duckDb.run(sql));
    async function* chunks(): AsyncGenerator<Buffer> {
      const localPath = scratchPath(scratch, 'csv');
      try {
        for (const from of slices) {
          await run(`COPY (SELECT ${values.join(', ')} FROM ${from}) TO ${quoteText(localPath)} (${options})`);
          yield* chunksOf({ localPath })();
        }
      } finally {
        await rm(localPath, { force: true });
      }
    }
    await this.#csv.readRows(chunks, layout);
  }

  async #open(): Promise<DuckDb> {
    this.#duckDb ??= await openDuckDb(this.#reading.scratch, { mostBytes: () => this.#mostBytes });
    return this.#duckDb;
  }

  async #ask<T>(question: (duckDb: DuckDb) => Promise<T>): Promise<T> {
    return question(await this.#open()).catch(async (error: Error) => {
      // After some errors DuckDB refuses every statement, and the next file would be taken for a bad one.
      await this.close();
      throw error instanceof Fault || /^IO Error: (Could not write|Cannot open)/.test(error.message)
        ? error
        : parquetFault(error);
    });
  }
}
