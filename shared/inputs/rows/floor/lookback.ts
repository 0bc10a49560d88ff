import { Refused } from '../../../base/errors.ts';
import { info, type Message } from '../../../base/messages.ts';
import { subtract } from '../../../base/number-text.ts';
import { shiftTime } from '../../../base/time-text.ts';
import { compareValues } from '../../../bookmarks/cursor.ts';
import { below, sameBound } from '../../../bookmarks/floor.ts';
import type { RowsPosition, Tuple } from '../../../bookmarks/position.ts';
import type { Span } from '../../../bookmarks/spans.ts';
import type { SourceColumn } from '../../../connectors/databases/database.ts';
import type { RowsBookmark } from '../../../project/model.ts';
import { fromOrigin } from '../rows-position.ts';

/** The value of the first bookmark column at which the lookback from `top` begins. */
export function lookbackFrom(top: Tuple | null, column: SourceColumn, { lookback }: RowsBookmark): string | undefined {
  if (lookback === undefined || column.kind === 'any') return undefined;
  const [value] = top ?? [];
  if (column.kind === 'number' && 'ids' in lookback)
    return value === undefined ? undefined : subtract(value, lookback.ids);
  if (column.kind === 'date-time') {
    const milliseconds = 'ids' in lookback ? Number(lookback.ids) * 60_000 : lookback.milliseconds;
    return value === undefined ? undefined : shiftTime(value, -milliseconds);
  }
  throw new Refused('BAD_LOOKBACK', `This "lookback" doesn't suit ${column.name}, which is a ${column.kind} column`, {
    hint: 'Give a duration such as 10m for a date-time column, or a number of ids for a number column. Other columns take none.',
  });
}

/** A span that is delivered again needs no edge, so a lookback that has just grown reaches below the floor. */
export function behindFloor(before: RowsPosition, from: string | undefined): Span[] {
  if (from === undefined || before.floor === null || !isShort(before, from)) return [];
  const start = fromOrigin(before);
  return [{ selection: [...start, { op: '>=', values: [from] }, below(before.floor)], deliver: 'all', keep: 'none' }];
}

export function lookbackMessages(before: RowsPosition, column: SourceColumn, bookmark: RowsBookmark): Message[] {
  const wanted = lookbackFrom(before.top, column, bookmark);
  if (wanted === undefined || bookmark.redeliver || !isShort(before, wanted)) return [];
  const text = `The lookback reaches only to ${before.floor?.values[0]} for now, because earlier runs didn't remember the rows before that. It grows as the bookmark moves`;
  return [info('LOOKBACK_SHORT', text, { hint: 'To read further back now, set the bookmark to an earlier position.' })];
}

/** Whether the floor, and not where reading began, keeps a lookback from reaching `from`. */
function isShort({ floor, origin, kinds }: RowsPosition, from: string): boolean {
  const [value] = floor?.values ?? [];
  if (value === undefined || sameBound(floor, origin?.bound ?? null)) return false;
  return compareValues(kinds[0] ?? 'text', from, value) < 0;
}
