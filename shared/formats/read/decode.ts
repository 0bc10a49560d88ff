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
    try {
      for await (const texts of decodedPieces(chunks, encoding, (_, start) => start + PIECE_BYTES))
        yield Buffer.concat(Array.from(texts, (text) => Buffer.from(text)));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw error;
      const reason = `the text is not valid ${encoding}`;
      throw new Fault({ reason, hint }, { line: await firstBadLine(chunks, encoding) });
    }
  };
}

async function* decodedPieces(
  chunks: Chunks,
  encoding: string,
  endOfPiece: (chunk: Buffer, start: number) => number,
): AsyncGenerator<Iterable<string>> {
  const decoder = new TextDecoder(encoding, { fatal: true });
  function* piecesOf(chunk: Buffer): Generator<string> {
    for (let start = 0, end = 0; start < chunk.length; start = end) {
      end = endOfPiece(chunk, start);
      yield decoder.decode(chunk.subarray(start, end), { stream: true });
    }
  }
  for await (const chunk of chunks()) yield piecesOf(chunk);
  decoder.decode();
}

async function firstBadLine(chunks: Chunks, encoding: string): Promise<number> {
  let line = 1;
  try {
    for await (const texts of decodedPieces(chunks, encoding, (chunk, at) => chunk.indexOf(LF, at) + 1 || chunk.length))
      for (const text of texts) if (text.includes('\n')) line++;
  } catch {
    // The failure is known already, and only its line is wanted.
  }
  return line;
}
