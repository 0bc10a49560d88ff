import { Failed, Refused } from '../base/errors.ts';
import { addDays, parseTime, timeAs } from '../base/time-text.ts';
import type { Bound, Days, Position, RowsPosition, Tuple } from '../bookmarks/position.ts';
import { resetCommand, setCommand } from '../bookmarks/refusals.ts';
import { parseWindowEnd } from '../bookmarks/windows.ts';
import { using } from '../connectors/connectors.ts';
import type { RowSource } from '../connectors/databases/database.ts';
import type { RowsBookmark, WindowInput } from '../project/model.ts';
import type { InputContext } from './input.ts';
import { type OpenedRows, openRows } from './rows/open-rows.ts';
import { blankPosition, cursorValues, kindsOf } from './rows/rows-position.ts';
import { windowSource } from './windows/window-request.ts';

/** A Set reopens a dated table's earlier days, up to this many. */
const MOST_DAYS_BACK = 366;

/**
 * The position of a Set: the next run delivers all that lies strictly after these values.
 * `left`: the days of a dated input that runs haven't finished with.
 */
export async function positionAfter(context: InputContext, after: string[], left?: Days): Promise<Position> {
  const { input, subject } = context;
  if (input.kind === 'files') {
    throw new Refused('WRONG_KIND_OF_VALUE', `${input.name} remembers files, and has no position to set`, {
      hint: `Use "${setCommand(subject, '--latest')}", --modified-before TIME, or "${resetCommand(subject)}".`,
    });
  }
  if (input.kind === 'window') {
    requireOneEach(context, after, ["the last window's end"]);
    const value = [parseWindowEnd(input.bookmark as NonNullable<WindowInput['bookmark']>, after[0] as string)];
    return { kind: 'window', value, source: windowSource({ ...context, input }) };
  }
  return using(context.connectors.database(context.endpoint), async (database) => {
    const days = reopened(context, after, left);
    const opened = await openRows({ ...context, input }, database, days);
    requireOneEach(context, after, opened.request.bookmarkColumns);
    const value = await checkedValues(context, opened, database.source(opened.request), after);
    return setAt({ ...opened, days: opened.days && (days ?? opened.days) }, value);
  });
}

/** Rows after a date-time lie in the tables from its day on. */
function reopened({ pipeline, date }: InputContext, [first = '']: string[], left: Days | undefined): Days | undefined {
  if (parseTime(first) === undefined) return left;
  const { from, to } = left ?? { from: date, to: date };
  const [, start = from] = [timeAs(first, 'day', pipeline.timezone), addDays(to, -MOST_DAYS_BACK)].sort();
  return { from: [start, from].sort()[0] as string, to };
}

/** Only the database knows all that a type accepts: a UUID is text, but most text is no UUID. */
async function checkedValues(
  context: InputContext,
  opened: OpenedRows,
  rows: RowSource,
  after: string[],
): Promise<Tuple> {
  try {
    const values = cursorValues(after, opened.cursor, context.input.bookmark as RowsBookmark);
    await rows.largest([
      { op: '>=', values },
      { op: '<=', values },
    ]);
    return values;
  } catch (cause) {
    if (!(cause instanceof Refused || (cause instanceof Failed && cause.code === 'SQL_FAILED'))) throw cause;
    const [text, advice] =
      cause instanceof Refused
        ? [cause.message, cause.details.hint]
        : [`The database can't look for ${after.join(', ')}. ${cause.message}`, 'Write it as the database does.'];
    const command = setCommand(context.subject, after.map(() => '--after VALUE').join(' '));
    throw new Refused('WRONG_KIND_OF_VALUE', text, { cause, hint: `${advice} Then run "${command}".` });
  }
}

function requireOneEach({ subject }: InputContext, after: string[], names: string[]): void {
  if (after.length === names.length) return;
  throw new Refused(
    'WRONG_NUMBER_OF_VALUES',
    `The position of ${subject.input} takes one value for each of: ${names.join(', ')}`,
    {
      hint: `Run "${setCommand(subject, names.map(() => '--after VALUE').join(' '))}".`,
    },
  );
}

/** The position just after `value`, or the beginning if there is none. */
export function setAt(opened: OpenedRows, value: Tuple | undefined): RowsPosition {
  const blank = { ...blankPosition(opened, null), source: opened.source, days: opened.days };
  if (value === undefined) return blank;
  const floor: Bound = { op: '>', values: value };
  return {
    ...blank,
    kinds: kindsOf(opened.cursor, value),
    value,
    top: value,
    floor,
    origin: { bound: floor, by: 'set' },
  };
}
