import { CR, LF } from './ascii.ts';
import type { Chunks } from './content.ts';

/** Where a place in a text lies among its lines. */
export interface Seam {
  /** The line that holds the place, or begins there. */
  line: number;
  /** The start of what that line has before the place. */
  before: string;
  /** The start of what it has after the place, up to its end. */
  after: string;
}

const KEPT_BYTES = 8192;

/** LF, CRLF and CR each end a line, as they do for the readers. */
export async function seamAt(text: Chunks, offset: number): Promise<Seam> {
  let [line, left, previous, before, after] = [1, offset, 0, '', ''];
  for await (const chunk of text()) {
    const end = Math.min(left, chunk.length);
    let lineStart = 0;
    for (let at = 0; at < end; at++) {
      const byte = chunk[at] as number;
      if (byte === CR || (byte === LF && previous !== CR)) line++;
      if (byte === CR || byte === LF) lineStart = at + 1;
      previous = byte;
    }
    if (lineStart > 0) before = '';
    if (before.length < KEPT_BYTES) before += chunk.toString('utf8', lineStart, Math.min(end, lineStart + KEPT_BYTES));
    after += chunk.toString('utf8', end, end + KEPT_BYTES);
    if (after.length >= KEPT_BYTES || /[\r\n]/.test(after)) break;
    left -= end;
  }
  return { line, before, after: after.split(/[\r\n]/, 1)[0] ?? '' };
}

export function linesBefore(text: Chunks, endLine: number): Chunks {
  return async function* () {
    let [line, previous] = [1, 0];
    for await (const chunk of text()) {
      for (let at = 0; at < chunk.length; at++) {
        const byte = chunk[at] as number;
        if (line >= endLine) return yield chunk.subarray(0, at);
        if (byte === CR || (byte === LF && previous !== CR)) line++;
        previous = byte;
      }
      yield chunk;
    }
  };
}
