import type { RowSource, Selection } from '../../../connectors/databases/database.ts';
import { sameDigest } from '../../../state/edge/edge.ts';
import { hasShape } from '../../../state/edge/save-edge.ts';
import type { Comparison } from './comparison.ts';
import { namesOf } from './marked-rows.ts';
import type { Recall } from './sieve.ts';

/** Whether an edge needn't be written afresh for a change of columns. */
export function isCurrent({ shape }: Comparison, old: Recall | undefined): boolean {
  return old === undefined || (old.identity === undefined && hasShape(old.ref, shape));
}

/** Whether some rows are exactly those that an edge remembers. The database answers, so none travels. */
export async function isUnchanged(
  rows: RowSource,
  selection: Selection,
  comparison: Comparison,
  old: Recall | undefined,
): Promise<boolean> {
  if (!isCurrent(comparison, old)) return false;
  if (old === undefined) return (await rows.count(selection)) === 0;
  return sameDigest(await rows.digest(selection, namesOf(old.shape.columns)), old.ref.digest);
}
