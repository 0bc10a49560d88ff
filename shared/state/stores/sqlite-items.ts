import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import Database from 'libsql';
import { Failed, reasonOf, Transient } from '../../base/errors.ts';
import type { ItemStore, RawItem } from './item-store.ts';

const SETUP = `
  pragma journal_mode = wal;
  pragma synchronous = full;
  create table if not exists items (
    part text not null, sort text not null, revision text not null, body text not null, primary key (part, sort)
  ) without rowid`;

/** Sorts after every printable character. */
const LAST = '\x7f';

/** The item store of one machine. Each write is one statement, so it is safe across processes. */
export function openSqliteItems(path: string): ItemStore & { close(): void } {
  const db = guarded(path, () => connect(path));
  const statements = new Map<string, Database.Statement>();
  const prepared = (sql: string): Database.Statement => {
    if (!statements.has(sql)) statements.set(sql, db.prepare(sql));
    return statements.get(sql) as Database.Statement;
  };
  const select = (rest: string, values: unknown[]): RawItem[] =>
    guarded(
      path,
      () => prepared(`select sort, revision, body from items where part = ? and ${rest}`).all(values) as RawItem[],
    );
  const write = (sql: string, values: unknown[]): boolean => guarded(path, () => prepared(sql).run(values).changes > 0);

  return {
    get: async ({ partition, sort }) => select('sort = ?', [partition, sort])[0],
    async list(partition, { prefix = '', after, descending = false, limit }) {
      const rest = descending ? 'sort < ? order by sort desc' : 'sort > ? order by sort';
      const values = [partition, prefix, prefix + LAST, after ?? (descending ? LAST : ''), limit];
      return select(`sort >= ? and sort < ? and ${rest} limit ?`, values);
    },
    async put({ partition, sort }, { revision, body }, expected) {
      if (expected === undefined) {
        const sql = 'insert into items values (?, ?, ?, ?) on conflict do update set body = body where revision = ?';
        return write(sql, [partition, sort, revision, body, revision]);
      }
      const sql = 'update items set revision = ?, body = ? where part = ? and sort = ? and revision in (?, ?)';
      return write(sql, [revision, body, partition, sort, expected, revision]);
    },
    delete: async ({ partition, sort }) =>
      void write('delete from items where part = ? and sort = ?', [partition, sort]),
    close: () => void db.close(),
  };
}

function connect(path: string): Database.Database {
  mkdirSync(dirname(path), { recursive: true });
  const db = new Database(path);
  db.exec('pragma busy_timeout = 20000');
  // SQLite doesn't wait for the lock that turning on the write-ahead log needs, and processes may start together.
  for (let attempt = 1; ; attempt++) {
    try {
      db.exec(SETUP);
      return db;
    } catch (error) {
      if (!isBusy(error) || attempt > 200) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10 + (process.pid % 20));
    }
  }
}

function isBusy(error: unknown): boolean {
  return /locked|busy/i.test(reasonOf(error));
}

function guarded<T>(path: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    const Kind = isBusy(error) ? Transient : Failed;
    throw new Kind('STATE_UNAVAILABLE', `Dogear's state in ${path} can't be used: ${reasonOf(error)}`, {
      cause: error,
      hint: 'Check that the folder is writable, on a local disk and not full. If the file is damaged, restore it from a backup.',
    });
  }
}
