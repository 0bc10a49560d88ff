import type { ServerProgress } from '../database.ts';
import type { MysqlSession } from './session.ts';
import { isReplica } from './sight.ts';
import { ifGranted } from './transactions.ts';

/** A place in a source's binary log: the source's UUID, the number of the file and the offset in it. */
const IN_LOG = /^log ([\w-]+) (\d+) (\d+)$/;

/** The place is the GTIDs of what the server has committed, or else how far it has got in its source's log. */
export async function progressOf(session: MysqlSession): Promise<ServerProgress> {
  const { isMariadb, id } = session.server;
  const gtids = isMariadb ? '@@global.gtid_current_pos' : "IF(@@global.gtid_mode = 'ON', @@global.gtid_executed, '')";
  const [[executed] = []] = await session.rows(`SELECT ${gtids}`);
  return { server: id, place: executed || (isMariadb ? undefined : await placeInLog(session)) };
}

/** Undefined unless the server replicates just one source, and this user may ask. */
async function placeInLog(session: MysqlSession): Promise<string | undefined> {
  const status = await ifGranted(session.query(`SHOW ${session.server.version >= 80022 ? 'REPLICA' : 'SLAVE'} STATUS`));
  if (status?.rows.length !== 1) return undefined;
  const [source, file, offset] = [/^(Source|Master)_UUID$/, /^Relay_\w+_Log_File$/, /^Exec_\w+_Log_Pos$/].map(
    (pattern) => String(status.rows[0]?.[status.fields.findIndex(({ name }) => pattern.test(name))]),
  );
  const place = `log ${source} ${file?.split('.').at(-1)} ${offset}`;
  return IN_LOG.test(place) ? place : undefined;
}

/** Undefined if the server follows no source or another one, whose log has other places. */
async function isPastInLog(session: MysqlSession, wanted: string): Promise<boolean | undefined> {
  const [, source, file, offset] = IN_LOG.exec(wanted) ?? [];
  const [, ownSource, ownFile, ownOffset] = IN_LOG.exec((await placeInLog(session)) ?? '') ?? [];
  if (ownSource !== source) return undefined;
  return (Number(ownFile) - Number(file) || Number(ownOffset) - Number(offset)) >= 0;
}

export async function hasReached(session: MysqlSession, { server, place }: ServerProgress): Promise<boolean> {
  if (server === session.server.id) return true;
  if (place !== undefined && IN_LOG.test(place)) {
    const isPast = await isPastInLog(session, place);
    if (isPast !== undefined || server === undefined) return isPast ?? true;
  } else if (place !== undefined && (await covers(session, place))) return true;
  const replicates = await isReplica(session);
  // A primary has all there is. Between runs there may have been a failover, so one that may not be asked is trusted.
  return server === undefined ? replicates !== true : replicates === false;
}

async function covers(session: MysqlSession, wanted: string): Promise<boolean> {
  const { place: own = '' } = await progressOf(session);
  if (session.server.isMariadb) return coversEachDomain(own, wanted);
  if (IN_LOG.test(own)) return false;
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
