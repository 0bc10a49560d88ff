import { Failed } from '../../../base/errors.ts';
import { counted, info, type Message, warning } from '../../../base/messages.ts';
import type { Span } from '../../../bookmarks/spans.ts';
import type { RowSource, SourceColumn } from '../../../connectors/databases/database.ts';
import type { RowsBookmark } from '../../../project/model.ts';
import { MOST_EDGE_ROWS } from '../../../state/edge/edge.ts';
import type { Comparison } from './comparison.ts';
import { namesOf } from './marked-rows.ts';
import { isUnchanged } from './unchanged.ts';

/** What to do about rows with a NULL in a bookmark column. Without a comparison, nothing is remembered. */
export async function planNullRows(
  rows: RowSource,
  cursor: SourceColumn[],
  { nulls }: RowsBookmark,
  comparison?: Comparison,
): Promise<{ spans: Span[]; messages: Message[] }> {
  const nullable = cursor.filter((column) => column.nullable || column.zeroDates !== undefined);
  const remembers = nulls === 'load' && comparison !== undefined;
  const count = nullable.length === 0 ? 0 : await rows.count('nulls');
  const text = `${counted(count, 'row has', 'rows have')} NULL in ${namesOf(nullable).join(' or ')}`;
  const advice = 'Fill the column in, or bookmark a query with COALESCE(…)';

  if (count > 0 && (nulls === 'fail' || (remembers && count > MOST_EDGE_ROWS))) {
    const why = nulls === 'fail' ? 'the bookmark says "nulls: fail"' : 'that is too many to remember one by one';
    throw new Failed('NULL_VALUES', `${text}, and ${why}`, { hint: `${advice}, or set "nulls: skip".` });
  }
  if (nulls !== 'load') {
    const hint = `${advice}, or set "nulls: load".`;
    return {
      spans: [],
      messages: count === 0 ? [] : [warning('NULL_VALUES', `${text}, and they are left out`, { hint })],
    };
  }
  const messages = count === 0 ? [] : [info('NULL_VALUES', `${text}. Each is delivered once`)];
  const old = comparison?.nullEdge;
  const unchanged = count === 0 ? old === undefined : remembers && (await isUnchanged(rows, 'nulls', comparison, old));
  if (unchanged && comparison?.dropsNullEdge !== true) return { spans: [], messages };
  const deliver = !remembers ? 'all' : comparison.rebuildNulls ? 'none' : 'unseen';
  return { spans: [{ selection: 'nulls', deliver, keep: remembers ? 'all' : 'none' }], messages };
}
