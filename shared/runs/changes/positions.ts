import type { Scope } from '../../base/scope.ts';
import { compareTuples } from '../../bookmarks/cursor.ts';
import type { FilesPosition, Position, RowsPosition } from '../../bookmarks/position.ts';
import { Ledger, mergeSegments } from '../../state/ledger/ledger.ts';
import type { State } from '../../state/state.ts';
import { changedValues } from '../checks/shared-parameters.ts';

/** A union of more segments than this is merged, to keep heads small and look-ups quick. */
const MOST_SEGMENTS = 12;

/** What a Set or a start from now makes of the position that stands when its turn comes. */
export async function positionAfterSet(
  state: State,
  scope: Scope,
  { kind, position }: { kind: string; position: Position },
  before: Position | null,
): Promise<Position> {
  if (position.kind === 'files') {
    // A file that was really read keeps the run that read it, so the old ledger comes last.
    const united = await unite(state, scope, before?.kind === 'files' ? [position, before] : [position]);
    return { ...united, source: position.source, days: position.days, lookBack: position.lookBack };
  }
  const fresh = { ...position, readWith: undefined };
  if (fresh.kind === 'window' && before?.kind === 'window') {
    const isOvertaken = kind === 'start-from-now' && String(before.value) > String(fresh.value);
    return isOvertaken ? { ...before, readWith: undefined } : { ...fresh, undated: before.undated };
  }
  if (fresh.kind !== 'rows' || before?.kind !== 'rows') return fresh;
  if (kind !== 'start-from-now') return { ...fresh, nullEdge: before.nullEdge };
  const isOvertaken = changedValues(before, position).length === 0 && hasReached(before, fresh);
  return isOvertaken ? { ...before, nullEdge: fresh.nullEdge, readWith: undefined } : fresh;
}

/** A run may have read past "now" while the change waited for it, and going back would deliver rows twice. */
function hasReached(before: RowsPosition, now: RowsPosition): boolean {
  if (before.top === null || now.top === null || before.columns.join('\0') !== now.columns.join('\0')) return false;
  return before.kinds.join() === now.kinds.join() && compareTuples(now.kinds, before.top, now.top) > 0;
}

/** Every file that any of the ledgers has read. */
export async function unite(state: State, scope: Scope, ledgers: FilesPosition[]): Promise<FilesPosition> {
  const distinct = [...new Map(ledgers.flatMap(({ segments }) => segments).map((one) => [one.object, one])).values()];
  const segments = distinct.length > MOST_SEGMENTS ? await mergeSegments(state, scope, distinct) : distinct;
  const days = ledgers
    .flatMap((ledger) => (ledger.days === undefined ? [] : [ledger.days.from, ledger.days.to]))
    .sort();
  const [from, to] = [days[0], days.at(-1)];
  const files = await new Ledger(state, segments).countFiles();
  return { kind: 'files', segments, files, days: from === undefined || to === undefined ? undefined : { from, to } };
}
