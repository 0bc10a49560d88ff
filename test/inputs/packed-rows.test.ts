import { afterAll, beforeAll, expect, it } from 'vitest';
import { openPostgres } from '../../shared/connectors/databases/postgres/database.ts';
import { context } from '../connectors/databases/reading.ts';
import { needs } from '../support/servers/needs.ts';
import { freshPostgres } from '../support/servers/postgres.ts';
import { readBothWays } from './both-ways.ts';

// The server's own spelling of a value, parsed by DuckDB, is the check on our reading of its bytes.

const TIMES = ['0001-01-01', '1969-12-31 23:59:59.999999', '1970-01-01', '1999-12-31 23:59:59.999999', '2000-01-01'];
const MOMENTS = [...TIMES, '3906-01-01', '9999-12-31 23:59:59.999999', '294246-12-31', 'infinity', '-infinity'];

/** For each type, values that the packed form holds as they are. */
const PACKED = {
  smallint: [0, -1, 32767, -32768],
  integer: [0, -1, 2147483647, -2147483648],
  bigint: [0, -1, 4294967296, '9007199254740993', '9223372036854775807', '-9223372036854775808'],
  float8: [0.1, '-0', '5e-324', '1.7976931348623157e308', 'NaN', 'Infinity', '-Infinity'],
  'numeric(18,0)': [0, 10000, 4294967296, -4294967296, '999999999999999999', '-999999999999999999', '1e17'],
  'numeric(18,18)': [0, '1e-18', '-1e-18', '0.999999999999999999', 0.0001, 0.00001],
  'numeric(12,2)': [0, 0.01, -0.1, 1, 9999999999.99, -42949672.96, 100000000],
  'numeric(1,1)': [0.9, -0.1],
  boolean: [true, false, true, true, false, false, false, true, true],
  date: [...MOMENTS, '5874897-12-31'],
  time: ['00:00', '23:59:59.999999', '24:00'],
  timestamp: MOMENTS,
  timestamptz: [...MOMENTS, '2026-03-08 02:30+05:45'],
  text: ['', '\uFEFFa', 'ab', 'abc', 'abcd', 'a,"b"\r\n\\.', 'é😀', 'x'.repeat(129), 'é'.repeat(200_000)],
  'varchar(5)': ['', 'a '],
  'char(3)': ['', 'a'],
  bytea: ['', '\\x00ff5c78'],
  price: [1.5],
};

/** And values that the server spells. */
const SPELT = {
  real: [0.1, 'NaN', '-Infinity'],
  numeric: ['1.230', 'NaN', '1e40'],
  'numeric(19,0)': ['9999999999999999999'],
  'numeric(38,10)': ['-9999999999999999999999999999.9999999999'],
  'numeric(3,-2)': [12300],
  money: ['1234.56'],
  jsonb: ['{"n": 1.10}', 'null'],
  json: ['[1,\n 2]'],
  'boolean[]': ['{t,NULL}', '{}'],
  uuid: ['a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'],
  inet: ['127.0.0.1'],
  interval: ['1 mon 00:00:00.000001'],
  timetz: ['01:02:03+05:45'],
  mood: ['glad'],
  pair: ['(,)', '(1,"a b")'],
};

needs('postgres')("PostgreSQL's packed rows", () => {
  let server = null;
  let database = null;

  beforeAll(async () => {
    server = await freshPostgres();
    await server.query(`set timezone = 'UTC'; create domain price as numeric(12,2);
      create type mood as enum ('glad'); create type pair as (n int, t text)`);
    database = await openPostgres({ type: 'postgres', url: server.url }, context);
  });
  afterAll(async () => {
    await database.close();
    await server.close();
  });

  const readBoth = (relation, meanwhile) => readBothWays(database, relation, meanwhile);

  it.each(Object.entries({ ...PACKED, ...SPELT }))('hold the same %s values as its CSV', async (type, values) => {
    const rows = [null, ...values, null].map(
      (value, id) => `(${id}, ${value === null ? 'null' : `'${value}'`}::${type})`,
    );
    const { packed, csv, spelt } = await readBoth({ query: `select * from (values ${rows}) as t (id, value)` });
    expect(packed).toEqual(csv);
    expect(packed.map(([, value]) => value === null)).toEqual([true, ...values.map(() => false), true]);
    expect(spelt).toEqual([false, type in SPELT]);
  });

  it('hold random values of every scale, with NULLs among them, over several groups', async () => {
    const often = (value) => `case when random() < 0.8 then ${value} end`;
    const decimals = Array.from({ length: 19 }, (_, scale) => {
      const digits = `trunc((random() - 0.5)::numeric * 1e18 + (random() * 999)::int) / 10::numeric ^ (random() * 17)::int`;
      return `(${often(`trunc(${digits}) * 1e-${scale}`)})::numeric(18,${scale}) as d${scale}`;
    });
    const moment = "timestamptz '0001-01-01' + random() * interval '1800000 days'";
    await server.query(`select setseed(0.5); create table wide as
      select id, ${decimals}, ${often(moment)} as at, ${often('random() < 0.5')} as flag,
        ${often("repeat('é', (random() * 200)::int)")} as note, null::date as never
      from generate_series(1, 25000) id`);
    const { packed, csv, counted } = await readBoth({ table: 'wide' });
    expect([counted, csv.length]).toEqual([25_000, 25_000]);
    expect(packed.find((row, place) => row.join('|') !== csv[place].join('|'))).toBeUndefined();
    expect(packed).toHaveLength(25_000);
  });

  it('are none for an empty table', async () => {
    expect(await readBoth({ query: 'select 1 as id where false' })).toMatchObject({ packed: [], counted: 0 });
  });

  it('are spelt where a type has changed since it was described', async () => {
    await server.query(
      "create table altered as select 1 as id, 2::bigint as n, 1.5::numeric(4,1) as d, '\\x61'::bytea as b",
    );
    const alter = 'alter table altered alter n type float8, alter d type numeric(6,3), alter b type text';
    const { packed, spelt } = await readBoth({ table: 'altered' }, () => server.query(alter));
    expect([packed, spelt]).toEqual([[['1', '2', '1.5', 'a']], [false, true, true, true]]);
  });

  it.each([
    ["'NaN'::numeric(12,2)", /NaN/],
    ["'NaN'::numeric(30,2)", /NaN/],
    ["'0001-12-31 BC'::date", /before the year 1/],
    ["'0001-12-31 23:59:59.999999 BC'::timestamp", /before the year 1/],
    ["'294276-01-01'::timestamptz", /after the year 294246/],
  ])('stop at %s, and leave the connection usable', async (value, reason) => {
    const query = `select id, ${value} as "odd one" from generate_series(1, 50000) id`;
    await expect(readBoth({ query })).rejects.toMatchObject({
      code: 'VALUE_DOES_NOT_FIT',
      message: expect.stringMatching(reason),
      details: { hint: expect.stringContaining('CAST("odd one" AS text)') },
    });
    expect((await readBoth({ query: 'select 1 as id' })).packed).toEqual([['1']]);
  });

  it('throw when the server ends the session midway', async () => {
    const query =
      'select id from generate_series(1, 50000) id where id < 40000 or pg_terminate_backend(pg_backend_pid())';
    await expect(readBoth({ query })).rejects.toMatchObject({ name: 'Transient' });
  });
});
