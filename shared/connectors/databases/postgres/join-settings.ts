// How a merge steers the planner, so that its time grows no faster than its rows. All of it ends with the transaction.

import pg from 'pg';
import type { TableLoad } from '../table-writer.ts';
import { keysOnly, type LoadStep, loadClauses } from '../writer-statements.ts';

/** With the usual 4 MB a large merge's joins spill to disk, and come back in an order that scatters its writes. */
export const ROOM_TO_JOIN = `SELECT set_config('work_mem', '32MB', true)
  WHERE pg_size_bytes(current_setting('work_mem')) < pg_size_bytes('32MB')`;

export const USUAL_JOINS = 'SET LOCAL enable_hashjoin TO DEFAULT; SET LOCAL enable_nestloop TO DEFAULT';

/** A condition that is true, and is worked out once a statement has its plan and before it has any row. */
const LOOPS_AGAIN = "(SELECT set_config('enable_nestloop', NULL, true)) IS NOT NULL";

/** For the hidden table once it has each key just once. `USUAL_JOINS` undoes the settings. */
export function steeredJoins(hidden: string, load: TableLoad): LoadStep[] {
  const { keys } = loadClauses(pg.escapeIdentifier, load);
  const hasShortKeys = keysOnly(load).columns.every(({ capacity }) => /^(number|date|date-time)$/.test(capacity.kind));
  const [size, room] = [`pg_relation_size('${hidden}')`, "pg_size_bytes(current_setting('work_mem'))"];
  const isLikeTarget = `pg_relation_size(c.oid) BETWEEN ${size} / 4 AND ${size} * 4`;
  const gainsByOrder = `${size} > ${room} AND EXISTS (${targetRow(load)} AND ${isLikeTarget} AND ${isInOrder(load)})`;
  // An index spares the sort if the rows are nearly in that order. It would refuse a long text.
  const index = {
    finds: `${classRow(hidden)} AND ${isInOrder(load)} AND current_setting('enable_hashjoin') = 'off'`,
    run: `CREATE INDEX ON ${hidden} (${keys})`,
  };
  return [
    // The planner needs only to know how many rows there are, that their keys differ, and what order they are in.
    `SET LOCAL default_statistics_target = 10; ANALYZE ${hidden} (${keys})`,
    // A large batch is joined in the order of its keys, which keeps its writes together. Texts are slow to sort.
    {
      finds: `SELECT 1 WHERE ${size} > 6 * ${room}${hasShortKeys ? ` OR ${gainsByOrder}` : ''}`,
      run: 'SET LOCAL enable_hashjoin = off',
    },
    ...(hasShortKeys ? [index] : []),
    withoutLoops(load),
  ];
}

/** For a statement that changes the target, and ends in a condition. A trigger's queries may need nested loops. */
export function steeredWrite(sql: string, load: TableLoad): LoadStep[] {
  return [`${sql} AND ${LOOPS_AGAIN}`, withoutLoops(load)];
}

/** A table that the planner takes for empty would be read again for each row, however it has grown. */
function withoutLoops(load: TableLoad): LoadStep {
  const pages = "pg_relation_size(c.oid) / current_setting('block_size')::int";
  return {
    finds: `${targetRow(load)}
      AND (${pages} < 10 OR relpages > 0 AND reltuples >= 0 AND reltuples / greatest(relpages, 1) * ${pages} < 100)`,
    run: 'SET LOCAL enable_nestloop = off',
  };
}

function targetRow(load: TableLoad): string {
  return classRow(loadClauses(pg.escapeIdentifier, load).target);
}

/** Selects a table's entry in the catalog as `c`, unless it is partitioned or no table at all. */
function classRow(table: string): string {
  return `SELECT 1 FROM pg_class c WHERE c.oid = to_regclass(${pg.escapeLiteral(table)}) AND relkind = 'r'`;
}

/** Whether `c` lies in the order of the key's first column, which must have many values: a negative share of the rows. */
function isInOrder({ key: [first = ''] }: TableLoad): string {
  return `EXISTS (SELECT FROM pg_stats s JOIN pg_namespace n ON n.nspname = s.schemaname
    WHERE n.oid = c.relnamespace AND s.tablename = c.relname AND s.attname = ${pg.escapeLiteral(first)}
      AND abs(s.correlation) > 0.9 AND s.n_distinct < 0)`;
}
