import type { Message } from '../../base/messages.ts';
import type { Days, FilesPosition, LookBack, SourceNote } from '../../bookmarks/position.ts';
import type { FilesInput } from '../../project/model.ts';
import type { KeptFile } from '../../staging/compare/kept-rows.ts';
import type { ReadFile } from '../../staging/staged.ts';
import type { LedgerEntry } from '../../state/ledger/segment.ts';
import type { InputContext, Leaving, Unsettled } from '../input.ts';

export type FilesContext = InputContext<FilesInput>;

/** `hash` is set if Plan hashed it; then only those contents may be read. */
export interface PlannedFile extends ReadFile {
  /** An earlier version of it was read. */
  again?: true;
  /** The versions that it may have grown from, oldest first. */
  earlier?: LedgerEntry[];
  /** Under `onChangedFile: replace`, the ids of the kept rows that new contents take the place of. */
  replaces?: string[];
  /** In a refresh: it has rows in the outputs, so it mustn't be skipped. */
  isNeeded?: true;
}

/** What Plan freezes for a file input. */
export interface FilesWork {
  before?: FilesPosition;
  source: SourceNote;
  /** The days that were looked at, if the folder is dated and the look was complete. */
  days?: Days;
  lookBack?: LookBack;
  /** Where an input with no bookmark looked, and how many files matched. */
  listed?: { place: string; files: number };
  complete: boolean;
  /** Known versions that were found under a new tag. */
  retagged: LedgerEntry[];
  deferred: boolean;
  /** Files that were deleted, and whose rows are to leave. */
  deleted?: Pick<Leaving, 'isEmptied'> & { files: KeptFile[] };
  /** What is read takes the place of all that the outputs hold. */
  isWhole?: boolean;
  /** The position that a refresh replaces. */
  replaced?: FilesPosition;
  /** Set if the files have been delivered before: those that can't be read back, and those that are in doubt. */
  readBack?: Pick<Unsettled, 'files'> & { doubtful: PlannedFile[] };
}

/** Oldest first, so that the later file wins a merge. */
export type FilesShare = PlannedFile[];

export interface FetchedFile extends Omit<PlannedFile, 'earlier'>, Pick<LedgerEntry, 'text' | 'lastRejected'> {
  /** The hash of its contents, where its tag is its version. */
  contents?: string;
  /** An earlier version was delivered, and this one was delivered whole. */
  reloaded?: true;
  /** The id under which its rows are kept. */
  keptAs?: string;
  /** Whether any later write is sure to change its tag. */
  trusted: boolean;
  /** Why it was skipped. */
  bad?: string;
}

export interface FilesResult {
  files: FetchedFile[];
  /** Paths that changed or vanished. */
  changed: string[];
  /** A file couldn't be fetched, and was skipped. Its day stays open, so that it is tried again. */
  withheld?: true;
  messages: Message[];
  suggestedColumns?: Record<string, string>;
}
