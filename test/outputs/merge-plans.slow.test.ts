import { expect, it, onTestFinished } from 'vitest';
import { needs } from '../support/servers/needs.ts';
import { freshPostgres } from '../support/servers/postgres.ts';
import { project, rowsOf } from './support.ts';

const ROWS = 120_000;
/** Short enough to be stored in its row, so that the rows come to over 200 MB. */
const FILLER = "repeat('x', 1800)";

async function merging(setUp, columns, sql) {
  const database = await freshPostgres();
  onTestFinished(() => database.close());
  await database.query(setUp);
  const connections = { warehouse: { type: 'postgres', url: database.url } };
  const warehouse = project({ out: { kind: 'table', mode: 'merge', key: ['id'] } }, { connections });
  await warehouse.run([{ kind: 'query', sql, files: [], lineage: false, ...rowsOf(columns) }]);
  return async (query) => (await database.query(query)).map(Object.values);
}

needs('postgres')('a merge into PostgreSQL', () => {
  // Hash joins are off, as they are for a very large batch.
  const filled = `insert into target select generate_series(1, 9000); delete from target; commit; analyze target;
    insert into target select generate_series(1, 9000);
    do $$ begin execute format('alter database %I set enable_hashjoin = off', current_database()); end $$`;

  it.each([
    ['is empty', 'analyze target'],
    ['has been filled since', filled],
  ])('uses no loop over a table that was analysed empty and %s, but lets its triggers use them', async (_, history) => {
    const setUp = `create table target (id bigint primary key, state text, loops text, scans bigint)
        with (autovacuum_enabled = off);
      ${history};
      create function note() returns trigger language plpgsql as $$ begin
        new.loops = current_setting('enable_nestloop');
        new.scans = pg_stat_get_xact_numscans('target'::regclass) + pg_stat_get_xact_numscans('dogear_load_0'::regclass);
        return new;
      end $$;
      create trigger note before insert or update on target for each row execute function note()`;
    const sql = "SELECT n AS id, 'new' AS state FROM range(8001, 11001) t(n) ORDER BY hash(n)";
    const select = await merging(setUp, { id: 'integer', state: 'text' }, sql);
    const noted = "select loops, count(*)::int, max(scans) < 10 from target where state = 'new' group by 1";
    expect(await select(noted)).toEqual([['on', 3000, true]]);
  });

  it.each([
    ['in order', 'n', 10_000, 'n', 'off', true],
    ['in no order', `n * 7919 % ${ROWS / 4}`, 10_000, 'n', 'off', false],
    ["in another order than the table's", 'n', 10_000, 'md5(n::text)', 'on', false],
    ['of text', 'n::text', 10_000, 'n::text', 'on', false],
    ['mostly new', 'n', 1000, 'n', 'on', false],
  ])('plans for a batch of over 32 MB with keys %s', async (_, key, held, order, hashes, isIndexed) => {
    const [type, nativeType] = key.endsWith('text') ? ['text', 'text'] : ['integer', 'bigint'];
    const setUp = `create function is_indexed() returns boolean language sql
        as 'select exists (select from pg_class where relkind = ''i'' and relnamespace = pg_my_temp_schema()
          and relname like ''dogear_load%'')' stable;
      create table target (id ${nativeType}, state text, filler text, hashes text, indexed boolean);
      insert into target select n, 'old', ${FILLER} from generate_series(-5, ${held - 1}) n order by ${order};
      analyze target;
      alter table target alter hashes set default current_setting('enable_hashjoin'), alter indexed set default is_indexed()`;
    const sql = `SELECT ${key} AS id, 'new' AS state, ${FILLER} AS filler FROM range(${ROWS / 4}) t(n)`;
    const select = await merging(setUp, { id: type, state: 'text', filler: 'text' }, sql);
    expect(
      await select('select state, hashes, indexed, count(*)::int from target group by 1, 2, 3 order by 1, 2'),
    ).toEqual([
      ['new', hashes, isIndexed, ROWS / 4 - held],
      ['new', null, null, held],
      ['old', null, null, 5],
    ]);
  });

  it.each([
    ['integer', 'bigint', 'n'],
    // An index would refuse the last key.
    [
      'text',
      'text',
      `CASE WHEN n = ${ROWS - 1} THEN (SELECT string_agg(md5(i::text), '') FROM range(200) t(i)) ELSE n::text END`,
    ],
  ])(
    'joins a very large batch in order by a key of type %s, and the last row of a key wins',
    async (type, nativeType, key) => {
      const setUp = `create table target (id ${nativeType}, state text, filler text, hashes text);
      insert into target select n, 'old' from generate_series(-5, 999) n;
      alter table target alter hashes set default current_setting('enable_hashjoin')`;
      const sql = `SELECT ${key} AS id, state, ${FILLER} AS filler
      FROM (SELECT n, 'new' AS state FROM range(${ROWS}) t(n) UNION ALL VALUES (7, 'last'), (1007, 'last'))`;
      const select = await merging(setUp, { id: type, state: 'text', filler: 'text' }, sql);
      expect(await select('select state, hashes, count(*)::int from target group by 1, 2 order by 1, 2')).toEqual([
        ['last', 'off', 1],
        ['last', null, 1],
        ['new', 'off', ROWS - 1001],
        ['new', null, 999],
        ['old', null, 5],
      ]);
    },
  );
});
