import type { OpenTransactions, SourceRequest } from '../database.ts';
import { firstBookmarkColumn } from '../sql-system.ts';
import { regclass } from './catalog.ts';
import { withFamily } from './family.ts';
import { type PostgresSession, READER } from './session.ts';

export function isoSql(moment: string): string {
  return `to_char(${moment}, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')`;
}

/**
 * A writer is known by its locks, which anyone may see. It has a virtual id from the start, and a real one once
 * it has written. Both are given: a prepared transaction keeps only the real one through a restart.
 * Whoever has used any sequence counts too, since the value may be meant for a row that is written later.
 */
export async function postgresTransactions(
  session: PostgresSession,
  request: SourceRequest,
): Promise<OpenTransactions | undefined> {
  const byTime = firstBookmarkColumn(request)?.kind === 'date-time';
  const named = request.relations.map(({ relation }) => ('table' in relation ? regclass(relation) : '0'));
  const [[replica, since, writers] = []] = await session.rows(`${withFamily(named)},
    locks AS (SELECT * FROM pg_locks),
    others AS (
      SELECT pid, xact_start FROM pg_stat_activity
      WHERE datname = current_database() AND usesysid IS NOT NULL AND application_name <> '${READER}'
        AND pid <> pg_backend_pid() AND backend_type IS DISTINCT FROM 'walsender'),
    writers (id) AS (
      SELECT virtualtransaction FROM locks
      WHERE locktype = 'relation' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        AND mode IN ('RowExclusiveLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')
        AND (pid IS NULL OR pid NOT IN (SELECT pid FROM pg_stat_activity WHERE backend_type = 'autovacuum worker'))
        AND (relation IN (SELECT id FROM tables UNION ALL SELECT seqrelid FROM pg_sequence WHERE NOT ${byTime})
          OR EXISTS (SELECT FROM named LEFT JOIN pg_class c ON c.oid = id WHERE coalesce(relkind, 'v') = 'v'))
      UNION
      SELECT virtualtransaction FROM locks JOIN others USING (pid)
      WHERE ${byTime} AND locktype = 'virtualxid' AND xact_start IS NULL),
    ids (id) AS (
      SELECT extract(epoch FROM pg_postmaster_start_time())::bigint || '/' || id FROM writers
      UNION
      SELECT min(transactionid::text::bigint)::text FROM locks JOIN writers ON virtualtransaction = id
      WHERE locktype = 'transactionid' AND mode = 'ExclusiveLock' AND granted GROUP BY id)
    SELECT pg_is_in_recovery(), (SELECT ${isoSql('min(xact_start)')} FROM others),
      (SELECT string_agg(id, ' ' ORDER BY id) FROM ids)`);
  if (replica === 't') return undefined;
  return { writers: writers?.split(' ') ?? [], ...(since != null && { since }) };
}
