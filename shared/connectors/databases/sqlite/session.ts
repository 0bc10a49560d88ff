import { existsSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import Libsql from 'libsql';
import { type DogearError, reasonOf } from '../../../base/errors.ts';
import { databaseError } from '../database-errors.ts';
import type { Row } from '../sql-system.ts';

export type SqliteValue = null | bigint | number | string | Uint8Array;

const BUSY_TIMEOUT = 15_000;

export class SqliteSession {
  /** Reads text that was selected as a blob, and throws if it isn't valid. */
  readonly decode: (bytes: Uint8Array) => string;
  readonly #name: string;
  readonly #database: Libsql.Database;

  constructor(path: string, name: string) {
    this.#name = name;
    if (!existsSync(path)) {
      throw databaseError('database', name, undefined, { reason: `there is no file ${path}`, hint: 'Correct "path".' });
    }
    this.#database = this.#guard(() => new Libsql(`${pathToFileURL(path).href}?mode=ro`, { timeout: BUSY_TIMEOUT }));
    const decoder = new TextDecoder(this.rows('PRAGMA encoding')[0]?.[0] ?? 'utf-8', { fatal: true, ignoreBOM: true });
    this.decode = (bytes) => decoder.decode(bytes);
  }

  /** `table` and `column` say where a value that is passed on unchanged comes from. */
  columns(sql: string): Libsql.ColumnDefinition[] {
    return this.#guard(() => this.#database.prepare(sql).columns());
  }

  /** Unknown text must be selected as a blob: the driver cuts it at a NUL, and ends the process if it isn't UTF-8. */
  *values(sql: string): Iterable<SqliteValue[]> {
    const statement = this.#guard(() => this.#database.prepare(sql).raw(true).safeIntegers(true));
    let finished = false;
    try {
      for (const row of statement.iterate()) yield row as SqliteValue[];
      finished = true;
    } catch (error) {
      throw this.#translate(error);
    } finally {
      if (!finished) release(statement);
    }
  }

  rows(sql: string): Row[] {
    const text = (value: SqliteValue): string => (value instanceof Uint8Array ? this.decode(value) : String(value));
    return this.#guard(() =>
      [...this.values(sql)].map((row) => row.map((value) => (value === null ? null : text(value)))),
    );
  }

  close(): void {
    this.#database.close();
  }

  #guard<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw this.#translate(error);
    }
  }

  #translate(error: unknown): DogearError {
    const reason = reasonOf(error);
    if (/is locked/.test(reason)) return databaseError('busy', this.#name, error);
    if (!/not a database|malformed|unable to open|disk I\/O/i.test(reason))
      return databaseError('sql', this.#name, error);
    return databaseError('database', this.#name, error, {
      hint: 'Check that "path" is a SQLite file that can be read.',
    });
  }
}

/** A statement left midway keeps writers out. The driver resets one only after `get`. */
function release(statement: Libsql.Statement): void {
  try {
    statement.get();
  } catch {
    // A statement that fails has let go as well.
  }
}
