import type { Message } from '../base/messages.ts';
import type { ReadSettings } from '../project/model.ts';
import type { ContentDigest } from './read/beginning.ts';
import type { Content, StoredContent } from './read/content.ts';
import type { Table } from './table.ts';

/** A whole file: in memory, in the scratch folder for the reader to delete, or left in a store that is quick to read. */
export type SourceFile = { path: string; size: number } & (StoredContent | Pick<Content, 'chunks' | 'copyTo'>);

/** A version of a file whose rows count as delivered. */
export interface EarlierReading extends Pick<FileNote, 'text' | 'lastRejected'> {
  run: string;
  /** It was counted as read, and no row of it was loaded. */
  skipped?: true;
  /** Nothing says where its rows ended, so `footer` must. */
  mayEndInFooter: boolean;
  /** No other version held more. */
  isLargest: boolean;
  /** Its size, if the file begins with its very bytes. */
  bytes?: number;
}

/** What reading a text file showed. */
export interface FileNote {
  /** Stands for the text down to its last row, where that isn't the whole file. */
  text?: ContentDigest;
  lastRejected?: number;
  /** Only the rows after an earlier reading were handed on. */
  hasGrown?: boolean;
  /** That reading delivered the start of this line as a row. The whole line was handed on. */
  cut?: { line: number; run: string };
}

export interface RejectedRow {
  file: string;
  line: number;
  reason: string;
  text: string;
}

export interface ReadOptions {
  settings: ReadSettings;
  /** Never put in a table, a rejected row or a message. */
  exclude: string[];
  /** Whether tables need `_file` and `_line`. */
  lineage: boolean;
  /** With `skip`, none of a bad file's rows are handed on. With `fail`, reading throws `BAD_FILE`. */
  onBadFile: 'fail' | 'skip';
  /** Work out a `columns` block for the cells that have no declared type. */
  suggest: boolean;
  scratch: string;
  /** The columns of a CSV or sheet header. Left out, each header is named by itself. */
  nameColumns?(titles: string[], file: string): Promise<string[]>;
  /** Tables come in the order of the files. The reader may prepare the next while this one is taken. */
  take(table: Table): Promise<void>;
  reject(rows: RejectedRow[]): Promise<void>;
}

export interface ReadOutcome {
  /** Files that were skipped, each with a `BAD_FILE` warning. */
  badFiles: { path: string; message: Message }[];
  messages: Message[];
  suggestedColumns?: Record<string, string>;
}

/** Turns files into tables, joining small files so that many of them make few tables. */
export interface FileReader {
  /** Given `earlier`, even an empty list, it passes over the rows that those delivered, and gives a note. */
  add(file: SourceFile, earlier?: EarlierReading[]): Promise<FileNote | undefined>;
  finish(): Promise<ReadOutcome>;
  /** For a caller that gives up before `finish`: waits for any table being taken, and frees what is open. */
  close?(): Promise<void>;
}

export type OpenFileReader = (options: ReadOptions) => Promise<FileReader>;
