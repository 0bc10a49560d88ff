import { counted } from '../../base/messages.ts';
import { Fault, type FilePlace } from './fault.ts';

export const MEGABYTE = 1024 * 1024;

/** Quoting can double a row, and the result must stay under the longest line that staging reads. */
export const MOST_ROW_BYTES = 16 * MEGABYTE;
export const MOST_COLUMNS = 4096;
export const MOST_NESTING = 128;
export const MOST_ARCHIVE_DEPTH = 3;
export const MOST_ZIP_MEMBERS = 65_536;
export const MOST_SHARED_STRING_BYTES = 128 * MEGABYTE;

/** An archive may unpack to this many times its size, and always to `ANY_ARCHIVE_BYTES`. */
const MOST_EXPANSION = 200;
const ANY_ARCHIVE_BYTES = 512 * MEGABYTE;

const NEVER_CLOSED =
  'Look for a quote or bracket that is never closed. If JSON holds a list of records, set `records`.';

/** Whether an archive has so far grown fast enough that it may pass the limit. */
export function mayUnpackTooFar(packedBytes: number, unpackedBytes: number): boolean {
  return unpackedBytes > Math.max(MEGABYTE, (packedBytes * MOST_EXPANSION) / 4);
}

export function mostUnpackedBytes(packedBytes: number): number {
  return Math.max(ANY_ARCHIVE_BYTES, packedBytes * MOST_EXPANSION);
}

export function unpacksTooFar(limit: number): Fault {
  return new Fault({
    reason: `it unpacks to more than the limit of ${Math.floor(limit / MEGABYTE)} MB`,
    hint: 'If the file is genuine, split it or send it without compression.',
  });
}

export function rowTooLong(line: number, hint = NEVER_CLOSED): Fault {
  const reason = `the row is longer than the limit of ${MOST_ROW_BYTES / MEGABYTE} MB`;
  return new Fault({ reason, hint }, { line });
}

export function tooManyColumns(place: FilePlace = {}): Fault {
  const reason = `it has more than the limit of ${counted(MOST_COLUMNS, 'column')}`;
  return new Fault({ reason, hint: 'Check `delimiter` or `records`, or split the file by columns.' }, place);
}
