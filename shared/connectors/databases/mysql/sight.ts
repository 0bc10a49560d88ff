import type { FieldPacket } from 'mysql2/promise';
import { DogearError } from '../../../base/errors.ts';
import { bareQuery } from '../../../project/sql/checks.ts';
import type { BlindSpot, Relation, SourceColumn } from '../database.ts';
import { tableSql } from '../relation-sql.ts';
import { blind, type Sight } from '../sight.ts';
import type { NamedTable } from '../sql-system.ts';
import { has } from './catalog.ts';
import type { MysqlSession } from './session.ts';
import { ifGranted } from './transactions.ts';

const VIEW = /\bVIEW (?:(?:`[^`]*`|"[^"]*")\.?)+ (?:\(.*?\) )?AS (.*?)(?: WITH \w+ CHECK OPTION)?$/s;

/** The table whose auto-increment counter fills a column. */
interface Counted {
  table: NamedTable;
  engine: string;
  next: string;
  /** Whether a view or query lies in between. */
  derived: boolean;
}

export async function mysqlSight(session: MysqlSession, relation: Relation, column: SourceColumn): Promise<Sight> {
  const counted = column.kind === 'number' ? await countedBy(session, relation, column.name) : undefined;
  if (counted === undefined) return { blindSpot: 'query' in relation ? blind.derived : blind.stamped(column.name) };
  const replicates = await isReplica(session);
  const ids = await ifGranted(session.rows(tableIdSql(session, counted.table)));
  const counter = { next: replicates === true ? undefined : counted.next, birth: ids?.[0]?.[0] ?? undefined };
  if (replicates === true) return { blindSpot: blind.replica(session.name), counter };
  if (counted.derived) return { blindSpot: blind.derived, counter };
  if (counted.engine !== 'InnoDB') {
    return { blindSpot: { reason: `the ${counted.engine} engine doesn't show its writers` }, counter };
  }
  return { blindSpot: ids === undefined || replicates === undefined ? ungranted(session) : undefined, counter };
}

function ungranted({ name, server }: MysqlSession): BlindSpot {
  const grants = `PROCESS, ${server.isMariadb ? 'REPLICA MONITOR' : 'REPLICATION CLIENT'}`;
  return {
    reason: `the connection ${name} may not ask for open transactions, or whether its server is a replica`,
    hint: `Run GRANT ${grants} ON *.* TO '${server.account.replace(/@(?!.*@)/, "'@'")}';`,
  };
}

/** Undefined if this user may not ask. A replica whose threads are stopped shows only in its replication status. */
export async function isReplica(session: MysqlSession): Promise<boolean | undefined> {
  const { isMariadb, version } = session.server;
  const settings = await session.rows(`SHOW GLOBAL VARIABLES
    WHERE Variable_name IN ('read_only', 'innodb_read_only', 'wsrep_on', 'group_replication_group_name')`);
  if (settings.some(([, value]) => value !== 'OFF' && value !== '' && value !== null)) return true;
  const what = isMariadb ? 'ALL SLAVES' : version >= 80022 ? 'REPLICA' : 'SLAVE';
  const channels = await ifGranted(session.rows(`SHOW ${what} STATUS`));
  return channels && channels.length > 0;
}

/** TRUNCATE gives a table a new id, and leaves its creation time alone. Like the transactions, it needs PROCESS. */
function tableIdSql({ server, syntax }: MysqlSession, { schema, table }: NamedTable): string {
  const list = server.isMariadb || server.version < 80000 ? 'innodb_sys_tables' : 'innodb_tables';
  const name = `CONCAT(${schema === undefined ? 'DATABASE()' : syntax.quoteText(schema)}, '/', ${syntax.quoteText(table)})`;
  return `SELECT MIN(table_id) FROM information_schema.${list} WHERE SUBSTRING_INDEX(name, '#', 1) = ${name}`;
}

/** SHOW CREATE TABLE asks the engine, where information_schema may answer from a cache that is a day old. */
async function countedBy(session: MysqlSession, relation: Relation, column: string): Promise<Counted | undefined> {
  const { syntax } = session;
  if ('query' in relation)
    return countedBehind(session, bareQuery(relation.query, syntax), ({ name }) => name === column);
  const [[, definition, viewCharacterSet] = []] =
    (await ifGranted(session.rows(`SHOW CREATE TABLE ${tableSql(relation, syntax)}`))) ?? [];
  if (definition == null) return undefined;
  if (viewCharacterSet !== undefined) {
    const [, select] = VIEW.exec(definition) ?? [];
    const { fields } = await session.query(`SELECT * FROM ${tableSql(relation, syntax)} LIMIT 0`);
    const place = fields.findIndex(({ name }) => name === column);
    return select === undefined ? undefined : countedBehind(session, select, (_, index) => index === place);
  }
  const [, quote = '', name] = /^ {2}([`"])(.*?)\1 \w[^'\n]* AUTO_INCREMENT\b/m.exec(definition) ?? [];
  const [, engine, next = '1'] = /^\)[^'\n]*? ENGINE=(\w+)(?: AUTO_INCREMENT=(\d+))?/m.exec(definition) ?? [];
  if (engine === undefined || name?.replaceAll(quote + quote, quote) !== column) return undefined;
  return { table: relation, engine, next, derived: false };
}

/** The server says which column of which table each of a query's columns is, if it is passed on unchanged. */
async function countedBehind(
  session: MysqlSession,
  select: string,
  isWanted: (field: FieldPacket, place: number) => boolean,
): Promise<Counted | undefined> {
  try {
    const { fields } = await session.query(`(${select}\n) LIMIT 0`);
    const field = fields.find(isWanted);
    if (field === undefined || !has(field, 'autoIncrement')) return undefined;
    const counted = await countedBy(session, { schema: field.schema, table: field.orgTable }, field.orgName);
    return counted && { ...counted, derived: true };
  } catch (error) {
    // What lies behind a view may be closed to this user, and a subquery's alias passes for a table's name.
    const untraced = ['GRANT_MISSING', 'DATABASE_MISSING', 'SQL_FAILED'];
    if (error instanceof DogearError && untraced.includes(error.code)) return undefined;
    throw error;
  }
}
