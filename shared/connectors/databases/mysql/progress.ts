import type { MysqlSession } from './session.ts';

/** The server's id, then a space, then the GTIDs of what it has committed, if it keeps any. */
export async function progressOf(session: MysqlSession): Promise<string> {
  const { server } = session;
  const gtids = server.isMariadb
    ? '@@global.gtid_current_pos'
    : "IF(@@global.gtid_mode = 'ON', @@global.gtid_executed, '')";
  const [[executed] = []] = await session.rows(`SELECT ${gtids}`);
  return `${server.id} ${executed ?? ''}`;
}

/** Without GTIDs no two servers can be compared, so only the same one will do. */
export async function hasReached(session: MysqlSession, progress: string): Promise<boolean> {
  const [id, wanted] = parts(progress);
  if (id === session.server.id) return true;
  if (wanted === '') return false;
  const [, own] = parts(await progressOf(session));
  if (session.server.isMariadb) return coversEachDomain(own, wanted);
  const { quoteText } = session.syntax;
  const [[covered] = []] = await session.rows(`SELECT GTID_SUBSET(${quoteText(wanted)}, ${quoteText(own)})`);
  return covered === '1';
}

function parts(progress: string): [string, string] {
  const space = progress.indexOf(' ');
  return [progress.slice(0, space), progress.slice(space + 1)];
}

/** MariaDB lists the last of each domain, as domain-server-number. */
function coversEachDomain(own: string, wanted: string): boolean {
  const listed = (gtids: string): string[][] => gtids.split(',').map((gtid) => gtid.trim().split('-'));
  const reached = new Map(listed(own).map(([domain, , number = '0']) => [domain, BigInt(number)]));
  return listed(wanted).every(([domain, , number = '0']) => (reached.get(domain) ?? 0n) >= BigInt(number));
}
