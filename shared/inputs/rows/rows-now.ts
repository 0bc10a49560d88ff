import type { Days, EdgeRef, RowsPosition } from '../../bookmarks/position.ts';
import { between } from '../../bookmarks/spans.ts';
import { using } from '../../connectors/connectors.ts';
import type { Selection } from '../../connectors/databases/database.ts';
import type { RowsBookmark, RowsInput } from '../../project/model.ts';
import { EdgeWriter, MOST_EDGE_ROWS } from '../../state/edge/edge.ts';
import { newMemoryKey } from '../../state/keys.ts';
import type { InputContext } from '../input.ts';
import { setAt } from '../set-position.ts';
import { edgeShape } from './edge/edge-shape.ts';
import { edgeTooLarge } from './edge/edge-too-large.ts';
import { readMarked } from './edge/marked-rows.ts';
import { survey } from './floor/survey.ts';
import { openRows } from './open-rows.ts';

/** The position at which all that the source holds now counts as read. */
export function rowsNow(context: InputContext<RowsInput>, left: Days | undefined): Promise<RowsPosition> {
  const bookmark = context.input.bookmark as RowsBookmark;
  return using(context.connectors.database(context.endpoint), async (database) => {
    const opened = await openRows(context, database, left);
    const rows = database.source(opened.request);
    const { cursor } = opened;
    const { largest, ahead } = await survey(rows, { before: { floor: null, top: null }, bookmark, cursor, within: [] });
    const shape = edgeShape(context.input, opened);
    const remember = async (selection: Selection): Promise<EdgeRef | undefined> => {
      if ((await rows.count(selection)) > MOST_EDGE_ROWS) throw edgeTooLarge(context.subject, cursor.length);
      const edge = new EdgeWriter(context, () => newMemoryKey(context, context.scope, 'edge'));
      for await (const some of readMarked(rows, { selection, columns: [] }, shape)) {
        await edge.addMarks(some.map(({ mark }) => mark));
      }
      const pieces = await edge.finish();
      return pieces.digest.rows === 0 ? undefined : { ...shape, ...pieces };
    };
    const loadsNulls = bookmark.nulls === 'load' && cursor.some(({ nullable }) => nullable);
    return {
      ...setAt(opened, largest),
      ahead,
      edge: ahead && (await remember(between(ahead.from, ahead.to))),
      nullEdge: loadsNulls ? await remember('nulls') : undefined,
    };
  });
}
