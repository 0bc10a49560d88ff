import { codeOf, ifPossible } from '../../../base/errors.ts';
import type { Surroundings } from '../../../base/surroundings.ts';
import type { OpenTransactions } from '../database.ts';
import { databaseError } from '../database-errors.ts';
import type { Row } from '../sql-system.ts';
import type { MysqlSession } from './session.ts';

/** Starts each statement, so that Dogear's reads can be told from statements that may write. */
export const READER = '/* dogear-read */';

/** InnoDB makes up ids from here on for transactions that have not yet written or locked anything. */
const MADE_UP_IDS = 2n ** 48n;
const ATTEMPTS = 40;

export function isoSql(moment: string): string {
  return `DATE_FORMAT(${moment}, '%Y-%m-%dT%H:%i:%s.%fZ')`;
}

const IS_REPLICA = '@@global.read_only OR @@global.innodb_read_only';

/** A statement's NOW() is fixed when it starts, which may be long before it has a transaction. `time` is in whole seconds. */
const STATEMENTS = `
  SELECT ${IS_REPLICA}, ${isoSql('NOW() - INTERVAL (MAX(time) + 1) SECOND')} FROM information_schema.processlist
  WHERE command IN ('Query', 'Execute') AND id <> CONNECTION_ID() AND user <> 'system user'
    AND COALESCE(info, '') NOT LIKE '${READER}%'`;

/** Undefined if the user lacks a grant for it. */
export function ifGranted<T>(reading: Promise<T>): Promise<T | undefined> {
  return ifPossible(reading, (error) => codeOf(error) === 'GRANT_MISSING');
}

/**
 * The list is a cache, refreshed only when nobody has read it for 0.1 s.
 * It is known to be fresh when it shows this very statement, which needs a transaction to be listed.
 */
async function freshTransactions(session: MysqlSession, { clock, randomId }: Surroundings): Promise<Row[] | undefined> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const mark = randomId();
    await session.rows('START TRANSACTION WITH CONSISTENT SNAPSHOT');
    const rows = await ifGranted(
      session.rows(`
        SELECT trx_query LIKE '%${mark}%', trx_id, ${isoSql("CONVERT_TZ(trx_started, 'SYSTEM', '+00:00')")}
        FROM information_schema.innodb_trx WHERE trx_is_read_only = 0 OR trx_mysql_thread_id = CONNECTION_ID()`),
    ).finally(() => session.rows('COMMIT'));
    if (rows === undefined || rows.some(([own]) => own === '1')) return rows?.filter(([own]) => own !== '1');
    // Waits that differ and grow let runs that ask together leave each other a gap.
    await clock.sleep(110 + (Number.parseInt(mark.slice(-3), 36) % (1 + 50 * attempt)));
  }
  throw databaseError('busy', session.name, undefined, {
    reason: 'its list of open transactions stays out of date',
    hint: 'Something reads information_schema.innodb_trx many times a second. Slow it, or set "openTransactions: ignore".',
  });
}

/** Statements come first, since one that ends in between leaves a transaction or a committed row. */
export async function mysqlTransactions(
  session: MysqlSession,
  surroundings: Surroundings,
): Promise<OpenTransactions | undefined> {
  const [[replica, oldestStatement] = []] = await session.rows(STATEMENTS);
  const transactions = replica === '1' ? undefined : await freshTransactions(session, surroundings);
  if (transactions === undefined) return undefined;
  const writers = transactions.map(([, id]) => String(id)).filter((id) => id !== '0' && BigInt(id) < MADE_UP_IDS);
  const [since] = [oldestStatement, ...transactions.map(([, , began]) => began)].filter((time) => time != null).sort();
  return { writers, ...(since !== undefined && { since }) };
}
