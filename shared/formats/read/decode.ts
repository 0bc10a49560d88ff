import { TextDecoder } from 'node:util';
import { LF } from './ascii.ts';
import type { Chunks } from './content.ts';
import { Fault } from './fault.ts';

/** Pieces that stay in the processor's cache are decoded in half the time. */
const PIECE_BYTES = 2 ** 15;

export const ENCODING_HINT =
  'Set `encoding` to what the file was saved in, such as windows-1252, windows-1250 or utf-16le, or have it saved as UTF-8.';

/** The content as UTF-8. A chunk may end inside a line, but not inside a character. */
export function decoded(chunks: Chunks, encoding = 'utf-8', hint = ENCODING_HINT): Chunks {
  return async function* () {
    const decoder = new TextDecoder(encoding, { fatal: true });
    try {
      for await (const chunk of chunks()) {
        const texts = Array.from(piecesOf(chunk), (piece) => decoder.decode(piece, { stream: true }));
        const isUnchanged = decoder.encoding === 'utf-8' && isByteForByte(chunk, texts);
        yield isUnchanged ? chunk : Buffer.concat(texts.map((text) => Buffer.from(text)));
      }
      decoder.decode();
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw error;
      const reason = `the text is not valid ${encoding}`;
      throw new Fault({ reason, hint }, { line: await firstBadLine(chunks, encoding) });
    }
  };
}

function* piecesOf(chunk: Buffer): Generator<Buffer> {
  for (let start = 0; start < chunk.length; start += PIECE_BYTES) yield chunk.subarray(start, start + PIECE_BYTES);
}

/** UTF-8 that began with a whole character, and gave one for each byte, need not be written out again. */
function isByteForByte(chunk: Buffer, texts: string[]): boolean {
  return (chunk[0] ?? 0) < 0x80 && texts.reduce((sum, { length }) => sum + length, 0) === chunk.length;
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
