import { afterAll, beforeAll, expect, it } from 'vitest';
import { checkOutput } from '../../shared/outputs/deliveries.ts';
import { scenario } from '../support/scenario.ts';
import { freshMysql, startMysql } from '../support/servers/mysql.ts';
import { needs } from '../support/servers/needs.ts';
import { freshPostgres } from '../support/servers/postgres.ts';
import { project, rowsOf } from './support.ts';

/** Gives the enclosing suite a database, and outputs into it. */
function warehouse(type, fresh) {
  let database = null;
  let tables = 0;
  beforeAll(async () => {
    database = await fresh();
  }, 120_000);
  afterAll(() => database?.close());
  const sql = (text) => database.query(text);
  const text = type === 'mysql' ? 'char' : 'text';

  async function target(definition?, settings = {}, url = database.url) {
    const table = `t${++tables}`;
    if (definition) await sql(`create table ${table} (${definition})`);
    const out = project({ out: { kind: 'table', table, ...settings } }, { connections: { warehouse: { type, url } } });
    const put = (columns, ...rows) => out.run([rowsOf(columns, ...rows)]);
    async function refusal(columns, ...rows) {
      const [outcome] = (await put(columns, ...rows)).outcomes;
      expect(outcome.status).toBe('void');
      return outcome.message.text;
    }
    const values = async (name = 'a') =>
      (await sql(`select cast(${name} as ${text}) as v from ${table}`)).map(({ v }) => v).sort();
    return { ...out, table, put, refusal, values };
  }

  /** A pipeline that merges the table `source` into `copy`. */
  const copying = (source, copy, key) =>
    scenario(
      {
        inputs: { rows: { connection: 'shop', table: source } },
        outputs: { out: { connection: 'shop', table: copy, mode: 'merge', key } },
      },
      { shop: { type, url: database.url } },
    );
  return { sql, target, copying, url: () => database.url, name: () => database.name };
}

const merging = { mode: 'merge', key: ['a'] };

function inEitherSystem({ target }, looseTypes) {
  it.each(looseTypes)('stops at keys that %s would merge, in a batch or across batches', async (type, other) => {
    const out = await target(`a ${type} primary key, n int`, merging);
    const columns = { a: 'text', n: 'integer' };
    expect(await out.refusal(columns, ['pear', '1'], [other, '2'])).toMatch(/column a /);
    await out.put(columns, ['pear', '1'], ['pear', '2']);
    expect(await out.refusal(columns, [other, '3'])).toMatch(/column a /);
    await out.put(columns, ['pear', '4']);
    expect(await out.values('n')).toEqual(['4']);
  });

  it.each([
    ['integer', '5', 'decimal(4,2)', '6.25', [/^5(\.00)?$/, /^6\.25$/]],
    ['integer', '9007199254740993', 'double', '0.5', [/^0\.5$/, /^9007199254740993(\.0)?$/]],
    ['integer', '5', 'decimal(20,0)', '18446744073709551615', [/^18446744073709551615$/, /^5$/]],
    ['decimal(38,0)', '5', 'decimal(38,38)', `0.${'1'.repeat(38)}`, [/^0\.1{38}$/, /^5$/]],
    ['double', '0.30000000000000004', 'integer', '9007199254740993', [/^0\.30{15}4$/, /^9007199254740993$/]],
    ['integer', '7', 'text', '007', [/^007$/, /^7$/]],
    ['date', '2026-01-01', 'timestamp', '2026-01-02 10:00:00.5', [/^2026-01-01 00:00:00/, /^2026-01-02 10:00:00\.5/]],
  ])('widens its own table from %s %s for %s %s', async (before, first, after, second, stored) => {
    const out = await target(undefined, merging);
    await out.put({ a: before }, [first]);
    expect((await out.put({ a: after }, [second])).codes).not.toContain('DATA_REFUSED');
    expect(await out.values()).toEqual(stored.map((pattern) => expect.stringMatching(pattern)));
  });

  it('stops at a new column in the key, which its earlier rows lack', async () => {
    const out = await target(undefined, merging);
    await out.put({ a: 'integer' }, ['1']);
    out.pipeline.outputs.out.key = ['a', 'region'];
    expect(await out.refusal({ a: 'integer', region: 'text' }, ['1', 'EU'])).toMatch(/lack the key column region/);
    expect(await out.values()).toEqual(['1']);
  });

  it('stops at text keys that a number column would merge, until they are declared as numbers', async () => {
    const out = await target('a int primary key, n int', merging);
    const columns = { a: 'text', n: 'text' };
    await out.put(columns, ['7', '01'], ['0', '02']);
    expect(await out.refusal(columns, ['007', '3'])).toMatch(/key column a .*"columns"/);
    expect(await out.values('n')).toEqual(['1', '2']);
    await out.put({ ...columns, a: 'integer' }, ['7', '4']);
    expect(await out.values('n')).toEqual(['2', '4']);
  });

  it('widens only for a value that needs it, and never a table that a person made', async () => {
    const [own, theirs] = [await target(), await target('a bigint')];
    await own.put({ a: 'integer' }, ['5']);
    expect((await own.put({ a: 'decimal(4,2)' }, ['6.00'])).codes).toEqual([]);
    expect((await own.put({ a: 'decimal(4,2)' }, ['6.50'])).codes).toEqual(['COLUMN_WIDENED']);
    expect(await theirs.refusal({ a: 'decimal(4,2)' }, ['6.50'])).toMatch(/column a is bigint/);
  });

  it('stops where a generated column would not have the value of the row', async () => {
    const out = await target('a int, b int generated always as (a * 2) stored');
    await out.put({ a: 'integer', b: 'integer' }, ['1', '2']);
    expect(await out.refusal({ a: 'integer', b: 'integer' }, ['2', '5'])).toMatch(/column b .*exclude/);
    expect(await out.refusal({ b: 'integer' }, ['5'])).toMatch(/column b from a/);
    await out.put({ a: 'integer' }, ['2']);
    expect(await out.values('b')).toEqual(['2', '4']);
  });
}

needs('postgres')('a PostgreSQL table', () => {
  const shop = warehouse('postgres', freshPostgres);
  const { sql, target, copying } = shop;
  beforeAll(() => sql('create extension citext'));
  inEitherSystem(shop, [
    ['citext', 'Pear'],
    ['char(9)', 'pear '],
  ]);

  it('stops at keys that a nondeterministic collation would merge', async () => {
    await sql("create collation blind (provider = icu, locale = '@colStrength=secondary', deterministic = false)");
    const out = await target('a text collate blind', merging);
    await out.put({ a: 'text' }, ['pear']);
    expect(await out.refusal({ a: 'text' }, ['Pear'])).toMatch(/key column a/);
    await sql(`alter table ${out.table} alter a type text collate "C"`);
    await out.put({ a: 'text' }, ['Pear']);
    expect(await out.values()).toEqual(['Pear', 'pear']);
  });

  it('takes the rows of the table that it was made like', async () => {
    await sql(String.raw`create type mood as enum ('sad', 'glad'); create domain cents as numeric(6,2);
      create domain price as cents check (value > 0);
      create table source (code char(5) primary key, id int generated always as identity, tags text[], grid int[][],
        notes jsonb[], blobs bytea[], times timestamptz[], prices price[], moods mood[], flags boolean[], mood mood,
        price price, ratio real, spot point, span interval, during int4range, bits bit(3), cash money, host inet,
        twice numeric generated always as (price * 2) stored);
      insert into source values ('a', default, array['x,y', null, 'NULL', '', 'q"\{', e'\t'], '{{1,2},{3,null}}',
        array['{"a": [1.10]}', '[1, [2]]', '"s"']::jsonb[], array['\x00ff'::bytea], array[now()], '{1.25}', '{sad}', '{t,f}',
        'glad', 1.25, 0.1, '(1,2)', '1 mon 2 sec', '[1,5)', '101', 1.5, '10.0.0.0/8');
      insert into source (code, tags) values ('b', '{}');
      create table copy (like source including all)`);
    const app = await copying('source', 'copy', ['code']);
    await app.load();
    await sql("update source set price = 3 where code = 'a'");
    await app.load();
    const all = (table) => sql(`select t::text from ${table} t order by 1`);
    expect(await all('copy')).toEqual(await all('source'));
    await sql('update source set id = default');
    expect((await app.stopped('DATA_REFUSED')).text).toMatch(/identity column id/);
    await sql('alter table copy alter id set generated by default');
    await app.load();
    expect(await all('copy')).toEqual(await all('source'));
  });

  it('does not round the elements of an array, or a value in a domain of a domain', async () => {
    await sql('create domain tenths as numeric(3,1); create domain score as tenths');
    expect(await (await target('a score[]')).refusal({ a: 'json' }, ['[1.25]'])).toMatch(/column a/);
    expect(await (await target('a score')).refusal({ a: 'text' }, ['1.25'])).toMatch(/column a/);
  });

  it('stops at repeated keys that jsonb would drop, until the column is json', async () => {
    const out = await target();
    await out.put({ a: 'json' }, ['{"k":{"k":1},"l":[{"k":":"},{"k":2}]}']);
    const repeated = '{"k":1,"\\u006b":2}';
    expect(await out.refusal({ a: 'json' }, [repeated])).toMatch(/repeated keys/);
    await sql(`alter table ${out.table} alter a type json`);
    await out.put({ a: 'json' }, [repeated]);
    expect(await out.values()).toEqual([expect.any(String), expect.any(String)]);
    expect(await out.values()).toContain(repeated);
  });

  it('widens a table that it did not make once that is marked as its own', async () => {
    const out = await target('a bigint');
    await sql(`comment on table ${out.table} is 'Dogear manages the columns of ${out.table}'`);
    await out.put({ a: 'double' }, ['6.5']);
    expect(await out.values()).toEqual(['6.5']);
  });
});

needs('mysqld')('a MySQL table', () => {
  const shop = warehouse('mysql', freshMysql);
  const { sql, target, copying } = shop;
  inEitherSystem(shop, [
    ['varchar(9)', 'Pear'],
    ['varchar(9)', 'péar'],
    ['varchar(9) collate utf8mb4_bin', 'pear '],
    ['char(9)', 'pear '],
  ]);

  it('takes the rows of the table that it was made like', async () => {
    await sql(`create table source (id int auto_increment primary key, made year, spot point not null srid 4326,
        shape geometry, mood enum('it''s', 'a\\\\b', '😀', '2'), flags set('a', 'b'), bits bit(3), code binary(2),
        span time, ratio float, doc json, third decimal(7,2) as (ifnull(made, 1) / 4) not null, label text as (concat('#\\'', span)) stored);
      insert into source (made, spot, shape, mood, flags, bits, code, span, ratio, doc) values
        (0, st_srid(point(1, 2), 4326), point(3, 4), 'it''s', 'a,b', 5, 'a', '-100:00:00', 0.1, '{"a": 1.5}'),
        (2000, st_srid(point(0, 0), 4326), null, '😀', '', null, null, null, null, null),
        (null, st_srid(point(0, 0), 4326), null, 'a\\\\b', null, null, null, null, null, null);
      create table copy like source`);
    const app = await copying('source', 'copy', ['id']);
    await app.load();
    await sql("update source set mood = '2' where id = 1");
    await app.load();
    expect(await sql('select * from copy')).toEqual(await sql('select * from source'));
    expect(await sql('select made + 0 as made from copy where id = 1')).toEqual([{ made: expect.toBeOneOf([0, '0']) }]);
  });

  it.each([
    ['year', 'integer', '26'],
    ["enum('pear', 'fig')", 'text', 'Pear'],
    ["enum('pear', 'fig')", 'integer', '2'],
    ['binary(4)', 'binary', 'ff'],
    ['json', 'json', '{"k":1,"k":2}'],
  ])('does not let a %s column change the %s %s', async (column, type, value) => {
    expect(await (await target(`a ${column}`)).refusal({ a: type }, [value])).toMatch(/column a/);
  });

  it('takes 250 text columns, and names the grant that a user lacks for them', async () => {
    const names = Array.from({ length: 250 }, (_, index) => `c${index}`);
    const columns = Object.fromEntries(names.map((name) => [name, 'text']));
    const user = `wide_${shop.name()}`;
    await sql(`create user ${user}; grant all on ${shop.name()}.* to ${user}`);
    const out = await target(undefined, {}, Object.assign(new URL(shop.url()), { username: user }).href);
    expect(await out.refusal(columns, names)).toMatch(/SESSION_VARIABLES_ADMIN/);
    await sql(`grant session_variables_admin on *.* to ${user}`);
    await out.put(columns, names);
    await out.put({ ...columns, more: 'text' }, [...names.map(() => 'x'.repeat(500)), 'y']);
    expect(await out.values('c249')).toEqual(['c249', 'x'.repeat(500)]);
  });
});

needs('mysqld')('a MySQL server that requires primary keys', () => {
  let server = null;
  const { sql, target } = warehouse('mysql', async () => {
    server = await startMysql({ settings: ['--sql-require-primary-key=ON'] });
    return freshMysql(server.url);
  });
  afterAll(() => server?.stop());

  it.each(['OFF', 'ON'])('takes rows with no key, with generated invisible keys %s', async (setting) => {
    await sql(`set global sql_generate_invisible_primary_key = ${setting}`);
    for (const [name, settings] of [
      ['a', {}],
      ['my_row_id', {}],
      ['a', merging],
    ] as const) {
      const out = await target(undefined, settings);
      expect(await checkOutput(out.batch(), out.pipeline.outputs.out)).toEqual([]);
      await out.put({ [name]: 'integer' }, ['1']);
      await out.put({ [name]: 'integer' }, ['1']);
      const row = { [name]: '1' };
      expect(await sql(`select * from ${out.table}`)).toEqual(settings === merging ? [row] : [row, row]);
    }
  });
});
