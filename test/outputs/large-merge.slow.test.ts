import { expect, it, onTestFinished } from 'vitest';
import { needs } from '../support/servers/needs.ts';
import { freshPostgres } from '../support/servers/postgres.ts';
import { project, rowsOf } from './support.ts';

const ROWS = 120_000;
/** Short enough to be stored in its row, so that the rows come to over 200 MB. */
const FILLER = "repeat('x', 1800)";

needs('postgres')('a merge that is too large for a hash join', () => {
  it.each([
    ['integer', 'bigint', 'n'],
    // An index would refuse the last key.
    [
      'text',
      'text',
      `CASE WHEN n = ${ROWS - 1} THEN (SELECT string_agg(md5(i::text), '') FROM range(200) t(i)) ELSE n::text END`,
    ],
  ])('joins in order by a key of type %s, and the last row of a key wins', async (type, nativeType, key) => {
    const database = await freshPostgres();
    onTestFinished(() => database.close());
    await database.query(`create table target (id ${nativeType}, state text, filler text, hashes text);
      insert into target select n, 'old' from generate_series(-5, 999) n;
      alter table target alter hashes set default current_setting('enable_hashjoin')`);
    const connections = { warehouse: { type: 'postgres', url: database.url } };
    const warehouse = project({ out: { kind: 'table', mode: 'merge', key: ['id'] } }, { connections });
    const sql = `SELECT ${key} AS id, state, ${FILLER} AS filler
      FROM (SELECT n, 'new' AS state FROM range(${ROWS}) t(n) UNION ALL VALUES (7, 'last'), (1007, 'last'))`;
    const { columns } = rowsOf({ id: type, state: 'text', filler: 'text' });
    await warehouse.run([{ kind: 'query', sql, files: [], lineage: false, columns }]);
    const found = await database.query('select state, hashes, count(*)::int from target group by 1, 2 order by 1, 2');
    expect(found.map(Object.values)).toEqual([
      ['last', 'off', 1],
      ['last', null, 1],
      ['new', 'off', ROWS - 1001],
      ['new', null, 999],
      ['old', null, 5],
    ]);
  });
});
