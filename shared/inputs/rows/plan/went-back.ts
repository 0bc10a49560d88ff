import { Refused } from '../../../base/errors.ts';
import { compareNumbers } from '../../../base/number-text.ts';
import { below } from '../../../bookmarks/floor.ts';
import type { CounterNote, RowsPosition, Tuple } from '../../../bookmarks/position.ts';
import { resetCommand, type Subject, setCommand } from '../../../bookmarks/refusals.ts';
import { between } from '../../../bookmarks/spans.ts';
import type { Counter, Database, RowSource } from '../../../connectors/databases/database.ts';
import { mentionsDate } from '../../../project/dated.ts';
import { MARK_PARTS } from '../../../state/edge/edge.ts';
import { wasEdited } from '../../source-note.ts';
import type { Comparing } from '../edge/comparison.ts';
import { hasSameText, keptByEdge } from '../edge/edge-shape.ts';
import { readMarked } from '../edge/marked-rows.ts';
import { fromOrigin, isJustSet } from '../rows-position.ts';

/** The newest rows that are remembered, to tell a table that was filled anew from one that was only rewritten. */
const WITNESSES = 8;

export function sourceWentBack(subject: Subject, text: string, advice = ''): Refused {
  return new Refused('SOURCE_WENT_BACK', `${text}. New rows behind the bookmark would be lost`, {
    hint: `${advice} Run "${resetCommand(subject)}" to load the source from its beginning, or "${setCommand(subject)}" to say where to go on.`.trim(),
  });
}

/** Throws if the source hands out ids that the bookmark has passed. Gives what the next run needs to ask the same. */
export async function checkCounter(
  comparing: Comparing,
  before: RowsPosition,
  top: Tuple | null,
): Promise<CounterNote | undefined> {
  const { context, rows, opened } = comparing;
  if (opened.cursor[0]?.kind !== 'number' || opened.reusesIds || top === null) return undefined;
  const counter = await rows.counter();
  if (counter === undefined) return undefined;
  const sameSource = !wasEdited(before.source, opened.source) && before.source?.text === opened.source.text;
  const known = sameSource ? before.counter : undefined;
  const [passed] = before.top ?? [];
  if (passed !== undefined && !isJustSet(before)) {
    const name = opened.cursor[0].name;
    const next = counter.next ?? counter.outrun;
    if (await isBehind(rows, { next }, passed, known, sameSource)) {
      throw sourceWentBack(context.subject, `The next ${name} will be ${next}, but the bookmark is at ${passed}`);
    }
    if (known !== undefined && known.birth !== counter.birth && (await wasRefilled(comparing, counter, known))) {
      throw sourceWentBack(context.subject, `${name} has started again, and the rows that were delivered are gone`);
    }
  }
  if (known !== undefined && top === before.top && known.birth === counter.birth) return known;
  const ahead = counter.next !== undefined && compareNumbers(counter.next, top[0] ?? '') > 0;
  return {
    ahead,
    outrun: counter.outrun,
    birth: counter.birth,
    witnesses: counter.birth === undefined ? undefined : await witnesses(comparing, top),
  };
}

/** A counter that was always behind the bookmark may not fill the column at all, so it counts only if it has moved or no row lies past it. */
async function isBehind(
  rows: RowSource,
  { next }: Counter,
  passed: string,
  known: CounterNote | undefined,
  sameSource: boolean,
): Promise<boolean> {
  if (next === undefined || compareNumbers(next, passed) > 0) return false;
  if (known !== undefined) return known.ahead || (known.outrun ?? next) !== next;
  // A bookmark carries on into whatever its input is edited to read.
  if (!sameSource) return false;
  return (await rows.largest([{ op: '>=', values: [next] }])) === undefined;
}

async function witnesses({ rows, opened }: Comparing, top: Tuple): Promise<CounterNote['witnesses']> {
  const from = (await rows.nthLast([{ op: '<=', values: top }], WITNESSES - 1)) ?? (await rows.nth([], 0)) ?? top;
  const passedOn = new Set([...opened.columns, ...opened.cursor].map(({ name }) => name));
  const columns = opened.request.columns.filter(({ name }) => passedOn.has(name)).map(keptByEdge);
  const span = { from: from.slice(0, top.length), to: top, columns };
  return { ...span, fingerprints: await fingerprintsOf(rows, span) };
}

async function wasRefilled({ rows, opened }: Comparing, { next }: Counter, known: CounterNote): Promise<boolean> {
  const { witnesses: last } = known;
  if (last === undefined || last.fingerprints.length === 0) return false;
  if ((await rows.count(between(last.from, last.to))) === 0) return next === undefined;
  const today = new Map(opened.request.columns.map((column) => [column.name, column]));
  if (!last.columns.every((old) => today.has(old.name) && hasSameText(old, today.get(old.name) ?? old))) return false;
  return !(await fingerprintsOf(rows, last)).some((fingerprint) => last.fingerprints.includes(fingerprint));
}

async function fingerprintsOf(
  rows: RowSource,
  { from, to, columns }: Omit<NonNullable<CounterNote['witnesses']>, 'fingerprints'>,
): Promise<string[]> {
  const shape = { columns, identity: { key: [], cursor: [] } };
  const found: string[] = [];
  for await (const some of readMarked(rows, { selection: between(from, to), columns: [] }, shape)) {
    for (const { mark } of some.slice(0, 4 * WITNESSES - found.length)) {
      found.push(mark.toString('hex', 0, MARK_PARTS.fingerprint.width));
    }
  }
  return found;
}

/** Daily tables share one position, so it throws if a day's values begin again instead of going on from the last. */
export async function checkDaysGoOn(comparing: Comparing, database: Database, before: RowsPosition): Promise<void> {
  const { context, opened } = comparing;
  const [column] = opened.cursor;
  if (!mentionsDate(context.input) || column?.kind !== 'number' || context.input.table === undefined) return;
  const wentBack = (): Refused =>
    sourceWentBack(
      context.subject,
      `${column.name} starts again in each day's table`,
      'Bookmark a date-time column instead, which needs a Set or Reset too.',
    );
  let lowest: string | undefined;
  for (const relation of opened.request.relations) {
    const [first] = (await database.source({ ...opened.request, relations: [relation] }).nth([], 0)) ?? [];
    const passed = before.top?.[0];
    const isPassed = first !== undefined && passed !== undefined && compareNumbers(first, passed) <= 0;
    if (isPassed && !isJustSet(before) && lowest !== undefined && compareNumbers(first, lowest) <= 0) throw wentBack();
    lowest = first ?? lowest;
  }
  if (!opened.hasToday || before.top === null || isJustSet(before) || wasEdited(before.source, opened.source)) return;
  // The earlier tables may be gone, but rows of an unread one that lie behind the floor show it too.
  const isUnread =
    before.days === undefined ? before.source?.text !== opened.source.text : context.date > before.days.to;
  // In an overlap they would pass for the rows of a table that is gone.
  const floor = (opened.request.relations.length === 1 ? before.overlap?.tracked : undefined) ?? before.floor;
  const behind = floor === null ? undefined : below(floor);
  const today = database.source({ ...opened.request, relations: opened.request.relations.slice(-1) });
  if (isUnread && behind !== undefined && (await today.nth([behind, ...fromOrigin(before)], 0)) !== undefined)
    throw wentBack();
}
