import { isDeepStrictEqual } from 'node:util';
import { compareValues } from './cursor.ts';
import type { Bound, CursorKind, RowsPosition } from './position.ts';

export interface FloorFacts {
  /** Of the first bookmark column. */
  kind: CursorKind;
  /** At the largest value read: inclusive if another row could still come to share it. */
  top: Bound;
  /** Values of the first column that the floor must not pass: the lookback, the start of an open transaction. */
  limits: string[];
  /** Transactions that were open after the largest value was read, and still open when reading began. */
  writers: string[];
}

type Floor = Pick<RowsPosition, 'floor' | 'pending'>;

/**
 * Where the next run starts reading. The floor only rises, and it reaches a value only once every transaction that
 * was open when that value was read has ended before a read.
 */
export function nextFloor(before: Floor, facts: FloorFacts): Floor {
  const rise = (to: Bound): Bound | null => raise(facts.kind, before.floor, lowest(facts.kind, to, facts.limits));
  const wanted = rise(facts.top);
  if (facts.writers.length === 0 || wanted === before.floor || wanted === null) return { floor: wanted };

  const pending = { floor: wanted, transactions: facts.writers };
  if (before.pending === undefined) return { floor: before.floor, pending };
  if (before.pending.transactions.some((id) => facts.writers.includes(id))) return before;
  const floor = rise(before.pending.floor);
  return sameBound(floor, wanted) ? { floor } : { floor, pending };
}

export function sameBound(a: Bound | null, b: Bound | null): boolean {
  return a?.op === b?.op && isDeepStrictEqual(a?.values, b?.values);
}

/** The rows that a lower bound leaves out. */
export function below(bound: Bound): Bound {
  return { op: bound.op === '>' ? '<=' : '<', values: bound.values };
}

function lowest(kind: CursorKind, bound: Bound, limits: string[]): Bound {
  return limits.reduce<Bound>(
    (low, limit) => (compareValues(kind, limit, low.values[0] ?? '') <= 0 ? { op: '>=', values: [limit] } : low),
    bound,
  );
}

/** A candidate that came from the database is never below the floor, so only a limit can be. */
function raise(kind: CursorKind, floor: Bound | null, candidate: Bound): Bound | null {
  if (floor === null) return candidate;
  const [from = '', to = ''] = [floor.values[0], candidate.values[0]];
  const order = kind === 'number' || kind === 'date-time' ? compareValues(kind, to, from) : Number(to !== from);
  if (order !== 0) return order > 0 ? candidate : floor;
  if (candidate.values.length !== floor.values.length) {
    return candidate.values.length > floor.values.length ? candidate : floor;
  }
  if (candidate.values.some((value, index) => index > 0 && value !== floor.values[index])) return candidate;
  return floor.op === '>=' && candidate.op === '>' ? candidate : floor;
}
