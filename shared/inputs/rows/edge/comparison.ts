import { type Message, warning } from '../../../base/messages.ts';
import type { Bound, EdgeRef, EdgeShape, RowsPosition, Tuple } from '../../../bookmarks/position.ts';
import { setCommand } from '../../../bookmarks/refusals.ts';
import { hasEdge } from '../../../bookmarks/spans.ts';
import type { RowSource, Selection, SourceColumn } from '../../../connectors/databases/database.ts';
import type { InputContext } from '../../input.ts';
import { wasEdited } from '../../source-note.ts';
import type { OpenedRows } from '../open-rows.ts';
import { renamedColumns } from '../plan/column-changes.ts';
import type { RowsContext } from '../rows-work.ts';
import { edgeShape, hasSameText, keptByEdge } from './edge-shape.ts';
import { namesOf, readMarked } from './marked-rows.ts';
import { type Recall, rowsInDoubt, Sieve } from './sieve.ts';
import { volatileColumns } from './volatile-columns.ts';

/** How today's rows are told from those that were delivered. */
export interface Comparison {
  /** Of the edges that this run writes. */
  shape: EdgeShape;
  /** The old edges, where they can still be compared. */
  edge?: Recall;
  nullEdge?: Recall;
  /** The rows that an old edge covered count as delivered, without a comparison. */
  rebuild: boolean;
  /** The same for the future rows that it covered. */
  rebuildAhead: boolean;
  /** The same for the rows with a NULL in the bookmark. */
  rebuildNulls: boolean;
  /** There is an old edge of NULL rows that can't be compared, and must be written afresh. */
  dropsNullEdge: boolean;
  /** Columns that differ at every read. Left out until that is known. */
  volatile?: string[];
  messages: Message[];
}

export interface Comparing {
  context: RowsContext;
  rows: RowSource;
  opened: OpenedRows;
}

interface Matching extends Comparing {
  shape: EdgeShape;
  edited: boolean;
  /** Today's column for one that an edge names, unless it is gone or can't be compared. */
  today(name: string): SourceColumn | undefined;
}

/** `delivered`: every row counts as delivered. `unknown`: every row is delivered again. */
type Recognition = Recall | 'delivered' | 'unknown';

export async function compareWith(comparing: Comparing, before: RowsPosition): Promise<Comparison> {
  const { context, opened } = comparing;
  const covered = edgeBounds(before, before.ahead?.to ?? before.top);
  const volatile = await volatileColumns(comparing, before, covered);
  const shape = edgeShape(context.input, opened, volatile);
  const renamed = renamedColumns(before.sourceColumns, namesOf(opened.request.columns));
  const today = (name: string): SourceColumn | undefined =>
    opened.request.columns.find((one) => one.name === (renamed.get(name) ?? name) && !volatile?.includes(one.name));
  const sameCursor = before.columns.every((name, index) => today(name)?.name === opened.cursor[index]?.name);
  const matching = { ...comparing, shape, today, edited: wasEdited(before.source, opened.source) };

  const outcomeOf = async (ref: EdgeRef | undefined, selection: Selection): Promise<Recognition | undefined> =>
    ref && (sameCursor ? recall(matching, ref, selection) : 'delivered');
  const edge = await outcomeOf(before.edge, covered);
  const nullEdge = await outcomeOf(before.nullEdge, 'nulls');
  const rebuild = !sameCursor || edge === 'delivered' || (matching.edited && before.edge === undefined);
  const rebuildNulls = nullEdge === 'delivered';
  const text = `The input now reads other rows, which can't be compared with those delivered. Rows up to the bookmark${rebuildNulls ? ', or with a NULL in it,' : ''} count as delivered`;
  const hint = `To load some of them, run "${setCommand(context.subject)}".`;
  const isNews = (matching.edited || !sameCursor) && ((rebuild && hasEdge(before)) || rebuildNulls);
  return {
    shape,
    edge: typeof edge === 'object' ? edge : undefined,
    nullEdge: typeof nullEdge === 'object' ? nullEdge : undefined,
    rebuild,
    rebuildAhead: edge === 'delivered' && !matching.edited,
    rebuildNulls,
    dropsNullEdge: typeof nullEdge === 'string',
    volatile,
    messages: isNews ? [warning('EDGE_REBUILT', text, { hint })] : [],
  };
}

/** From the floor up to `last`. */
export function edgeBounds({ floor }: Pick<RowsPosition, 'floor'>, last: Tuple | null): Bound[] {
  return [...(floor === null ? [] : [floor]), ...(last === null ? [] : [{ op: '<=', values: last } satisfies Bound])];
}

/** Picks the surest way to recognise an edge's rows: by every value, by key and bookmark, or by bookmark alone. */
async function recall(matching: Matching, ref: EdgeRef, selection: Selection): Promise<Recognition> {
  const { context, rows, opened, shape, edited, today } = matching;
  const { takesRepeats } = context.needs;
  const [columns, key] = [ref.columns, ref.identity?.key ?? []].map((old) => {
    const now = old.flatMap(({ name }) => today(name) ?? []);
    return now.length === old.length ? now : undefined;
  });
  const exact: Recall = {
    ref,
    keyless: opened.primaryKey.length === 0 && context.input.bookmark?.compare === undefined,
    turnsOver: selection === 'nulls',
    shape: {
      columns: columns?.map(keptByEdge) ?? shape.columns,
      identity: { key: key?.map(keptByEdge) ?? [], cursor: shape.identity.cursor },
    },
  };
  const unaltered = columns?.every((now, index) => hasSameText(ref.columns[index] ?? now, now)) === true;
  // A column that looks renamed may have been dropped, and another added in its place.
  const sameNames = ref.columns.every(({ name }) => today(name)?.name === name);
  if (unaltered && sameNames && key !== undefined && !edited) return exact;

  const found = (way: Recall): Promise<number> => rowsFound(context, rows, way, selection);
  const foundExactly = columns === undefined ? 0 : await found(exact);
  if (foundExactly === ref.digest.rows) return exact;
  const anotherTable = edited && unaltered && foundExactly === 0 && context.input.query === undefined;
  // Rows with a NULL have no place behind the bookmark, so those of another table are new.
  if (anotherTable) return selection === 'nulls' ? exact : 'delivered';

  for (const { identity, sure } of identities(exact)) {
    const way = { ...exact, identity, stopsInDoubt: !takesRepeats };
    if ((sure && !edited) || (await found({ ...way, stopsInDoubt: false })) > 0) return way;
  }
  if (unaltered && foundExactly > 0) return exact;
  const count = await rows.count(selection);
  if (count === ref.digest.rows || count === 0 || (edited && selection !== 'nulls')) return 'delivered';
  if (takesRepeats) return 'unknown';
  throw rowsInDoubt(context, count);
}

/** The parts of a mark that may still match after the columns changed. One that isn't `sure` must find a row before it is trusted. */
function identities({ ref, shape, keyless }: Recall): { identity: Recall['identity']; sure: boolean }[] {
  if (ref.identity === undefined) return [];
  const { key, cursor } = ref.identity;
  const now = shape.identity;
  const sameKey = key.every(({ name, type }, index) => name === now.key[index]?.name && type === now.key[index].type);
  const sameValues = cursor.every(({ type }, index) => type === now.cursor[index]?.type);
  const sameText = cursor.every((old, index) => hasSameText(old, now.cursor[index] ?? old));
  const byKey = keyless
    ? { identity: 'keyAndValue' as const, sure: sameKey && sameValues }
    : { identity: sameText ? ('keyAndValue' as const) : ('key' as const), sure: sameKey };
  return [...(now.key.length > 0 ? [byKey] : []), ...(sameValues ? [{ identity: 'value' as const, sure: true }] : [])];
}

/** How many of an edge's rows the source still has. */
export async function rowsFound(
  context: InputContext,
  rows: RowSource,
  recalled: Recall,
  selection: Selection,
): Promise<number> {
  let found = 0;
  const marked = readMarked(rows, { selection, columns: [] }, recalled.shape);
  const count = async (seen: unknown[]): Promise<void> => {
    found += seen.length;
  };
  for await (const _ of new Sieve(context, recalled).unseen(marked, false, count));
  return found;
}
