import { reasonOf } from '../../../base/errors.ts';
import { bareQuery } from '../../../project/sql/checks.ts';
import { sqlSyntax } from '../../../project/sql/syntax.ts';
import { sqlTokens } from '../../../project/sql/tokens.ts';
import { parseTime } from '../bound-values.ts';
import type { Description, Relation, Typing } from '../database.ts';
import { relationSql } from '../relation-sql.ts';
import { indexesIn, type NamedTable } from '../sql-system.ts';
import type { SqliteSession } from './session.ts';

const syntax = sqlSyntax.sqlite;
const SAMPLE = 200;

/** A value's class, and the start of it if it is text. */
type StoredValue = { storage: string; text: string };

/** In the order of SQLite's own rules for affinity. Undefined where only the values can tell. */
function declaredTyping(declared: string): Typing | undefined {
  const [, precision, scale] = /^(?:decimal|numeric)\s*\(\s*(\d+)\s*,\s*(\d+)\s*\)$/i.exec(declared)?.map(Number) ?? [];
  if (precision !== undefined && scale !== undefined && precision <= 38 && scale <= precision) {
    return { type: `decimal(${precision},${scale})`, kind: 'number' };
  }
  if (/int/i.test(declared)) return { type: 'integer', kind: 'number' };
  if (/char|clob|text/i.test(declared)) return undefined;
  if (/blob/i.test(declared)) return { type: 'binary', kind: 'binary' };
  if (/real|floa|doub/i.test(declared)) return { type: 'double', kind: 'number' };
  if (/^bool/i.test(declared)) return { type: 'boolean', kind: 'number' };
  return /^(dec|num)/i.test(declared) ? { type: 'numeric', kind: 'number' } : undefined;
}

function isUndeclared(declared: string): boolean {
  return /^(any)?$/i.test(declared);
}

function sampledTyping(declared: string, samples: StoredValue[]): Typing {
  const only = (...classes: string[]): boolean => samples.every(({ storage }) => classes.includes(storage));
  if (samples.length === 0) return { type: 'text', kind: 'any' };
  if (only('blob')) return { type: 'binary', kind: 'binary' };
  if (only('integer', 'real')) {
    return { type: !isUndeclared(declared) ? 'numeric' : only('integer') ? 'integer' : 'double', kind: 'number' };
  }
  const texts = samples.map(({ text }) => text).filter((text) => text !== '');
  const times = texts.filter((text) => parseTime(text) !== undefined);
  if (texts.length === 0) return { type: 'text', kind: 'any' };
  if (times.length * 2 <= texts.length) return { type: 'text', kind: 'text' };
  const zoned = times.some((text) => /.{16}(Z|[+-][\d:]+)$/i.test(text));
  const days = times.every((text) => text.length === 10);
  return { type: 'text', kind: 'date-time', time: zoned ? 'zoned' : days ? 'day' : 'wall' };
}

/** Looks at the first rows only, unless they are all empty and the answer is `needed`. */
function sample(session: SqliteSession, from: string, name: string, needed: boolean): StoredValue[] {
  const column = `t.${syntax.quoteName(name)}`;
  const among = (rows: string): StoredValue[] => {
    const start = `CASE typeof(v) WHEN 'text' THEN CAST(substr(v, 1, 64) AS BLOB) END`;
    return [...session.values(`SELECT typeof(v), ${start} FROM (${rows} LIMIT ${SAMPLE}) WHERE v <> ''`)].map(
      ([storage, bytes]) => ({ storage: String(storage), text: bytes instanceof Uint8Array ? ascii(bytes) : '' }),
    );
  };
  const first = among(`SELECT ${column} AS v FROM ${from}`);
  return first.length > 0 || !needed ? first : among(`SELECT ${column} AS v FROM ${from} WHERE ${column} <> ''`);
}

/** Enough to tell a date-time by, in any of SQLite's encodings. */
function ascii(bytes: Uint8Array): string {
  return String.fromCharCode(...bytes.filter((byte) => byte !== 0));
}

function declarations(session: SqliteSession, relation: Relation): { name: string; type: string | null }[] | undefined {
  try {
    // Inside brackets, SQLite would rename a repeated column.
    return session.columns(
      'query' in relation ? bareQuery(relation.query, syntax) : `SELECT * FROM ${relationSql(relation, syntax)}`,
    );
  } catch (error) {
    if (/no such table/.test(reasonOf(error))) return undefined;
    throw error;
  }
}

export function describeSqlite(
  session: SqliteSession,
  relation: Relation,
  bookmarked?: string[],
): Description | undefined {
  const declared = declarations(session, relation);
  if (declared === undefined) return undefined;
  const { notNull, ...keys } = 'table' in relation ? keysOf(session, relation) : { notNull: [''], primaryKey: [] };
  const from = relationSql(relation, syntax);
  const columns = declared.map(({ name, type }) => {
    const nativeType = type ?? '';
    const needed =
      isUndeclared(nativeType) || (bookmarked?.some((one) => one.toLowerCase() === name.toLowerCase()) ?? true);
    const typing = declaredTyping(nativeType) ?? sampledTyping(nativeType, sample(session, from, name, needed));
    return { name, nativeType: nativeType || 'ANY', nullable: !notNull.includes(name), ...typing };
  });
  return { columns, ...keys };
}

function definitionOf(session: SqliteSession, { table }: NamedTable): string | undefined {
  const named = `name = ${syntax.quoteText(table)} COLLATE NOCASE`;
  return session.rows(`SELECT sql FROM sqlite_master WHERE type = 'table' AND ${named}`)[0]?.[0] ?? undefined;
}

export function keysOf(
  session: SqliteSession,
  table: NamedTable,
): Omit<Description, 'columns'> & { notNull: string[] } {
  const name = syntax.quoteText(table.table);
  const rows = session.rows(`SELECT name, "notnull", pk FROM pragma_table_xinfo(${name}) ORDER BY pk`);
  const primaryKey = rows.filter((row) => row[2] !== '0').map(([column]) => String(column));
  const notNull = rows.filter((row) => row[1] === '1').map(([column]) => String(column));
  // Only a key that is the row id itself needs no index.
  const indexed = session.rows(`SELECT 1 FROM pragma_index_list(${name}) WHERE origin = 'pk'`).length > 0;
  if (primaryKey.length !== 1 || indexed) return { primaryKey, notNull };
  const words = sqlTokens(definitionOf(session, table) ?? '', syntax);
  const reusesIds = !words.some(({ text }) => text.toUpperCase() === 'AUTOINCREMENT');
  return { primaryKey, notNull: [...notNull, ...primaryKey], autoIncrement: primaryKey[0], reusesIds };
}

export function sqliteIndexes(session: SqliteSession, table: NamedTable): string[][] | undefined {
  if (definitionOf(session, table) === undefined) return undefined;
  const indexes = session.rows(`
    SELECT i.name, c.name FROM pragma_index_list(${syntax.quoteText(table.table)}) AS i, pragma_index_info(i.name) AS c
    WHERE NOT i.partial ORDER BY c.seqno`);
  return [keysOf(session, table).primaryKey, ...indexesIn(indexes)];
}
