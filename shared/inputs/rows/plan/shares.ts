import type { Bound } from '../../../bookmarks/position.ts';
import type { Span } from '../../../bookmarks/spans.ts';
import type { RowSource, SourceRequest } from '../../../connectors/databases/database.ts';
import { isBulk, type RowsShare } from '../rows-work.ts';

/** More shares would only lengthen the workflow's history. The last one takes the rest, and resumes as needed. */
const MOST_SHARES = 40;

export function canCut(request: SourceRequest): boolean {
  return request.bookmarkColumns.length + request.tieBreakers.length > 0;
}

/** Cuts the spans into shares of about `size` rows, keeping their order. */
export async function cutShares(
  rows: RowSource,
  request: SourceRequest,
  spans: Span[],
  size: number | undefined,
  outOfTime: () => boolean,
): Promise<RowsShare[]> {
  if (spans.length === 0) return [];
  // Where each query is billed, one is read a page at a time instead.
  if (size === undefined || !canCut(request) || rows.readPages !== undefined) return [spans];
  const shares: RowsShare[] = [];
  let share: RowsShare = [];
  for (const span of spans) {
    if (!isBulk(span)) {
      share.push(span);
      continue;
    }
    let rest: Bound[] = span.selection;
    while (shares.length < MOST_SHARES - 1 && !outOfTime()) {
      const values = await rows.nth(rest, size - 1);
      if (values === undefined) break;
      shares.push([...share, { ...span, selection: [...rest, { op: '<=', values }] }]);
      share = [];
      rest = [...span.selection, { op: '>', values }];
    }
    share.push({ ...span, selection: rest });
  }
  return [...shares, share];
}
