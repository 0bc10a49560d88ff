import { minBy } from 'es-toolkit';
import { awaitedLater } from '../../base/awaited-later.ts';
import { asDogearError, Failed } from '../../base/errors.ts';
import type { LogPosition } from '../../bookmarks/position.ts';
import type { FollowedTable, LogChanges, SlotState, TableChanges } from '../../connectors/databases/change-log.ts';
import { relationName } from '../../connectors/databases/relation-sql.ts';
import { stagingPrefix } from '../../state/keys.ts';
import { namesOf } from '../rows/edge/marked-rows.ts';
import { rangesAhead } from './copied-ranges.ts';
import {
  logLost,
  type OpenedLog,
  type OpenedTable,
  refuseAll,
  requireUnaltered,
  wayPastChange,
} from './followed-table.ts';
import { uncopied } from './table-copy.ts';
import type { TableRecord } from './table-record.ts';

/** An input that goes on from a bookmark. */
export interface Following extends OpenedTable {
  before: LogPosition;
  /** Its table as it was, if that is not as it is. */
  earlier?: TableRecord;
}

export type StoredChanges = TableChanges & { pieces: string[] };

export const placeOf = ({ place }: LogPosition): bigint => BigInt(place);

export function earliest(positions: LogPosition[]): bigint {
  return placeOf(minBy(positions, ({ place }) => Number(place)) as LogPosition);
}

/** Why the log that a position needs is gone, if it is. */
export function whyLost(position: LogPosition, server: string, slot: SlotState | undefined): string | undefined {
  const name = `The replication slot ${position.slot}`;
  if (position.server !== server)
    return `The server is not the one that it was made on: a standby was promoted, a backup was restored, or the connection changed. If that one still runs, drop its slot ${position.slot}`;
  if (slot === undefined) return `${name} is gone`;
  if (slot.isInvalid) return `${name} is invalid, as the server has removed some of the log that it held`;
  return slot.confirmed > placeOf(position) ? `${name} was moved past it by something else` : undefined;
}

export async function requireSlot({ log, server }: OpenedLog, inputs: Following[]): Promise<void> {
  const slots = new Map<string, SlotState | undefined>();
  for (const { context, before } of inputs) {
    if (!slots.has(before.slot)) slots.set(before.slot, await log.slot(before.slot));
    const why = whyLost(before, server, slots.get(before.slot));
    if (why !== undefined) throw logLost(context, why);
  }
}

/** Reads the log once for all the inputs, which share a slot. With `keeps`, each one's rows are staged for its Load. */
export async function readChanges(
  opened: OpenedLog,
  inputs: [Following, ...Following[]],
  { to, mostChanges, keeps }: { to: bigint; mostChanges?: number; keeps: boolean },
): Promise<Omit<LogChanges, 'tables'> & { tables: StoredChanges[] }> {
  const [{ context, before }] = inputs;
  const { slot, publication } = before;
  const pieces = inputs.map((): string[] => []);
  let storing: Promise<void> = Promise.resolve();
  const all = await Promise.all(inputs.map(followed));
  const tables = all.map(
    (table, index): FollowedTable => ({
      ...table,
      async take(rows) {
        if (!keeps) return;
        const key = `${stagingPrefix(context.run)}${context.randomId()}.changes`;
        pieces[index]?.push(key);
        await storing;
        storing = awaitedLater(context.objects.put(key, rows));
      },
      forget: () => void pieces[index]?.splice(0),
    }),
  );
  const reading = opened.log.read({ slot, publication, tables, to, mostChanges }).finally(() => storing);
  // A slot that is moved or lost during the reading gives too little, or an error that says less than this does.
  await reading.catch(() => undefined);
  await requireSlot(opened, inputs);
  const changes = await reading.catch((error: unknown) => Promise.reject(withWayOut(error, inputs[0])));

  for (const [index, input] of inputs.entries()) {
    const { last, gap } = changes.tables[index] as TableChanges;
    if ((last ?? gap) !== undefined) await requireUnaltered(opened.log, input, publication, gap !== undefined);
  }
  refuseAll(
    inputs.flatMap(({ context, table }, index) => {
      const gap = changes.tables[index]?.gap;
      return gap === undefined ? [] : logLost(context, `The table ${relationName(table.name)} ${gap}`, true);
    }),
  );
  return { ...changes, tables: changes.tables.map((table, index) => ({ ...table, pieces: pieces[index] ?? [] })) };
}

async function followed(input: Following): Promise<Omit<FollowedTable, 'take' | 'forget'>> {
  const { context, table, rows, before, earlier } = input;
  const wanted = namesOf(rows.columns);
  const keepsHistory = !context.needs.takesRepeats;
  const unread = before.copying && keepsHistory ? [{ selection: uncopied(before.copying) }] : [];
  return {
    table,
    columns: rows.request.columns,
    wanted,
    known: namesOf((earlier?.table ?? table).columns).filter((name) => wanted.includes(name)),
    from: placeOf(before),
    copied: [...(await rangesAhead(context, before)), ...unread],
    rangeKey: rows.request.tieBreakers,
    keepsHistory,
  };
}

function withWayOut(error: unknown, { context }: Following): unknown {
  const { code, message } = asDogearError(error);
  return code === 'VALUE_DOES_NOT_FIT' ? new Failed(code, message, { hint: wayPastChange(context) }) : error;
}
