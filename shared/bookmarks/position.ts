import type { Column } from '../base/columns.ts';

/** How a bookmark column is ordered. A bookmark survives any edit that keeps its kinds. */
export type CursorKind = 'number' | 'date-time' | 'text' | 'binary';

/** Exact text, one entry for each bookmark column. Date-times are ISO, and binary values are 0x and hex digits. */
export type Tuple = string[];

/** A limit on the first `values.length` ordering columns, compared as a tuple. */
export interface Bound {
  op: '>' | '>=' | '<' | '<=';
  values: Tuple;
}

/** Stands for a set of rows: how many, and the sum of the first 15 hex digits of their fingerprints. */
export interface Digest {
  rows: number;
  sum: string;
}

export interface EdgeColumn extends Column {
  /** The database's own name for the type. */
  nativeType?: string;
}

/** The columns that an edge's marks cover. */
export interface EdgeShape {
  /** Those of the fingerprint. */
  columns: EdgeColumn[];
  /** Those that name a row whatever becomes of the others. `key` is empty if the source has none. */
  identity: { key: EdgeColumn[]; cursor: EdgeColumn[] };
}

/** Where the marks of delivered rows are kept. An edge of the first layout has no `identity` or `sizes`. */
export interface EdgeRef extends Pick<EdgeShape, 'columns'>, Partial<Pick<EdgeShape, 'identity'>> {
  objects: string[];
  /** How many entries each object has. */
  sizes?: number[];
  digest: Digest;
}

/** What holds the floor down where there may be writers that Dogear can't see. */
export interface Overlap {
  /** The position as it stood when the overlap begins. */
  floor: Bound | null;
  /** The positions since then, oldest first. */
  steps: { at: string; top: Tuple }[];
  /** Where the floor would be with no overlap. Below it, a run looks only for rows that it never delivered. */
  tracked: Bound | null;
}

/** What was last seen of the counter that fills an id column. */
export interface CounterNote {
  /** Its next value was past the bookmark. */
  ahead: boolean;
  /** Its next value, if rows held larger ones. */
  outrun?: string;
  /** Changes when the counter or its table is made anew. */
  birth?: string;
  /** The newest rows that were read. If `birth` changes and they are gone, the table was refilled. */
  witnesses?: { from: Tuple; to: Tuple; columns: EdgeColumn[]; fingerprints: string[] };
}

/** What an input read from, for telling a person that it changed. */
export interface SourceNote {
  /** With `${date}` left as written, so that a new day isn't an edit. */
  template: string;
  /** As it was on the day. */
  text: string;
  /** Hashes of what an HTTP input sends. An older note has none, which is no sign of an edit. */
  sent?: { search: string; body: string };
}

/** The days of a dated table or folder that later runs must still read, both included. */
export interface Days {
  from: string;
  to: string;
}

export interface RowsPosition {
  kind: 'rows';
  columns: string[];
  kinds: CursorKind[];
  /** The largest value delivered. Null if only NULL or future rows were. */
  value: Tuple | null;
  /** How far reading has got. It is ahead of `value` only once the clock passes a row that was delivered early. */
  top: Tuple | null;
  /** Where the next run starts reading. Null is the very beginning. */
  floor: Bound | null;
  /** Where reading began, and whether `startFrom` or a person put it there. `fromNow`: to leave out what came before. */
  origin?: { bound: Bound; by: 'startFrom' | 'set'; fromNow?: true };
  /** Delivered rows at or above the floor. */
  edge?: EdgeRef;
  /** Delivered rows with a NULL in a bookmark column. */
  nullEdge?: EdgeRef;
  /** The span of the delivered rows whose values lie in the future. */
  ahead?: { from: Tuple; to: Tuple };
  /** The floor may rise this far once these transactions have ended. */
  pending?: { floor: Bound; transactions: string[] };
  overlap?: Overlap;
  counter?: CounterNote;
  /** The names of the source's columns, in order. */
  sourceColumns?: string[];
  /** The columns that differ at every read, once that is known. */
  volatile?: string[];
  /** How far the server had got in its log when rows were last read. */
  logPlace?: string;
  source?: SourceNote;
  days?: Days;
}

/** One immutable, sorted piece of a ledger. */
export interface SegmentRef {
  object: string;
  entries: number;
  /** The sparse index is the object's last bytes. */
  indexStart: number;
  size: number;
}

/** How a dated file input looks for late files in the days before its `days`. */
export interface LookBack {
  /** No day before this is looked at. */
  since: string;
  /** The run's date and the clock's date when the last month's folders were last listed. */
  listedOn?: string;
  /** Days that drops have named since the last listing. */
  named?: string[];
  /** If a number, boolean or date parameter stands in the path: its values, the last to run at the end. */
  values?: ValueDays[];
}

/** How far the folders of one value of a parameter have been listed. */
export interface ValueDays {
  key: string;
  /** The first day that its next listing must take in. */
  from: string;
  /** As in `LookBack`, for this value. */
  listedOn?: string;
}

export interface FilesPosition {
  kind: 'files';
  /** Oldest first. */
  segments: SegmentRef[];
  /** How many distinct paths have been read. */
  files: number;
  lookBack?: LookBack;
  source?: SourceNote;
  days?: Days;
}

/** What an API's records were told apart by. */
export interface RecordComparison {
  key: string[];
  exclude: string[];
  /** The fields that were read, where the service declares them. */
  fields?: string[];
}

/** Where the fingerprints of delivered records are kept. */
export interface RecordsRef {
  object: string;
  records: number;
  comparison: RecordComparison;
}

export interface WindowPosition {
  kind: 'window';
  /** One entry: where the last window ended, or the largest value of the bookmark's field. */
  value: Tuple;
  /** How far back the next window may start. Left out, it starts at `value`. */
  floor?: string;
  /** Under a bookmark on a field, a Set that the floor still rests on. Records with just that value count as read. */
  setAt?: string;
  /** Delivered records that the next window may hold again. */
  delivered?: RecordsRef;
  /** Delivered records whose date field is empty. */
  undated?: RecordsRef;
  source?: SourceNote;
}

/** Places in the log are counts of bytes, in decimal. */
export interface LogPosition {
  kind: 'log';
  /** Tells this server, database and timeline from any other. */
  server: string;
  slot: string;
  publication: string;
  /** Every transaction that committed before this place has been delivered. Idle runs move it too. */
  place: string;
  /** The place of the last delivery, as people see it. */
  value: Tuple;
  /** The keys that the first copy has yet to read: those after `after`, up to `top`. */
  copying?: { after: Tuple; top: Tuple };
  /** The object that says which transactions each range of the copy holds. All of them lie before `until`. */
  copied?: { object: string; until: string };
  /** The table as it was when a run last reached the end of the log, and the oldest transaction that was open then. */
  table: { id: string; object: string; digest: string; oldestOpen: string };
  /** The last transaction that emptied the table. */
  truncatedBy?: string;
  /** What the log has shown since `table`: that all partitions were emptied, and which have been written to. */
  partitions?: { wereEmptied: boolean; written: string[] };
  source?: SourceNote;
}

export type Position = (RowsPosition | LogPosition | FilesPosition | WindowPosition) & {
  /** The number, boolean and date parameters of the run that read last. A Set leaves none. */
  readWith?: Record<string, string>;
};

export type InputKindName = Position['kind'];

/** A position as people see it: its values, or how many files were read. */
export type ShownPosition = Tuple | { files: number } | null;
