import { isDeepStrictEqual } from 'node:util';
import type { RowsPosition } from '../../../bookmarks/position.ts';
import { between } from '../../../bookmarks/spans.ts';
import { type Comparing, type Comparison, edgeBounds, rowsFound } from '../edge/comparison.ts';
import { sourceWentBack } from './went-back.ts';

/** Where a deleted row's id may be given to a new row, this many of the newest rows are always remembered. */
export const REUSED_IDS = 1_000;

/**
 * Whether rows behind the bookmark may be new ones under old ids. An id is given out again only once the last row
 * has gone, so while that row stands, a row that differs was updated. Throws if that may reach below the floor.
 */
export async function mayHaveReusedIds(
  { context, rows, opened }: Comparing,
  before: RowsPosition,
  { edge }: Comparison,
): Promise<boolean> {
  const { top, floor, origin } = before;
  if (!opened.reusesIds || top === null || edge === undefined) return false;
  if ((await rowsFound(context, rows, edge, between(top, top))) > 0) return false;
  const remembersAll = floor === null || isDeepStrictEqual(floor.values, origin?.bound.values);
  if (remembersAll || edge.ref.digest.rows < REUSED_IDS) return true;
  if ((await rowsFound(context, rows, edge, edgeBounds(before, top))) > 0) return true;
  throw sourceWentBack(
    context.subject,
    `None of the last ${REUSED_IDS} rows is as it was delivered, and this table gives the ids of deleted rows to new ones`,
  );
}
