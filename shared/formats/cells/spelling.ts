import type { Problem } from '../read/fault.ts';

/** How a file writes a value that could be read in two ways: its decimal mark, or the order of a date's parts. */
export type Convention = '.' | ',' | 'dmy' | 'mdy' | 'ymd';

/** A value that needs a convention, and was given none. */
export interface Ambiguous extends Problem {
  /** The convention to assume if nothing in the file tells, where all but one would be far-fetched. */
  usual?: Convention;
  ambiguous: true;
}

/** A value spelled as a `CsvTable` asks, or why it can't be. */
export type Spelling = string | Problem | Ambiguous;

export function notA(what: string): Problem {
  return {
    reason: `is not ${what}`,
    hint: 'Correct the value, or change its type in `columns`. If it means "no value", list it in `nullValues`.',
  };
}

export function isAmbiguous(spelling: Spelling | null): spelling is Ambiguous {
  return typeof spelling === 'object' && spelling !== null && 'ambiguous' in spelling;
}
