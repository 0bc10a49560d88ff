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
  const pages = "pg_relation_size(c.oid) / current_setting('block_size')::int";
  return [
    // A batch far past `work_mem` is joined in the order of its keys. An index spares the sort, but refuses a long text.
    {
      finds: `SELECT 1 WHERE pg_relation_size('${hidden}') > 6 * pg_size_bytes(current_setting('work_mem'))`,
      run: `SET LOCAL enable_hashjoin = off${hasShortKeys ? `; CREATE INDEX ON ${hidden} (${keys})` : ''}`,
    },
    // A table that the planner takes for empty is read again for each row, however it has grown. The setting would
    // also reach a trigger's queries, which may need such loops.
    {
      finds: `SELECT 1 FROM pg_class c WHERE c.oid = to_regclass(${pg.escapeLiteral(target)}) AND relkind = 'r'
        AND (${pages} < 10 OR relpages > 0 AND reltuples >= 0 AND reltuples / greatest(relpages, 1) * ${pages} < 100)
        AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal)`,
      run: 'SET LOCAL enable_nestloop = off',
    },
    // The planner needs only to know how many rows there are, and that their keys differ.
    `SET LOCAL default_statistics_target = 10; ANALYZE ${hidden} (${keys})`,
  ];
}
