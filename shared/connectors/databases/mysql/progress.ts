import type { ServerProgress } from '../database.ts';
import type { MysqlSession } from './session.ts';
import { isReplica } from './sight.ts';

/** The place is the GTIDs of what the server has committed, if it keeps any. */
export async function progressOf(session: MysqlSession): Promise<ServerProgress> {
  const { isMariadb, id } = session.server;
  const gtids = isMariadb ? '@@global.gtid_current_pos' : "IF(@@global.gtid_mode = 'ON', @@global.gtid_executed, '')";
  const [[executed] = []] = await session.rows(`SELECT ${gtids}`);
  return { server: id, place: executed || undefined };
}

export async function hasReached(session: MysqlSession, { server, place }: ServerProgress): Promise<boolean> {
  if (server === session.server.id) return true;
  if (place !== undefined && (await covers(session, place))) return true;
  const replicates = await isReplica(session);
  // A primary has all there is. Between runs there may have been a failover, so one that may not be asked is trusted.
  return server === undefined ? replicates !== true : replicates === false;
}

async function covers(session: MysqlSession, wanted: string): Promise<boolean> {
  const { place: own = '' } = await progressOf(session);
  if (session.server.isMariadb) return coversEachDomain(own, wanted);
  const { quoteText } = session.syntax;
  const [[covered] = []] = await session.rows(`SELECT GTID_SUBSET(${quoteText(wanted)}, ${quoteText(own)})`);
  return covered === '1';
}

/** MariaDB lists the last of each domain, as domain-server-number. */
function coversEachDomain(own: string, wanted: string): boolean {
  const listed = (gtids: string): string[][] => gtids.split(',').map((gtid) => gtid.trim().split('-'));
  const reached = new Map(listed(own).map(([domain, , number = '0']) => [domain, BigInt(number)]));
  return listed(wanted).every(([domain, , number = '0']) => (reached.get(domain) ?? 0n) >= BigInt(number));
}
