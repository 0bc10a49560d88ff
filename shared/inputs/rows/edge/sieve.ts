import { Failed } from '../../../base/errors.ts';
import { counted } from '../../../base/messages.ts';
import type { EdgeRef, EdgeShape } from '../../../bookmarks/position.ts';
import { setCommand, waysToLoadAgain } from '../../../bookmarks/refusals.ts';
import { Bucket, entriesIn, MARK_PARTS, type MarkPart } from '../../../state/edge/edge.ts';
import { Tally } from '../../../state/edge/tally.ts';
import type { InputContext } from '../../input.ts';
import type { MarkedRow, MarkedRows } from './marked-rows.ts';
import { RowSpool } from './row-spool.ts';

/** How to recognise, among today's rows, those that an edge remembers. */
export interface Recall {
  ref: EdgeRef;
  /** The edge's shape, under the names that its columns have today. */
  shape: EdgeShape;
  /** Set where the source was altered: a row with another fingerprint is still known by this part of its mark. */
  identity?: 'keyAndValue' | 'key' | 'value';
  /** The key is only the column most like one, so an update may change it, and rows may share it. */
  keyless?: boolean;
  /** Rows may leave this set while others join it, so finding fewer than are remembered doesn't prove that none is new. */
  turnsOver?: boolean;
  /** Rows that can't be told from delivered ones stop the run. Otherwise they are delivered. */
  stopsInDoubt?: boolean;
}

const NOTHING = Buffer.alloc(0);

/** Takes the rows that an edge remembers out of a stream, in bounded memory. What is left keeps its order. */
export class Sieve {
  readonly #context: InputContext;
  readonly #recall: Recall;
  readonly #spools: RowSpool[] = [];
  /** An edge that fits in memory is loaded once for all the spans. */
  #whole?: Tally;

  constructor(context: InputContext, recall: Recall) {
    this.#context = context;
    this.#recall = recall;
  }

  /** `onlyNew`: a row that changed but kept its key and bookmark values counts as remembered too. */
  async *unseen(rows: MarkedRows, onlyNew: boolean, onSeen?: (rows: MarkedRow[]) => Promise<void>): MarkedRows {
    const { keyless = false, identity: altered } = this.#recall;
    const identity = onlyNew && keyless ? 'value' : (altered ?? (onlyNew ? 'keyAndValue' : undefined));
    const matched = this.#spool();
    const seen = async (found: MarkedRow[]): Promise<void> => {
      if (identity !== undefined) for (const row of found) matched.add({ ...row, record: NOTHING });
      await onSeen?.(found);
    };
    try {
      const changed = await this.#byFingerprint(rows, seen);
      yield* identity === undefined ? changed : await this.#byIdentity(changed, MARK_PARTS[identity], matched, onSeen);
    } finally {
      for (const spool of this.#spools.splice(0)) spool.close();
    }
  }

  async #byFingerprint(rows: MarkedRows, onSeen: (rows: MarkedRow[]) => Promise<void>): Promise<MarkedRows> {
    const buckets = this.#buckets(MARK_PARTS.fingerprint);
    const [only] = buckets;
    if (only !== undefined && buckets.length === 1) {
      this.#whole ??= await only.tally(this.#entries());
      const delivered = this.#whole;
      return without(rows, ({ oldMark }) => delivered.take(oldMark, 0), onSeen);
    }
    let left: RowSpool | undefined;
    for (const bucket of buckets) {
      const delivered = await bucket.tally(this.#entries());
      const isSeen = ({ oldMark }: MarkedRow): boolean => bucket.has(oldMark) && delivered.take(oldMark, 0);
      left = await this.#gather(without(left?.read() ?? rows, isSeen, onSeen), left);
    }
    return (left as RowSpool).read();
  }

  /** Where more rows share an identity than are remembered with it, nothing says which of them are new. */
  async #byIdentity(
    rows: MarkedRows,
    part: MarkPart,
    matched: RowSpool,
    onSeen?: (rows: MarkedRow[]) => Promise<void>,
  ): Promise<MarkedRows> {
    let left = await this.#gather(rows);
    let doubtful = 0;
    for (const bucket of left.rows === 0 ? [] : this.#buckets(part)) {
      const remembered = await bucket.tally(this.#entries());
      await eachIn(matched, bucket, (mark) => remembered.add(mark, part.start, -1));
      const present = new Tally(part.width);
      const isRemembered = (mark: Buffer): boolean => remembered.count(mark, part.start) > 0;
      await eachIn(left, bucket, (mark) => isRemembered(mark) && present.add(mark, part.start, 1));
      const isSeen = ({ oldMark }: MarkedRow): boolean => {
        if (!bucket.has(oldMark) || !isRemembered(oldMark)) return false;
        const extra = present.count(oldMark, part.start) - remembered.count(oldMark, part.start);
        const sure = this.#recall.turnsOver === true ? extra === 0 : extra <= 0;
        if (!sure) doubtful++;
        return sure;
      };
      left = await this.#gather(without(left.read(), isSeen, onSeen), left);
    }
    if (doubtful > 0 && this.#recall.stopsInDoubt === true) throw rowsInDoubt(this.#context, doubtful);
    return left.read();
  }

  #buckets(part: MarkPart): Bucket[] {
    return Bucket.all(this.#recall.ref.digest.rows, part, this.#context.limits.edgeRowsInMemory);
  }

  #entries(): AsyncIterable<Buffer> {
    return entriesIn(this.#context, this.#recall.ref.objects);
  }

  #spool(): RowSpool {
    const spool = new RowSpool(this.#context.scratchRoot);
    this.#spools.push(spool);
    return spool;
  }

  async #gather(rows: MarkedRows, usedUp?: RowSpool): Promise<RowSpool> {
    const spool = this.#spool();
    for await (const some of rows) for (const row of some) spool.add(row);
    usedUp?.close();
    return spool;
  }
}

async function* without(
  rows: MarkedRows,
  isSeen: (row: MarkedRow) => boolean,
  onSeen?: (rows: MarkedRow[]) => Promise<void>,
): MarkedRows {
  for await (const some of rows) {
    const [seen, unseen]: [MarkedRow[], MarkedRow[]] = [[], []];
    for (const row of some) (isSeen(row) ? seen : unseen).push(row);
    await onSeen?.(seen);
    yield unseen;
  }
}

async function eachIn(spool: RowSpool, bucket: Bucket, visit: (mark: Buffer) => unknown): Promise<void> {
  for await (const some of spool.read()) for (const { oldMark } of some) if (bucket.has(oldMark)) visit(oldMark);
}

export function rowsInDoubt({ subject }: InputContext, count: number): Failed {
  const text = `The source's columns changed, and with no key Dogear can't tell which of ${counted(count, 'row')} it has delivered`;
  return new Failed('ROWS_IN_DOUBT', text, {
    hint: `Put the columns back for one run, or make every output a merge, which can take them again. Or run ${waysToLoadAgain(subject)}, or "${setCommand(subject, '--latest')}" to skip what the source holds now. A primary key, or the bookmark's "compare", prevents this.`,
  });
}
