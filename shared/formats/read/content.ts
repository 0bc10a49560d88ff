import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { link, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { MEGABYTE } from './limits.ts';

/** Each call starts again from the first byte. */
export type Chunks = () => AsyncIterable<Buffer>;

export type StoredContent = { bytes: Buffer } | { localPath: string };

/** A file, or something unpacked from one. */
export interface Content {
  /** How messages and `_file` name it: the path, then any member of a zip. */
  label: string;
  /** The name whose extension tells the format. */
  name: string;
  chunks: Chunks;
  /** Set when it can be read at any offset as it is. */
  stored?: StoredContent;
  /** A quicker way to a copy. If it fails, the chunks are written after all, and say what is wrong. */
  copyTo?(path: string): Promise<void>;
}

export function chunksOf(stored: StoredContent): Chunks {
  if ('localPath' in stored) return () => createReadStream(stored.localPath, { highWaterMark: MEGABYTE });
  return async function* () {
    for (let at = 0; at < stored.bytes.length; at += MEGABYTE) yield stored.bytes.subarray(at, at + MEGABYTE);
  };
}

/** For formats that are read at any offset. The caller deletes the file. */
export function saveAs(path: string, { chunks, stored, copyTo }: Content): Promise<void> {
  const quickly = stored !== undefined && 'localPath' in stored ? link(stored.localPath, path) : copyTo?.(path);
  const copy = (): Promise<void> => writeFile(path, chunks());
  return quickly?.catch(() => rm(path, { force: true }).then(copy)) ?? copy();
}

export function asOneChunk(bytes: Buffer): Chunks {
  return async function* () {
    yield bytes;
  };
}

/** At least `size` bytes from the start, unless there are fewer. */
export async function headOf(chunks: Chunks, size: number): Promise<Buffer> {
  const taken: Buffer[] = [];
  let length = 0;
  for await (const chunk of chunks()) {
    taken.push(chunk);
    length += chunk.length;
    if (length >= size) break;
  }
  return taken.length === 1 ? (taken[0] as Buffer) : Buffer.concat(taken);
}

export function scratchPath(scratch: string, extension: string): string {
  return join(scratch, `read-${randomUUID()}.${extension}`);
}
