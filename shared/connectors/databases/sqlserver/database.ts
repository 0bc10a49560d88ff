import type { Resolved } from '../../../project/connections/setting.ts';
import type { SqlserverSettings } from '../../../project/connections/sqlserver.ts';
import type { OpenContext } from '../../connectors.ts';
import { csvStream, rowSpeller } from '../csv-stream.ts';
import type { Database } from '../database.ts';
import { sqlDatabase } from '../sql-database.ts';
import { digestIn, type Row, textRow } from '../sql-system.ts';
import { describeSqlServer, sqlServerIndexes } from './catalog.ts';
import { cellSql, fingerprintSql, speller, sqlServerDialect, timeText } from './dialect.ts';
import { identityCounter } from './identity.ts';
import { maskedColumns, maskProbe, unmaskedRows } from './masks.ts';
import { byRowversion, rowversionCeiling, sqlServerBlindSpot } from './rowversion.ts';
import { SqlServerSession } from './session.ts';

export async function openSqlServer(settings: Resolved<SqlserverSettings>, context: OpenContext): Promise<Database> {
  const session = new SqlServerSession(settings, context);
  await session.open();
  const value = async (sql: string): Promise<string> => String((await session.rows(`SELECT ${sql}`))[0]?.[0]);
  return sqlDatabase({
    dialect: sqlServerDialect,
    describe: (relation) => describeSqlServer(session, relation),
    rows: (sql) => session.rows(sql),
    read(cells, fingerprints, from) {
      const list = [...fingerprints.map(fingerprintSql), ...cells.map(cellSql)];
      const rows = unmaskedRows(session, list, [...cells, ...fingerprints.flat()], from);
      return csvStream(rows, rowSpeller(fingerprints.length, cells.map(speller)));
    },
    async tuple(list, fields, from) {
      const rows: Row[] = [];
      for await (const batch of unmaskedRows(session, list, fields, from)) rows.push(...batch.map(textRow));
      return rows[0];
    },
    async digest(fields, from) {
      const part = `CAST(CONVERT(binary(8), CONCAT('0', LEFT(${fingerprintSql(fields)}, 15)), 2) AS bigint)`;
      const sum = `CONVERT(varchar(50), SUM(CAST(${part} AS decimal(38,0))))`;
      const rows = await session.rows(`SELECT COUNT_BIG(*), ${sum}, MIN(${maskProbe(fields)}) ${from}`);
      if (rows[0]?.[2] === '0') throw await maskedColumns(session, fields, from);
      return digestIn(rows);
    },
    now: async () => `${(await value(timeText('SYSUTCDATETIME()'))).replace(' ', 'T')}Z`,
    ceiling: async (request) => (byRowversion(request) ? rowversionCeiling(session, request) : undefined),
    // Nothing below the ceiling is still open.
    openTransactions: async (request) => (byRowversion(request) ? { writers: [] } : undefined),
    blindSpot: (request) => sqlServerBlindSpot(session, request),
    counter: (request) => identityCounter(session, request),
    indexes: (table) => sqlServerIndexes(session, table),
    close: () => session.close(),
  });
}
