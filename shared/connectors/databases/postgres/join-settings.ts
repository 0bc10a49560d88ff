// How a merge steers the planner, so that its time grows no faster than its rows. All of it ends with the transaction.

import pg from 'pg';
import type { TableLoad } from '../table-writer.ts';
import { keysOnly, type LoadStep, loadClauses } from '../writer-statements.ts';

/** With the usual 4 MB a large merge's joins spill to disk, and come back in an order that scatters its writes. */
export const ROOM_TO_JOIN = `SELECT set_config('work_mem', '32MB', true)
  WHERE pg_size_bytes(current_setting('work_mem')) < pg_size_bytes('32MB')`;

export const USUAL_JOINS = 'SET LOCAL enable_hashjoin TO DEFAULT; SET LOCAL enable_nestloop TO DEFAULT';

/** For the hidden table once it has each key just once. `USUAL_JOINS` undoes the settings. */
export function steeredJoins(hidden: string, load: TableLoad): LoadStep[] {
  const { target, keys } = loadClauses(pg.escapeIdentifier, load);
  const hasShortKeys = keysOnly(load).columns.every(({ capacity }) => /^(number|date|date-time)$/.test(capacity.kind));
  const table = `pg_class c WHERE c.oid = to_regclass(${pg.escapeLiteral(target)}) AND relkind = 'r'`;
  const pages = "pg_relation_size(c.oid) / current_setting('block_size')::int";
  const [size, room] = [`pg_relation_size('${hidden}')`, "pg_size_bytes(current_setting('work_mem'))"];
  const isLikeTable = `EXISTS (SELECT FROM ${table} AND pg_relation_size(c.oid) BETWEEN ${size} / 4 AND ${size} * 4)`;
  // The key's first column tells only if it has many values, which the server notes as a negative share of the rows.
  const isInOrder = `SELECT 1 FROM pg_stats WHERE schemaname = pg_my_temp_schema()::regnamespace::text
    AND tablename = '${hidden}' AND attname = ${pg.escapeLiteral(load.key[0] ?? '')}
    AND abs(correlation) > 0.9 AND n_distinct < 0`;
  return [
    // The planner needs only to know how many rows there are, that their keys differ, and what order they are in.
    `SET LOCAL default_statistics_target = 10; ANALYZE ${hidden} (${keys})`,
    // A large batch is joined in the order of its keys, which keeps its writes together. Texts are slow to sort.
    {
      finds: `SELECT 1 WHERE ${size} > 6 * ${room}${hasShortKeys ? ` OR ${size} > ${room} AND ${isLikeTable}` : ''}`,
      run: 'SET LOCAL enable_hashjoin = off',
    },
    // An index spares the sort if the rows are nearly in that order. It would refuse a long text.
    ...(hasShortKeys
      ? [
          {
            finds: `${isInOrder} AND current_setting('enable_hashjoin') = 'off'`,
            run: `CREATE INDEX ON ${hidden} (${keys})`,
          },
        ]
      : []),
    // A table that the planner takes for empty is read again for each row, however it has grown. The setting would
    // also reach a trigger's queries, which may need such loops.
    {
      finds: `SELECT 1 FROM ${table}
        AND (${pages} < 10 OR relpages > 0 AND reltuples >= 0 AND reltuples / greatest(relpages, 1) * ${pages} < 100)
        AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal)`,
      run: 'SET LOCAL enable_nestloop = off',
    },
  ];
}
