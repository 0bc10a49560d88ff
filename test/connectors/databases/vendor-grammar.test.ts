import { describe, expect } from 'vitest';
import * as bigQuery from '../../../shared/connectors/databases/bigquery/dialect.ts';
import * as sqlServer from '../../../shared/connectors/databases/sqlserver/dialect.ts';
import { Statements } from '../../../shared/connectors/databases/statements.ts';
import { itWithSqlglot, refusedBySqlglot } from '../../support/sqlglot.ts';

// The stand-ins' suites have sqlglot parse all that they receive. These are the types that a stand-in can't hold.

const TIME = '2026-03-01T10:00:00.1234567';

/** One table has the column and one lacks it. Each row is a native type, a type, and a kind, bound and time. */
function statementsFor({ cellSql, fingerprintSql }, dialect, types) {
  return types.map(([nativeType, type, kind, value, time]) => {
    const column = { name: 'odd name', nativeType, type, kind, time, nullable: true };
    const id = { ...column, name: 'id' };
    const relations = [[id], [id, column]].map((columns, day) => ({
      relation: { schema: 'shop', table: `day_${day}` },
      description: { columns },
    }));
    const bookmarkColumns = kind === undefined ? [] : [column.name];
    const statements = new Statements({ relations, columns: [id, column], bookmarkColumns, tieBreakers: [] }, dialect);
    const [field] = statements.fields([column.name]);
    const selection = kind === undefined ? [] : [{ op: '>', values: [value] }];
    const from = statements.from({ selection, columns: [column.name], order: 'ASC', skip: kind && 2 });
    return `SELECT ${cellSql(field)}, ${dialect.tupleText(field)}, ${fingerprintSql([field])} ${from}`;
  });
}

describe('sqlglot', () => {
  itWithSqlglot("parses SQL Server's statements for the rarer types", () => {
    const statements = statementsFor(sqlServer, sqlServer.sqlServerDialect, [
      ['money', 'decimal(19,4)', 'number', '-1.5'],
      ['tinyint', 'integer', 'number', '300'],
      ['time(3)', 'time', 'text', '10:00:00'],
      ['time(7)', 'text', 'text', '10:00:00'],
      ['datetimeoffset(7)', 'text', 'date-time', `${TIME}Z`, 'zoned'],
      ['datetime2(0)', 'timestamp', 'date-time', TIME, 'wall'],
      ['uniqueidentifier', 'text', 'text', '6F9619FF-8B86-D011-B42D-00C04FC964FF'],
      ['varchar(8000)', 'text', 'text', "é's"],
      ['rowversion', 'binary', 'binary', '0x07d1'],
      ...['sql_variant', 'xml', 'ntext'].map((name) => [name, 'text']),
      ...['image', 'udt'].map((name) => [name, 'binary']),
    ]);
    expect(refusedBySqlglot('tsql', statements)).toEqual([]);
  });

  itWithSqlglot("parses BigQuery's statements for the rarer types", () => {
    const statements = statementsFor(bigQuery, bigQuery.bigQueryDialect, [
      ['BIGNUMERIC', 'numeric', 'number', '1.5'],
      ['FLOAT64', 'double', 'number', '-Infinity'],
      ['TIME', 'time', 'text', '10:00:00'],
      ['DATETIME', 'timestamp', 'date-time', TIME, 'wall'],
      ...['GEOGRAPHY', 'INTERVAL', 'RANGE<DATE>'].map((name) => [name, 'text']),
      ...['JSON', 'ARRAY<STRUCT<`a b` INT64, `c` ARRAY<STRING>>>'].map((name) => [name, 'json']),
    ]);
    expect(refusedBySqlglot('bigquery', statements)).toEqual([]);
  });

  const broken = [
    'SELECT a FROM (SELECT a FROM b AS t',
    'SELECT a FROM b WHERE a >',
    'SELECT FROM b',
    "SELECT 'open FROM b",
    'SELECT CAST(a) FROM b',
    'SELECT NO_SUCH_FUNCTION(a) FROM b',
    'SELECT a::int FROM b',
    'SELEC a',
    'SET any old words',
    // sqlglot keeps this one as an opaque command.
    'EXECUTE any old words',
  ];
  const alien = {
    tsql: ['SELECT a FROM b LIMIT 1', "SELECT a || 'x' FROM b", 'SELECT TRUE'],
    bigquery: ['SELECT TOP 1 a FROM b', 'SELECT a FROM b ORDER BY a OFFSET 0 ROWS FETCH NEXT 1 ROWS ONLY'],
  };
  for (const [dialect, others] of Object.entries(alien)) {
    itWithSqlglot(`refuses broken ${dialect}, and that of other systems`, () => {
      const refused = refusedBySqlglot(dialect, ['SELECT a FROM b', ...broken, ...others]);
      expect(refused.map(({ statement }) => statement)).toEqual([...broken, ...others]);
    });
  }
});
