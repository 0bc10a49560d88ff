import { counted, type Message, warning } from '../../../base/messages.ts';
import { shiftTime, timeAs } from '../../../base/time-text.ts';
import { compareValues } from '../../../bookmarks/cursor.ts';
import type { Bound, RowsPosition, Tuple } from '../../../bookmarks/position.ts';
import { pastTop, type SpanFacts } from '../../../bookmarks/spans.ts';
import type { RowSource, SourceColumn } from '../../../connectors/databases/database.ts';
import type { RowsBookmark } from '../../../project/model.ts';

/** How far a run reads. */
export interface Survey extends Pick<SpanFacts, 'largest' | 'ahead'> {
  more: boolean;
  /** With `more`, the largest value that the source has. */
  last?: Tuple;
  messages: Message[];
}

export interface SurveyRequest {
  before: Pick<RowsPosition, 'floor' | 'top' | 'ahead'>;
  bookmark: RowsBookmark;
  cursor: SourceColumn[];
  /** Further bounds on all that is read. */
  within: Bound[];
  maxRows?: number;
}

export async function survey(rows: RowSource, request: SurveyRequest): Promise<Survey> {
  const ceiling = await rows.ceiling();
  const fresh = [...pastTop(request.before), ...request.within];
  if (ceiling !== undefined) fresh.push({ op: '<', values: [ceiling] });
  const found = await splitOffFuture(rows, request, fresh);
  const { largest } = found;
  if (largest === undefined || request.maxRows === undefined) return found;

  const upTo: Bound = { op: '<=', values: largest };
  const cut = (await rows.nth([...fresh, upTo], request.maxRows - 1))?.slice(0, request.cursor.length);
  if (cut === undefined || (await rows.nth([{ op: '>', values: cut }, upTo], 0)) === undefined) return found;
  const { ahead } = request.before;
  return { largest: cut, last: largest, ahead: ahead && { ...ahead, carried: true }, more: true, messages: [] };
}

/** The database's clock, as the column would hold it, if rows past it count as future. */
async function presentIn(rows: RowSource, column: SourceColumn, bookmark: RowsBookmark): Promise<string | undefined> {
  if (column.kind !== 'date-time' || bookmark.allowFuture) return undefined;
  return timeAs(await rows.now(), column.time ?? 'wall', bookmark.timezone);
}

async function splitOffFuture(rows: RowSource, request: SurveyRequest, fresh: Bound[]): Promise<Survey> {
  const column = request.cursor[0] as SourceColumn;
  const last = await rows.largest(fresh);
  const present = last && (await presentIn(rows, column, request.bookmark));
  if (last === undefined || present === undefined || compareValues('date-time', last[0] ?? '', present) <= 0) {
    return { largest: last, more: false, messages: [] };
  }
  const largest = await rows.largest([...fresh, { op: '<=', values: [present] }]);
  const first = await rows.nth([...fresh, { op: '>', values: [present] }], 0);
  const ahead = { from: first?.slice(0, last.length) ?? last, to: last };
  const far = await rows.count([...fresh, { op: '>', values: [shiftTime(present, 60_000)] }]);
  const text = `${counted(far, 'row has', 'rows have')} a ${column.name} ahead of the database's clock, up to ${last[0]}. Each is delivered once, and doesn't move the bookmark`;
  const hint = `If ${column.name} holds local times, set the bookmark's "timezone". If it is meant to lie ahead, set "allowFuture: true".`;
  return { largest, ahead, more: false, messages: far === 0 ? [] : [warning('FUTURE_VALUE', text, { hint })] };
}
