import { createHash, hash } from 'node:crypto';
import { open } from 'node:fs/promises';

export interface ContentHasher {
  update(bytes: Uint8Array): void;
  finish(): string;
}

/** The version of a file in a store that keeps no checksum. Ledgers hold it, so it must never change. */
export function contentHasher(): ContentHasher {
  const hashing = createHash('sha256');
  return { update: (bytes) => void hashing.update(bytes), finish: () => versionOf(hashing.digest()) };
}

/** The same for bytes in memory, and quicker. A digest that is asked for as bytes takes memory of its own. */
export function hashOfBytes(bytes: Uint8Array): string {
  return versionOf(Buffer.from(hash('sha256', bytes, 'hex'), 'hex'));
}

/** An MD5 is spelled as the stores that keep one have it in their tags. */
export function spellDigest(algorithm: string, digest: Buffer): string {
  return algorithm === 'md5' ? `md5:${digest.toString('base64')}` : versionOf(digest);
}

function versionOf(digest: Buffer): string {
  return `sha256:${digest.toString('base64url', 0, 16)}`;
}

export async function contentHash(bytes: AsyncIterable<Uint8Array>): Promise<string> {
  const hasher = contentHasher();
  for await (const piece of bytes) hasher.update(piece);
  return hasher.finish();
}

/** For a file on this machine. It fills one buffer again and again, where a stream would make a new one each time. */
export async function hashOfFile(location: string): Promise<{ hash: string; size: number }> {
  const [file, hasher, piece] = [await open(location), contentHasher(), Buffer.allocUnsafe(1 << 20)];
  try {
    for (let size = 0; ; ) {
      const { bytesRead } = await file.read(piece);
      if (bytesRead === 0) return { hash: hasher.finish(), size };
      hasher.update(piece.subarray(0, bytesRead));
      size += bytesRead;
    }
  } finally {
    await file.close();
  }
}
