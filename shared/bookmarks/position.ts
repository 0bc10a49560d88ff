import type { Column } from './columns.ts';

export type InputKind = 'rows' | 'files' | 'window';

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

/** Where the fingerprints of delivered rows are kept, and which columns they cover. */
export interface EdgeRef {
  objects: string[];
  digest: Digest;
  columns: Column[];
}

/** What an input read from, for telling a person that it changed. */
export interface SourceNote {
  /** With `${date}` left as written, so that a new day isn't an edit. */
  template: string;
  /** As it was on the day. */
  text: string;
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
  /** How far reading has got. It passes `value` only when a future row's time comes. */
  top: Tuple | null;
  /** Where the next run starts reading. Null is the very beginning. */
  floor: Bound | null;
  /** Where reading began, and whether `startFrom` or a person put it there. */
  origin?: { bound: Bound; by: 'startFrom' | 'set' };
  /** Delivered rows at or above the floor. */
  edge?: EdgeRef;
  /** Delivered rows with a NULL in a bookmark column. */
  nullEdge?: EdgeRef;
  /** The span of the future rows in the edge. */
  ahead?: { from: Tuple; to: Tuple };
  /** The floor may rise this far once these transactions have ended. */
  pending?: { floor: Bound; transactions: string[] };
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

export interface FilesPosition {
  kind: 'files';
  /** Oldest first. */
  segments: SegmentRef[];
  /** How many distinct paths have been read. */
  files: number;
  source?: SourceNote;
  days?: Days;
}

export interface WindowPosition {
  kind: 'window';
  /** One entry: where the last window ended. */
  value: Tuple;
  source?: SourceNote;
}

export type Position = (RowsPosition | FilesPosition | WindowPosition) & {
  /** The number, boolean and date parameters of the run that read last. A Set leaves none. */
  readWith?: Record<string, string>;
};

/** A position as people see it: its values, or how many files were read. */
export type ShownPosition = Tuple | { files: number } | null;

export function shown(position: Position | null | undefined): ShownPosition {
  if (position == null) return null;
  return position.kind === 'files' ? { files: position.files } : position.value;
}

/** The objects that must be kept for as long as this position is. */
export function objectsOf(position: Position | null | undefined): string[] {
  if (position?.kind === 'files') return position.segments.map((segment) => segment.object);
  if (position?.kind === 'rows') return [...(position.edge?.objects ?? []), ...(position.nullEdge?.objects ?? [])];
  return [];
}
