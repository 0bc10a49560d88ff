import { afterAll, beforeAll, expect, it } from 'vitest';
import { openMysql } from '../../shared/connectors/databases/mysql/database.ts';
import { context, sourceOf } from '../connectors/databases/reading.ts';
import { freshMysql } from '../support/servers/mysql.ts';
import { needs } from '../support/servers/needs.ts';
import { readBothWays } from './both-ways.ts';

// The server's own spelling of a value, parsed by DuckDB, is the check on our packing of it.

const DAYS = ['0001-01-01', '0400-02-29', '1900-03-01', '1969-12-31', '1970-01-01', '2024-02-29', '9999-12-31'];

/** For each type, values that the packed form holds as they are. */
const PACKED = {
  tinyint: [0, -128, 127],
  'int(8) zerofill': [0, 7, 4294967295],
  bigint: [0, -1, 4294967296, -4294967296, '9007199254740993', '9223372036854775807', '-9223372036854775808'],
  year: [1901, 2155],
  'bit(16)': ['1', 'ab'],
  'decimal(18,0)': [0, '999999999999999999', '-999999999999999999'],
  'decimal(18,18)': [0, '1e-18', '-1e-18', '0.999999999999999999'],
  'decimal(12,2)': [0, 0.01, -0.1, 1, 9999999999.99, -42949672.96],
  date: DAYS,
  datetime: DAYS.map((day) => `${day} 23:59:59`),
  'datetime(2)': DAYS.map((day) => `${day} 00:00:01.05`),
  'datetime(6)': DAYS.map((day) => `${day} 23:59:59.999999`),
  'timestamp(6) null': ['1970-01-01 00:00:01', '2038-01-19 03:14:07.999999'],
  blob: ['', 'é'],
};

/** And values that stay text. A cell's length takes one, three or four bytes. */
const SPELT = {
  mediumtext: ['', '\uFEFFa', 'a,"b"\r\n', 'é😀\uFFFD', 'x'.repeat(250), 'x'.repeat(251), 'é'.repeat(200_000)],
  'bigint unsigned': ['18446744073709551615'],
  'decimal(30,10)': ['-99999999999999999999.9999999999'],
  'decimal(65,2)': ['1e60'],
  float: [0.1, '-3.4e38'],
  double: [0.1, '1.7976931348623157e308', '5e-324'],
  time: ['-838:59:59'],
  json: ['{"n": "é"}', 'null'],
  "enum('glad')": ['glad'],
};

needs('mysqld')("MySQL's packed rows", () => {
  let server = null;
  let database = null;
  let tables = 0;

  beforeAll(async () => {
    server = await freshMysql();
    database = await openMysql(server.settings, context);
  });
  afterAll(async () => {
    await database.close();
    await server.close();
  });

  const readBoth = (relation, meanwhile) => readBothWays(database, relation, meanwhile);

  async function tableOf(type, values) {
    const table = `t${tables++}`;
    const rows = values.map((value, id) => [id, value === null ? null : String(value)]);
    await server.query(`create table ${table} (id int primary key, value ${type}); insert into ${table} values ?`, [
      rows,
    ]);
    return { table };
  }

  it.each(Object.entries({ ...PACKED, ...SPELT }))('hold the same %s values as its CSV', async (type, values) => {
    const { packed, csv, spelt } = await readBoth(await tableOf(type, [null, ...values, null]));
    expect(packed).toEqual(csv);
    expect(packed.map(([, value]) => value === null)).toEqual([true, ...values.map(() => false), true]);
    expect(spelt).toEqual([false, type in SPELT]);
  });

  it('hold random values, with NULLs among them, over several groups', async () => {
    const often = (value, seed) => `if(rand(${seed}) < 0.8, ${value}, null)`;
    const decimal = (scale) =>
      `cast((rand(${scale}) - 0.5) * pow(10, rand(7) * ${18 - scale}) as decimal(18,${scale}))`;
    const moment = "timestamp '0001-01-01 00:00:00' + interval floor(rand(1) * 3e17) + id microsecond";
    await server.query(`set cte_max_recursion_depth = 40000; create table wide (primary key (id))
      with recursive numbers (id) as (select 1 union all select id + 1 from numbers where id < 40000)
      select id, ${[0, 1, 9, 17].map((scale) => `${often(decimal(scale), scale + 20)} as d${scale}`)},
        cast(${often(moment, 2)} as datetime(6)) as at, cast(${moment} as date) as day,
        ${often("repeat('é', floor(rand(3) * 200))", 4)} as note from numbers`);
    const { packed, csv, counted } = await readBoth({ table: 'wide' });
    expect([counted, csv.length, packed.length]).toEqual([40_000, 40_000, 40_000]);
    expect(packed.find((row, place) => row.join('|') !== csv[place].join('|'))).toBeUndefined();
  });

  it('hold a row that takes several packets', async () => {
    const query = "select 1 as id, repeat('ab', 9000000) as value union all select 2, 'c'";
    const { packed, csv } = await readBoth({ query });
    for (const rows of [packed, csv]) {
      expect(rows.map(([id, value]) => [id, value === (id === '1' ? 'ab'.repeat(9_000_000) : 'c')])).toEqual([
        ['1', true],
        ['2', true],
      ]);
    }
  });

  it.each([
    ['decimal(6,2)', '1.5', 'int', '2.00'],
    ['decimal(6,2)', '1.5', 'decimal(8,4)', '1.50'],
    ['datetime', '2026-01-02 03:04:05', 'date', '2026-01-02 00:00:00'],
  ])('fit a %s of %s that has since become a %s', async (type, value, later, expected) => {
    const relation = await tableOf(type, [value]);
    const alter = () => server.query(`alter table ${relation.table} modify value ${later}`);
    expect((await readBoth(relation, alter)).packed).toEqual([['0', expected]]);
  });

  it.each([
    ['int', 'decimal(6,2)', '1.5'],
    ['bigint', 'bigint unsigned', '9223372036854775808'],
    ['int', 'double', '1e30'],
    ['date', 'datetime', '2026-01-02 03:04:05'],
  ])('stop at a %s that has since become a %s and holds %s', async (type, later, value) => {
    const relation = await tableOf(type, [null]);
    const alter = () =>
      server.query(`alter table ${relation.table} modify value ${later}; update ${relation.table} set value = ?`, [
        value,
      ]);
    await expect(readBoth(relation, alter)).rejects.toMatchObject({ code: 'COLUMN_TYPE_DIFFERS' });
  });

  it('stop at half a surrogate pair either way, and give its bytes when the advice is followed', async () => {
    await server.query("create table halves select 1 as id, convert(x'0061D800' using ucs2) as value");
    const stop = { code: 'VALUE_DOES_NOT_FIT', details: { hint: expect.stringContaining('CAST(`value` AS BINARY)') } };
    await expect(readBoth({ table: 'halves' })).rejects.toMatchObject(stop);
    const source = await sourceOf(database, { table: 'halves' }, ['id']);
    const { bytes } = source.read({ selection: [], columns: ['value'] });
    await expect(bytes[Symbol.asyncIterator]().next()).rejects.toMatchObject(stop);
    const { packed } = await readBoth({ query: 'select id, CAST(`value` AS BINARY) as value from halves' });
    expect(packed).toEqual([['1', String.raw`\x00a\xD8\x00`]]);
  });
});
