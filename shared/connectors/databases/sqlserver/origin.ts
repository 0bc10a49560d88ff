import { sqlSyntax } from '../../../project/sql/syntax.ts';
import type { Relation } from '../database.ts';
import { relationSql } from '../relation-sql.ts';
import type { NamedTable } from '../sql-system.ts';
import type { SqlServerSession } from './session.ts';
import { withLawfulSubqueries } from './subqueries.ts';

const syntax = sqlSyntax.sqlserver;

/** The stored column that a column of a table, view, synonym or query shows. */
export interface SqlServerOrigin {
  /** The database's name, unless it is the connection's own. */
  elsewhere?: string;
  table: NamedTable;
  column: string;
}

/** SQL for a table with a row for each selected column, which names its source. Nothing is read. */
export function describedSql(list: string, relation: Relation): string {
  const select = withLawfulSubqueries(`SELECT ${list} FROM ${relationSql(relation, syntax)}`);
  return `sys.dm_exec_describe_first_result_set(${syntax.quoteText(select)}, NULL, 1)`;
}

/** Undefined where the server names no one column, as for an expression or a UNION. */
export async function originOf(
  session: SqlServerSession,
  relation: Relation,
  name: string,
): Promise<SqlServerOrigin | undefined> {
  const [[own, server, database, schema, table, column] = []] = await session.rows(`
    SELECT DB_NAME(), r.source_server, r.source_database, r.source_schema, r.source_table, r.source_column
    FROM ${describedSql(`t.${syntax.quoteName(name)}`, relation)} AS r WHERE r.column_ordinal = 1`);
  if (database == null || schema == null || table == null || column == null) return undefined;
  const elsewhere = server != null ? `${server}.${database}` : database === own ? undefined : database;
  return { elsewhere, table: { schema, table }, column };
}
