import type { Column } from '../../base/columns.ts';
import type { Message } from '../../base/messages.ts';
import type { Instant } from '../../base/scope.ts';
import type { WindowInput } from '../../project/model.ts';

/** ISO times in UTC. */
export interface Window {
  start?: string;
  end: string;
}

export interface RecordPage {
  /** Each record as JSON text on one line, with every digit that the service sent. */
  records: string[];
  /** The types of the fields, where the service declares them. */
  columns?: Column[];
  /** The fields that identify a record, where the service declares them. */
  key?: string[];
  /** Each record without what the input's settings added to it, so that an edit of those is not taken for a change. */
  originals?: string[];
  /** The second that places each record in its window, where the service knows it. */
  times?: (Instant | undefined)[];
  /** Lets a later read, in any process and any number of times, go on after this page. Holds no secret. */
  next?: string;
  /** What a person should know about the read. Only its last page has any. */
  messages?: Message[];
}

/** An API that is read by windows. It refreshes its token, pages and backs off by itself. */
export interface ApiService {
  /** The variables in `input.request` have been filled in. An error inside a 200 reply throws. */
  read(input: WindowInput, window: Window | undefined, next?: string): AsyncIterable<RecordPage>;
  /** The records whose date field is empty. */
  readUndated?(input: WindowInput): AsyncIterable<RecordPage>;
  /** Signs in, and reads no records. */
  check(input: WindowInput): Promise<void>;
  /** Does what it can with no input. False if the API answered, but had no occasion to judge the credentials. */
  signIn(): Promise<boolean>;
  close(): Promise<void>;
}
