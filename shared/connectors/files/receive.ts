import type { Readable } from 'node:stream';
import { reasonOf } from '../../base/errors.ts';

const STALL_MILLISECONDS = 60_000;

/**
 * The bytes of a download, which fails if it stalls or ends short of `size`. Time that the reader takes is no stall.
 * The body is always let go, so its socket is never left waiting.
 */
export async function* receive(body: Readable, size: number | undefined): AsyncGenerator<Uint8Array> {
  const watch = (): NodeJS.Timeout =>
    setTimeout(() => body.destroy(new Error('no data came for a minute')), STALL_MILLISECONDS);
  let timer = watch();
  let received = 0;
  try {
    for await (const piece of body as AsyncIterable<Uint8Array>) {
      clearTimeout(timer);
      received += piece.length;
      yield piece;
      timer = watch();
    }
  } catch (error) {
    throw broken(reasonOf(error));
  } finally {
    clearTimeout(timer);
    body.destroy();
  }
  if (size !== undefined && received !== size) throw broken(`${received} of ${size} bytes came`);
}

function broken(text: string): Error {
  return Object.assign(new Error(text), { code: 'ECONNRESET' });
}
