import { createHash } from 'node:crypto';
import { spellDigest } from '../../connectors/files/content-hash.ts';
import { CR, LF } from './ascii.ts';
import type { Chunks } from './content.ts';

/** Stands for some bytes that were read. `hash` is spelled by `spellDigest`. */
export interface ContentDigest {
  hash: string;
  size: number;
}

/** A mark of unknown size is tried at every byte this far in, and after that around each line end. */
const EVERY_BYTE = 16_384;

/** The longest start of the bytes that one of the marks stands for. */
export async function findBeginning<M extends { hash: string; size?: number }>(
  chunks: Chunks,
  marks: M[],
): Promise<(M & ContentDigest) | undefined> {
  if (marks.length === 0) return undefined;
  const byHash = new Map(marks.map((mark) => [mark.hash, mark]));
  const algorithms = new Set(marks.map(({ hash }) => hash.slice(0, hash.indexOf(':'))));
  const hashings = [...algorithms].map((algorithm) => ({ algorithm, hashing: createHash(algorithm) }));
  const sizes = marks.flatMap(({ size }) => size ?? []).sort((a, b) => a - b);
  const areSized = sizes.length === marks.length;
  let found: (M & ContentDigest) | undefined;
  let offset = 0;
  for await (const chunk of chunks()) {
    const ends = areSized
      ? sizes.map((size) => size - offset).filter((end) => end > 0 && end <= chunk.length)
      : likelyEnds(chunk, offset);
    let start = 0;
    for (const end of ends) {
      for (const { algorithm, hashing } of hashings) {
        const mark = byHash.get(spellDigest(algorithm, hashing.update(chunk.subarray(start, end)).copy().digest()));
        if (mark !== undefined) found = { ...mark, size: offset + end };
      }
      start = end;
    }
    offset += chunk.length;
    if (areSized && offset >= (sizes.at(-1) as number)) break;
    for (const { hashing } of hashings) hashing.update(chunk.subarray(start));
  }
  return found;
}

function* likelyEnds(chunk: Buffer, offset: number): Generator<number> {
  for (let end = 1; end <= chunk.length; end++) {
    const isAtLineEnd = chunk[end - 1] === LF || chunk[end] === LF || chunk[end] === CR;
    if (isAtLineEnd || offset + end <= EVERY_BYTE || end === chunk.length) yield end;
  }
}

export function firstBytes(chunks: Chunks, size: number): Chunks {
  return async function* () {
    let left = size;
    for await (const chunk of chunks()) {
      yield chunk.subarray(0, left);
      left -= chunk.length;
      if (left <= 0) return;
    }
  };
}
