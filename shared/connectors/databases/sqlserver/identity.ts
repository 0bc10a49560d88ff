import { sqlSyntax } from '../../../project/sql/syntax.ts';
import type { Counter, SourceRequest } from '../database.ts';
import { tableSql } from '../relation-sql.ts';
import { firstBookmarkColumn } from '../sql-system.ts';
import { timeText } from './dialect.ts';
import { originOf } from './origin.ts';
import type { SqlServerSession } from './session.ts';

const syntax = sqlSyntax.sqlserver;

/** A table that is new or truncated has no last value, and hands out its current one first. */
export async function identityCounter(session: SqlServerSession, request: SourceRequest): Promise<Counter | undefined> {
  const [first, newest] = [firstBookmarkColumn(request), request.relations.at(-1)];
  if (first?.kind !== 'number' || newest === undefined) return undefined;
  const origin = await originOf(session, newest.relation, first.name);
  if (origin === undefined || origin.elsewhere !== undefined) return undefined;
  const table = syntax.quoteText(tableSql(origin.table, syntax));
  const whole = (sql: string): string => `CAST(${sql} AS decimal(38,0))`;
  const next = `ISNULL(${whole('c.last_value')} + ${whole('c.increment_value')}, IDENT_CURRENT(${table}))`;
  const [row] = await session.rows(`
    SELECT CONVERT(varchar(50), ${next}), c.object_id, ${timeText('o.create_date')}
    FROM sys.identity_columns AS c JOIN sys.tables AS o ON o.object_id = c.object_id
    WHERE c.object_id = OBJECT_ID(${table}) AND c.name = ${syntax.quoteText(origin.column)}`);
  return row && { next: row[0] ?? undefined, birth: `${row[1]} ${row[2]}` };
}
