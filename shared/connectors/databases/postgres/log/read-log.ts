import { maxBy, sumBy, union } from 'es-toolkit';
import { viewOf } from '../../../../base/bytes.ts';
import type { Clock } from '../../../../base/surroundings.ts';
import type { LogChanges, LogReading } from '../../change-log.ts';
import { HEADER, messageEnd, PREAMBLE } from '../copy-tap.ts';
import type { PostgresSession } from '../session.ts';
import { ChangeRows, type Transaction } from './change-rows.ts';
import { completeRows, lackingIn } from './complete-rows.ts';
import { MESSAGE, readRelation, truncatedIds, visibilityIn } from './pgoutput.ts';
import { lsnOf, quoteText } from './sql.ts';

/** `session` is busy with the log, so anything else is asked of `other`. */
export interface LogSessions {
  session: PostgresSession;
  other(): Promise<PostgresSession>;
  clock: Clock;
}

const RAW_BYTES = 2 << 20;
const PIECE_BYTES = 7 << 20;
const BYTES_IN_ALL = 32 << 20;
/** A commit is seen a moment after it is logged, unless it waits for a standby. */
const PAUSES_MS = [0, 10, 40, 150, 300, 500, 1000];
/** In a binary COPY, a count of cells and a size come before the one cell. */
const CELL = 6;

export async function readLog(sessions: LogSessions, reading: LogReading): Promise<LogChanges> {
  for (const table of reading.tables) table.forget();
  const reader = new LogReader(sessions, reading);
  const changes = await reader.read();
  return reader.endBefore === undefined ? changes : readLog(sessions, { ...reading, to: reader.endBefore });
}

async function visibilityNow(session: PostgresSession): Promise<(transaction: number) => boolean> {
  return visibilityIn(String((await session.rows('SELECT pg_current_snapshot()'))[0]?.[0]));
}

class LogReader {
  /** Set if a transaction that has been partly read must be left to the next reading. */
  endBefore?: bigint;
  readonly #sessions: LogSessions;
  readonly #reading: LogReading;
  readonly #tables: ChangeRows[];
  readonly #byId = new Map<number, ChangeRows[]>();
  #transaction: Transaction = { id: 0, place: 0n, digits: '', rows: 0 };
  /** A partition is described straight after its table. */
  #described?: ChangeRows[];
  #strayPartition?: { of: ChangeRows[]; name: string };
  #changes = 0;

  constructor(sessions: LogSessions, reading: LogReading) {
    this.#sessions = sessions;
    this.#reading = reading;
    this.#tables = reading.tables.map((table) => new ChangeRows(table));
    for (const rows of this.#tables) {
      const id = Number(rows.followed.table.id);
      this.#byId.set(id, [...(this.#byId.get(id) ?? []), rows]);
    }
  }

  async read(): Promise<LogChanges> {
    const ending = await this.#readMessages();
    for (const rows of this.endBefore === undefined ? this.#tables : []) await this.#handOver(rows);
    return { ...ending, tables: this.#tables.map(({ result }) => result) };
  }

  async #readMessages(): Promise<Omit<LogChanges, 'tables'>> {
    const { slot, publication, to, mostChanges = Number.POSITIVE_INFINITY } = this.#reading;
    // The server counts every message, and a transaction of one row has three.
    const mostMessages = Math.min(3 * mostChanges + 1000, 2 ** 31 - 1);
    const peek = `SELECT data FROM pg_logical_slot_peek_binary_changes(${quoteText(slot)}, ${lsnOf(to)}, ${mostMessages},
      'proto_version', '1', 'publication_names', ${quoteText(publication)})`;
    let isVisible = await visibilityNow(this.#sessions.session);
    let [messages, preamble, committed] = [0, PREAMBLE, 0n];
    for await (const runs of this.#sessions.session.copyBinary('SELECT', () => peek)) {
      const run = Buffer.concat(runs);
      const view = viewOf(run);
      for (let at = 0, end = 0; at < run.length; at = end) {
        end = messageEnd(view, at);
        const start = at + HEADER + preamble + CELL + 1;
        preamble = 0;
        if (start > end) continue;
        messages++;
        const kind = run[start - 1] as number;
        if (kind === MESSAGE.begin) {
          const [place, id] = [run.readBigUInt64BE(start), run.readUInt32BE(start + 16)];
          if (place >= to) return { reached: to, isHeldUp: false };
          if (this.#changes >= mostChanges) return { reached: place, isHeldUp: false };
          if (!isVisible(id)) isVisible = await this.#onceVisible(id);
          // A row that is read from the table must be at least as new as every change that has been delivered.
          if (!isVisible(id)) return { reached: place, isHeldUp: true };
          this.#transaction = { id, place, digits: String(place), rows: 0 };
        } else if (kind === MESSAGE.commit) committed = run.readBigUInt64BE(start + 9);
        else this.#take(kind, run, start, end);
        if (this.endBefore !== undefined) return { reached: this.endBefore, isHeldUp: false };
      }
      await this.#makeRoom();
    }
    return { reached: messages >= mostMessages && committed < to ? committed : to, isHeldUp: false };
  }

  #take(kind: number, run: Buffer, start: number, end: number): void {
    if (kind === MESSAGE.relation) this.#describe(run, start);
    else if (kind === MESSAGE.truncate) this.#truncate(truncatedIds(run, start));
    else if (kind === MESSAGE.insert || kind === MESSAGE.update || kind === MESSAGE.delete) {
      for (const rows of this.#byId.get(run.readUInt32BE(start)) ?? []) {
        if (!rows.wants(this.#transaction)) continue;
        if (this.#strayPartition?.of.includes(rows))
          rows.result.gap ??= `no longer has its partition ${this.#strayPartition.name}`;
        rows.add(kind, run, start + 4, end, this.#transaction);
        this.#changes++;
      }
      this.#described = undefined;
      this.#strayPartition = undefined;
    }
  }

  #describe(run: Buffer, start: number): void {
    const relation = readRelation(run, start);
    const own = this.#byId.get(relation.id);
    for (const rows of own ?? []) rows.describe(relation);
    const parents =
      own === undefined ? (this.#described ?? []).filter(({ followed }) => followed.table.isPartitioned) : [];
    for (const { result } of parents) result.partsWritten = union(result.partsWritten, [String(relation.id)]);
    if (parents[0]?.followed.table.parts.every(({ id }) => Number(id) !== relation.id))
      this.#strayPartition = { of: parents, name: relation.name };
    this.#described = own;
  }

  #truncate(ids: number[]): void {
    const transaction = this.#transaction;
    for (const rows of ids.flatMap((id) => this.#byId.get(id) ?? [])) {
      Object.assign(rows.result, { truncatedBy: String(transaction.id), partsWritten: [] });
      if (rows.wants(transaction) && !rows.truncate(transaction)) this.endBefore = transaction.place;
    }
    this.#described = undefined;
    this.#strayPartition = undefined;
  }

  async #onceVisible(id: number): Promise<(transaction: number) => boolean> {
    let isVisible = (_: number): boolean => false;
    for (const pause of PAUSES_MS) {
      await this.#sessions.clock.sleep(pause);
      isVisible = await visibilityNow(await this.#sessions.other());
      if (isVisible(id)) break;
    }
    return isVisible;
  }

  async #makeRoom(): Promise<void> {
    const sizeOf = ({ size, rawSize }: ChangeRows): number => size + rawSize;
    for (const rows of this.#tables) {
      if (rows.rawSize >= RAW_BYTES) await this.#complete(rows);
      if (rows.size >= PIECE_BYTES) await this.#handOver(rows);
    }
    while (sumBy(this.#tables, sizeOf) > BYTES_IN_ALL) await this.#handOver(maxBy(this.#tables, sizeOf) as ChangeRows);
  }

  async #complete(rows: ChangeRows): Promise<void> {
    const raw = rows.takeRaw();
    if (raw.length === 0 || rows.result.gap !== undefined) return;
    const { followed, result } = rows;
    result.readAgain = union(result.readAgain, lackingIn(followed, raw));
    const completed = completeRows(await this.#sessions.other(), followed, raw);
    for await (const bytes of completed.bytes) {
      rows.addBytes(bytes);
      // Large values that are read again can come to far more than the changes did.
      if (rows.size >= PIECE_BYTES) await followed.take(rows.takeBytes());
    }
    result.rows += completed.rows();
  }

  async #handOver(rows: ChangeRows): Promise<void> {
    await this.#complete(rows);
    if (rows.size > 0) await rows.followed.take(rows.takeBytes());
  }
}
