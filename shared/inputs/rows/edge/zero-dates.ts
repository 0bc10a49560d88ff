import { Failed } from '../../../base/errors.ts';
import { counted, warning } from '../../../base/messages.ts';
import type { RowsPosition } from '../../../bookmarks/position.ts';
import { waysToLoadAgain } from '../../../bookmarks/refusals.ts';
import { type Comparing, type Comparison, rowsFound } from './comparison.ts';

/**
 * A position with no `sourceColumns` took zero dates for the lowest values: its first run delivered those it found, and
 * remembered none. They count as NULL now, and mustn't look new for that.
 */
export async function withEarlierZeroDates(
  { context, rows, opened }: Comparing,
  before: RowsPosition,
  comparison: Comparison,
): Promise<Comparison> {
  const readThem = before.sourceColumns === undefined && before.top !== null && before.origin === undefined;
  const loadsThem = context.input.bookmark?.nulls === 'load' && opened.cursor.some((one) => one.zeroDates === 'empty');
  if (!readThem || !loadsThem || context.needs.takesRepeats) return comparison;
  const present = opened.cursor.map(({ name }) => `${opened.syntax.quoteName(name)} IS NOT NULL`);
  const zeros = await rows.count('nulls', present.join(' AND '));
  if (zeros === 0) return comparison;
  const all = await rows.count('nulls');
  const known = comparison.nullEdge === undefined ? 0 : await rowsFound(context, rows, comparison.nullEdge, 'nulls');
  const hint = `Run ${waysToLoadAgain(context.subject)}.`;
  if (known + zeros < all) {
    throw new Failed(
      'ROWS_IN_DOUBT',
      'Some rows with a NULL in the bookmark are new, and earlier runs kept no record of those with a zero date',
      { hint },
    );
  }
  const text = `Earlier runs kept no record of rows with a zero date in the bookmark, so ${counted(zeros, 'such row counts', 'such rows count')} as delivered. Any that came after the first run were missed`;
  return {
    ...comparison,
    rebuildNulls: true,
    messages: [...comparison.messages, warning('EDGE_REBUILT', text, { hint })],
  };
}
