import { isDeepStrictEqual } from 'node:util';
import { Refused } from '../../base/errors.ts';
import { parseTime, timeAs } from '../../base/time-text.ts';
import { cursorValue, guessKind } from '../../bookmarks/cursor.ts';
import { sameBound } from '../../bookmarks/floor.ts';
import type { Bound, CursorKind, RowsPosition, Tuple } from '../../bookmarks/position.ts';
import { kindChanged, type Subject } from '../../bookmarks/refusals.ts';
import type { SourceColumn } from '../../connectors/databases/database.ts';
import type { RowsBookmark } from '../../project/model.ts';
import type { OpenedRows } from './open-rows.ts';

/** Values that a person wrote, for the first few bookmark columns. */
export function cursorValues(texts: string[], cursor: SourceColumn[], bookmark: RowsBookmark): Tuple {
  if (texts.length > cursor.length) {
    throw new Refused('WRONG_NUMBER_OF_VALUES', `There are more values than the ${cursor.length} bookmark columns`, {
      hint: `Give one for each of ${cursor.map(({ name }) => name).join(', ')}.`,
    });
  }
  return texts.map((text, index) => {
    const { name, kind = 'any', time } = cursor[index] as SourceColumn;
    return cursorValue(text, { name, kind, time }, bookmark.timezone);
  });
}

/** `values` tell the kind of a column that doesn't know its own. */
export function kindsOf(cursor: SourceColumn[], values: Tuple | null = null): CursorKind[] {
  return cursor.map(({ kind = 'any' }, index) => (kind === 'any' ? guessKind(values?.[index] ?? '') : kind));
}

export function blankPosition(opened: OpenedRows, floor: Bound | null): RowsPosition {
  const origin = floor === null ? undefined : { bound: floor, by: 'startFrom' as const };
  const columns = opened.request.bookmarkColumns;
  return { kind: 'rows', columns, kinds: kindsOf(opened.cursor), value: null, top: null, floor, origin };
}

/** The position that a run starts from: the stored one, if it still suits the columns, or else the beginning. */
export function startingPosition(
  subject: Subject,
  opened: OpenedRows,
  stored: RowsPosition | undefined,
  start: Bound | null,
): RowsPosition {
  if (stored === undefined) return blankPosition(opened, start);
  if (stored.top === null && stored.ahead === undefined) {
    const { nullEdge, source, sourceColumns, volatile } = stored;
    return { ...blankPosition(opened, start), nullEdge, source, sourceColumns, volatile };
  }
  const { cursor } = opened;
  const suits =
    cursor.length === stored.kinds.length && cursor.every(({ kind }, i) => kind === 'any' || kind === stored.kinds[i]);
  if (suits) return stored;
  const say = (names: string[], kinds: CursorKind[]): string =>
    names.map((name, i) => `a ${kinds[i]} (${name})`).join(' and ');
  const after = cursor.map(() => '--after VALUE').join(' ');
  throw kindChanged(
    subject,
    say(stored.columns, stored.kinds),
    say(opened.request.bookmarkColumns, kindsOf(cursor)),
    after,
  );
}

/** The same moments, as the columns hold them now that one has gained or lost its time zone. */
export function inColumnForms(position: RowsPosition, cursor: SourceColumn[], zone: string): RowsPosition {
  const tuple = (values: Tuple): Tuple =>
    values.map((value, index) => {
      const { type, time } = cursor[index] as SourceColumn;
      const form = parseTime(value)?.form;
      // Times that are kept as text may be of both forms at once.
      const differs = type !== 'text' && isDeepStrictEqual([form, time].sort(), ['wall', 'zoned']);
      return differs && time !== undefined ? timeAs(value, time, zone) : value;
    });
  const bound = ({ op, values }: Bound): Bound => ({ op, values: tuple(values) });
  const { value, top, floor, origin, ahead, pending, overlap } = position;
  return {
    ...position,
    value: value && tuple(value),
    top: top && tuple(top),
    floor: floor && bound(floor),
    origin: origin && { ...origin, bound: bound(origin.bound) },
    ahead: ahead && { from: tuple(ahead.from), to: tuple(ahead.to) },
    pending: pending && { ...pending, floor: bound(pending.floor) },
    overlap: overlap && {
      floor: overlap.floor && bound(overlap.floor),
      steps: overlap.steps.map((step) => ({ at: step.at, top: tuple(step.top) })),
      tracked: overlap.tracked && bound(overlap.tracked),
    },
  };
}

/** Whether a person put the position where it is. */
export function isJustSet({ origin, top }: RowsPosition): boolean {
  return origin?.by === 'set' && sameBound(origin.bound, { op: '>', values: top ?? [] });
}

/** The bound of where reading began, if that wasn't the very beginning. */
export function fromOrigin({ origin }: RowsPosition): Bound[] {
  return origin === undefined ? [] : [origin.bound];
}

export function startBound(opened: OpenedRows, bookmark: RowsBookmark): Bound | null {
  if (bookmark.startFrom === undefined) return null;
  try {
    return { op: '>=', values: cursorValues(bookmark.startFrom, opened.cursor, bookmark) };
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    throw new Refused(error.code, `"startFrom" doesn't suit the bookmark. ${error.message}`, error.details);
  }
}
