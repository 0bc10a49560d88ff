import type { OpenContext, SettingsOf } from '../../connectors.ts';
import type { Database } from '../database.ts';
import { sqlDatabase } from '../sql-database.ts';
import { digestIn, type SqlSystem } from '../sql-system.ts';
import { describeMysql, mysqlIndexes } from './catalog.ts';
import { csvRows } from './cells.ts';
import { cellSql, fingerprintSql, mysqlDialect } from './dialect.ts';
import { packedRows } from './packed-rows.ts';
import { type MysqlSession, openSession } from './session.ts';
import { mysqlSight } from './sight.ts';
import { mysqlTables, mysqlTracking } from './tables.ts';
import { isoSql, mysqlTransactions } from './transactions.ts';

export async function openMysql(settings: SettingsOf<'mysql'>, context: OpenContext): Promise<Database> {
  return sqlDatabase(mysqlSystem(await openSession(settings, context), settings, context));
}

function mysqlSystem(session: MysqlSession, settings: SettingsOf<'mysql'>, context: OpenContext): SqlSystem {
  const zeroDates = settings.zeroDates ?? 'fail';
  return {
    keepingTo: (request) => mysqlSystem(session.keepingTo(request), settings, context),
    dialect: { ...mysqlDialect, syntax: session.syntax },
    rows: (sql) => session.reading(sql),
    describe: (relation) => describeMysql(session, relation, zeroDates),
    read(cells, fingerprints, from) {
      const list = [...fingerprints.map(fingerprintSql), ...cells.map(cellSql)].join(', ');
      return csvRows(session.stream(`SELECT ${list} ${from}`), fingerprints.length, cells, zeroDates);
    },
    readPacked: (cells, from) => packedRows(session, cells, from, zeroDates),
    async digest(fields, from) {
      const part = `CAST(CONV(LEFT(${fingerprintSql(fields)}, 15), 16, 10) AS UNSIGNED)`;
      return digestIn(await session.reading(`SELECT COUNT(*), SUM(${part}) ${from}`));
    },
    now: async () => String((await session.rows(`SELECT ${isoSql('NOW(6)')}`))[0]?.[0]),
    openTransactions: () => mysqlTransactions(session, context),
    tables: (schema) => mysqlTables(session, schema),
    tracking: (table, description) => mysqlTracking(session, table, description),
    indexes: (table) => mysqlIndexes(session, table),
    sight: (relation, first) => mysqlSight(session, relation, first),
    close: () => session.close(),
  };
}
