import { Stopped } from '../../base/errors.ts';
import type { EdgeRef } from '../../bookmarks/position.ts';
import type { Span } from '../../bookmarks/spans.ts';
import { using } from '../../connectors/connectors.ts';
import type { RowSource } from '../../connectors/databases/database.ts';
import type { RowsInput } from '../../project/model.ts';
import { saveEdge } from '../../state/edge/save-edge.ts';
import type { InputContext, InputReader } from '../input.ts';
import { readMarked } from './edge/marked-rows.ts';
import { Sieve } from './edge/sieve.ts';
import { loadRows } from './load-rows.ts';
import { planRows } from './plan-rows.ts';
import type { RowsPlace, RowsResult, RowsShare, RowsWork } from './rows-work.ts';

export const rowsReader: InputReader<RowsInput, RowsWork, RowsShare, RowsResult, RowsPlace> = {
  plan: planRows,
  load: loadRows,

  async settle(context, work, results) {
    const { after, shape } = work;
    if (shape === undefined)
      throw new Stopped('PLAN_OUTDATED', 'Dogear was upgraded during the run', { hint: 'Run again.' });
    const moved = results.some(({ rows }) => rows > 0);
    if (after === undefined) return { moved: false, messages: [] };
    const save = (name: 'edge' | 'nullEdge'): Promise<EdgeRef | undefined> =>
      saveEdge(context, context.scope, {
        shape,
        pieces: results.flatMap((result) => result[name] ?? []),
        old: after[name] ?? work[name]?.ref,
        carried: after[name] !== undefined,
      });
    const [edge, nullEdge] = [await save('edge'), await save('nullEdge')];
    const position = { ...after, edge, nullEdge, value: moved ? after.top : after.value };
    const isBlank = !moved && [position.top, edge, nullEdge, position.days].every((part) => part == null);
    return { after: isBlank && results.length === 0 ? undefined : position, moved, messages: [] };
  },

  forecast: (context, { work, shares }) =>
    using(context.connectors.database(context.endpoint), async (database) => {
      const source = database.source(work.request);
      let rows = 0;
      for (const span of shares.flat()) rows += await countToDeliver(context, source, work, span);
      return {
        rows,
        messages: work.notes,
        after: rows > 0 && work.after !== undefined ? { ...work.after, value: work.after.top } : undefined,
      };
    }),
};

/** How many of a span's rows a run would deliver. `where` narrows them. */
export async function countToDeliver(
  context: InputContext,
  rows: RowSource,
  work: RowsWork,
  span: Span,
  where?: string,
): Promise<number> {
  const old = span.selection === 'nulls' ? work.nullEdge : work.edge;
  if (span.deliver === 'none') return 0;
  if (span.deliver === 'all' || old === undefined) return rows.count(span.selection, where);
  const marked = readMarked(rows, { selection: span.selection, columns: [], where }, old.shape);
  let count = 0;
  for await (const some of new Sieve(context, old).unseen(marked, span.onlyNew === true)) count += some.length;
  return count;
}
