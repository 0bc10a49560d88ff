import { isDeepStrictEqual } from 'node:util';
import { ifPossible } from '../../base/errors.ts';
import type { Message } from '../../base/messages.ts';
import type { LogPosition, Position } from '../../bookmarks/position.ts';
import { using } from '../../connectors/connectors.ts';
import { noteSlot } from '../../state/slots.ts';
import { keyHash } from '../../state/stored.ts';
import {
  logLost,
  notPublishable,
  type OpenedLog,
  type OpenedTable,
  openLog,
  openTable,
  publicationFor,
  refuseAll,
} from './followed-table.ts';
import type { LogContext } from './log-work.ts';
import { whyLost } from './read-changes.ts';

export interface ChosenSlot {
  slot: string;
  publication: string;
  isNew: boolean;
}

/**
 * The slot that some input can go on from, or else a new one. A name is never used again, so one that no bookmark
 * needs can be dropped while another run starts.
 */
export async function chooseSlot(
  { log, server }: OpenedLog,
  context: LogContext,
  positions: LogPosition[],
): Promise<ChosenSlot> {
  for (const position of positions) {
    const { slot, publication } = position;
    if (whyLost(position, server, await log.slot(slot)) === undefined) return { slot, publication, isNew: false };
  }
  const publication = publicationFor(context);
  return {
    slot: `${publication}_${keyHash(context.run + context.endpoint.name).slice(0, 10)}`,
    publication,
    isNew: true,
  };
}

/** Publishes the tables that are to be copied, and then makes the slot. Gives them as they then are. */
export async function setUp(
  opened: OpenedLog,
  context: LogContext,
  { slot, publication, isNew, tables, isForecast }: ChosenSlot & { tables: OpenedTable[]; isForecast: boolean },
): Promise<OpenedTable[]> {
  const { log, server } = opened;
  const logged = tables.map(({ table }) => table);
  await log.requireRightToPublish(publication, logged);
  if (isForecast) return tables;
  const { scope, pipeline, endpoint } = context;
  const note = (): Promise<void> =>
    noteSlot(context, { ...scope, pipeline: pipeline.name, connection: endpoint.name, server, slot, publication });
  await note();
  if (tables.length === 0) return [];
  await log.publish(publication, logged);
  // Noted again, in case this is a late worker and the first note has been tidied away.
  if (isNew) await log.createSlot(slot).then(note);
  // What they wrote before the tables were published is not in the log.
  await log.awaitWriters(logged);
  const published: OpenedTable[] = [];
  for (const table of tables) published.push(await openTable(opened, table.context, publication));
  return published;
}

/** What the tables share is checked with the first, so that one statement publishes them all. */
export function checkLog(context: LogContext, position: () => Promise<Position | undefined>): Promise<Message[]> {
  const { input, pipeline } = context;
  const group = Object.values(pipeline.inputs).flatMap((one) =>
    one.kind === 'log' && one.connection === input.connection ? one : [],
  );
  const publication = publicationFor(context);
  return using(context.connectors.database(context.endpoint), async (database) => {
    const isFirst = group[0]?.name === input.name;
    const opened = await ifPossible(openLog(database), () => !isFirst);
    if (opened === undefined) return [];
    const own = await openTable(opened, context, publication);
    refuseAll(notPublishable(own));
    await checkSlot(opened, context, position);
    const tables = [own];
    for (const other of isFirst ? group.slice(1) : [])
      await openTable(opened, { ...context, input: other }, publication).then(
        (table) => tables.push(table),
        () => undefined,
      );
    const sound = tables.filter(({ obstacle }) => obstacle === undefined).map(({ table }) => table);
    if (isFirst) await opened.log.requireRightToPublish(publication, sound);
    return own.rows.messages;
  });
}

async function checkSlot(
  { log, server }: OpenedLog,
  context: LogContext,
  position: () => Promise<Position | undefined>,
): Promise<void> {
  const before = await position();
  if (before?.kind !== 'log') return;
  const why = whyLost(before, server, await log.slot(before.slot));
  // A check holds no claim, so a run may just have moved the bookmark, and then the slot.
  if (why !== undefined && isDeepStrictEqual(before, await position())) throw logLost(context, why);
}
