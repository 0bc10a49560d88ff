import { Failed } from '../../../base/errors.ts';
import type { RowsPosition } from '../../../bookmarks/position.ts';
import { setCommand } from '../../../bookmarks/refusals.ts';
import { between } from '../../../bookmarks/spans.ts';
import { isJustSet } from '../rows-position.ts';
import type { Comparing } from './comparison.ts';

/**
 * A column that gained or lost its time zone was converted in a zone that only the bookmark's `timezone` can name.
 * Throws unless a row bears that out, by lying where a recent position is taken to be now.
 */
export async function checkZoneChange(
  { context, rows, opened }: Comparing,
  stored: RowsPosition,
  converted: RowsPosition,
): Promise<void> {
  const { top, overlap } = converted;
  if (top === null || top[0] === stored.top?.[0] || isJustSet(stored)) return;
  for (const values of [top, ...(overlap?.steps ?? []).map((step) => step.top)]) {
    if ((await rows.nth(between(values, values), 0)) !== undefined) return;
  }
  if ((await rows.nth([], 0)) === undefined) return;
  const text = `${opened.cursor[0]?.name} has gained or lost its time zone, and no row lies at ${top[0]}, where the bookmark would now be`;
  throw new Failed('ROWS_IN_DOUBT', text, {
    hint: `Set the bookmark's "timezone" to the zone in which the column was converted, or run "${setCommand(context.subject)}" to say where to go on.`,
  });
}
