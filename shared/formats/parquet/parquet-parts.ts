import { rmSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { quoteName, quoteText } from '../duckdb-sql.ts';
import type { Joiner } from '../read/outbox.ts';
import type { Reading } from '../read/reading.ts';
import { PART_BYTES, type QueryTable } from '../table.ts';
import type { ParquetColumn } from './parquet-columns.ts';

export interface CheckedParquet {
  path: string;
  /** The FROM clause that reads it. */
  from: string;
  columns: ParquetColumn[];
  untyped: string[];
}

type Waiting = CheckedParquet & { label: string; size: number; shape: string };

const MOST_FILES = 100;

/** Joins Parquet files that have the same columns into one query. */
export class ParquetParts implements Joiner {
  readonly #reading: Reading;
  readonly #waiting: Waiting[] = [];
  #committed = 0;

  constructor(reading: Reading) {
    this.#reading = reading;
  }

  async add(file: CheckedParquet): Promise<void> {
    await this.#reading.outbox.switchTo(this);
    const shape = JSON.stringify([file.columns.map(({ name, type }) => [name, type]), file.untyped]);
    if (this.#waiting[0]?.shape !== shape) await this.cut();
    this.#waiting.push({ ...file, shape, label: this.#reading.label, size: (await stat(file.path)).size });
    const bytes = this.#waiting.reduce((sum, { size }) => sum + size, 0);
    if (this.#waiting.length >= MOST_FILES || bytes >= PART_BYTES) await this.cut();
  }

  async cut(): Promise<void> {
    const earlier = this.#waiting.splice(0, this.#committed);
    const current = this.#waiting.splice(0);
    this.#committed = 0;
    if (earlier.length > 0) await this.#reading.outbox.send(this.#tableOf(earlier));
    if (current.length > 0) await this.#reading.outbox.sendIfGood(this.#tableOf(current));
  }

  commit(): void {
    this.#committed = this.#waiting.length;
  }

  rollBack(): void {
    for (const { path } of this.#waiting.splice(this.#committed)) rmSync(path, { force: true });
  }

  #tableOf(files: Waiting[]): QueryTable {
    const { lineage } = this.#reading;
    const { columns, untyped } = files[0] as Waiting;
    const selects = files.map((file) => {
      const values = file.columns.map(({ name, sql }) => `${sql} AS ${quoteName(name)}`);
      if (lineage) values.push(`${quoteText(file.label)} AS _file`, 'row_number() OVER () AS _line');
      return `SELECT ${values.join(', ')} FROM ${file.from}`;
    });
    return {
      kind: 'query',
      sql: selects.join(' UNION ALL '),
      files: files.map(({ path }) => path),
      columns: columns.map(({ name, type }) => ({ name, type })),
      lineage,
      takesEveryCore: true,
      untyped,
    };
  }
}
