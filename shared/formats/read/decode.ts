import { isAscii, isUtf8 } from 'node:buffer';
import { TextDecoder } from 'node:util';
import { LF } from './ascii.ts';
import type { Chunks } from './content.ts';
import { Fault } from './fault.ts';

export const ENCODING_HINT =
  'Set `encoding` to what the file was saved in, such as windows-1252, windows-1250 or utf-16le, or have it saved as UTF-8.';

/** The content as UTF-8. A chunk may end inside a line, but not inside a character. */
export function decoded(chunks: Chunks, encoding = 'utf-8', hint = ENCODING_HINT): Chunks {
  return async function* () {
    const decoder = new TextDecoder(encoding, { fatal: true });
    try {
      for await (const chunk of chunks()) {
        // UTF-8 is passed on as it is. The decoder sees its first byte, in case the last chunk ended inside a character.
        const isReady = decoder.encoding === 'utf-8' && isAscii(chunk.subarray(0, 1)) && isUtf8(chunk);
        const text = decoder.decode(isReady ? chunk.subarray(0, 1) : chunk, { stream: true });
        yield isReady ? chunk : Buffer.from(text);
      }
      decoder.decode();
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw error;
      const reason = `the text is not valid ${encoding}`;
      throw new Fault({ reason, hint }, { line: await firstBadLine(chunks, encoding) });
    }
  };
}

async function firstBadLine(chunks: Chunks, encoding: string): Promise<number> {
  const decoder = new TextDecoder(encoding, { fatal: true });
  let line = 1;
  try {
    for await (const chunk of chunks()) {
      for (let start = 0, end = 0; start < chunk.length; start = end) {
        end = chunk.indexOf(LF, start) + 1 || chunk.length;
        if (decoder.decode(chunk.subarray(start, end), { stream: true }).includes('\n')) line++;
      }
    }
  } catch {
    // The failure is known already, and only its line is wanted.
  }
  return line;
}
