import { sqlSyntax } from '../../../project/sql/syntax.ts';
import type { Relation, SourceColumn } from '../database.ts';
import { relationSql } from '../relation-sql.ts';
import { blind, type Sight } from '../sight.ts';
import { keysOf } from './catalog.ts';
import type { SqliteSession } from './session.ts';

const syntax = sqlSyntax.sqlite;

/** There is one writer at a time, so no row id is committed after a larger one. */
export function sqliteSight(session: SqliteSession, relation: Relation, { name }: SourceColumn): Sight {
  const [origin] = session.columns(`SELECT t.${syntax.quoteName(name)} FROM ${relationSql(relation, syntax)}`);
  const table = origin?.table ?? undefined;
  const keys = table === undefined ? undefined : keysOf(session, { table });
  if (table === undefined || keys?.autoIncrement === undefined || keys.autoIncrement !== origin?.column) {
    return { blindSpot: blind.stamped(name) };
  }
  const isOwn = 'table' in relation && relation.table.toLowerCase() === table.toLowerCase();
  const largest = `SELECT max(${syntax.quoteName(keys.autoIncrement)}) AS id FROM ${syntax.quoteName(table)}`;
  const kept = keys.reusesIds
    ? ''
    : ` UNION ALL SELECT seq FROM sqlite_sequence WHERE name = ${syntax.quoteText(table)}`;
  // Of a union, SQLite names one branch as the origin, so the relation's own values are asked too.
  const [[last, beyond] = []] = session.rows(`
    SELECT last, EXISTS (SELECT 1 FROM ${relationSql(relation, syntax)} WHERE t.${syntax.quoteName(name)} > counted.last)
    FROM (SELECT coalesce(max(id), 0) AS last FROM (${largest}${kept})) AS counted`);
  return {
    blindSpot: isOwn ? undefined : blind.derived,
    counter: beyond === '1' ? undefined : { next: String(BigInt(last ?? 0) + 1n) },
  };
}
