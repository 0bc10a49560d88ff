import { Failed } from '../../../base/errors.ts';
import type { SourceRequest } from '../database.ts';
import { describedSql } from './origin.ts';
import type { SqlServerSession } from './session.ts';

/** Throws if a security policy filters a table whose columns are read. The server shows only the policies that this user may view. */
export async function refuseRowSecurity(session: SqlServerSession, request: SourceRequest): Promise<void> {
  if (request.rowSecurity === true) return;
  for (const { relation } of request.relations) {
    const [[table] = []] = await session.rows(`
      SELECT r.source_table FROM ${describedSql('*', relation)} AS r
      JOIN sys.tables AS o ON o.name = r.source_table AND SCHEMA_NAME(o.schema_id) = r.source_schema
      JOIN sys.security_predicates AS p ON p.target_object_id = o.object_id AND p.predicate_type = 0
      JOIN sys.security_policies AS s ON s.object_id = p.object_id AND s.is_enabled = 1
      WHERE r.source_database = DB_NAME()`);
    if (table === undefined) continue;
    throw new Failed('ROW_SECURITY', `Row-level security may hide rows of ${table} from connection ${session.name}`, {
      hint: 'Have the policy show its user every row that you want, then set "rowSecurity: true" on the input.',
    });
  }
}
