import type { Message } from '../base/messages.ts';
import type { OutputColumn, Part, ReadFile, Staged } from '../staging/staged.ts';

/** All that one output is to receive from a batch, fixed when the batch is sealed. It is plain JSON. */
export interface Delivery {
  output: string;
  kind: 'files' | 'table' | 'function';
  location: string;
  rows: number;
  columns: OutputColumn[];
  /** For a file output, `path` is where the part goes, from the connection's root. */
  parts: (Part & { path?: string })[];
  rejected: (Part & { path?: string })[];
  /** Files that go once the parts are in place. */
  remove: string[];
  /** What to report once it is delivered. */
  messages?: Message[];
}

export interface DeliveryRequest {
  /** In the order of the rows. An input that was read in full and found empty is here; one with nothing new isn't. */
  staged: Staged[];
  /** What an earlier run of the same session delivered. Its files are replaced. */
  replaces: Delivery[];
}

export type DeliveryOutcome =
  | { status: 'done'; messages: Message[] }
  /** Out of time. Call again with `resume`. */
  | { status: 'paused'; resume: number }
  /** The database refused the data and has recorded that it will never take this batch. New columns stay. */
  | { status: 'void'; message: Message; messages: Message[] };

/** What actions are told about a committed batch. */
export interface BatchSummary {
  run: string;
  inputs: Record<string, { rows: number; files?: number }>;
  outputs: Record<string, { rows: number; files?: number; location: string }>;
  /** By input. Bad files are left out. */
  files: Record<string, ReadFile[]>;
}
