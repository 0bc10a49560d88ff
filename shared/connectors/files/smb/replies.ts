import { aligned, Malformed, slice, u8At, u16At, u32At, u64At } from './bytes.ts';
import { CREDIT, DIALECT, HEADER } from './header.ts';
import { CAPABILITY, CONTEXT, SHA_512 } from './requests.ts';

// Each parser takes a whole message, and either returns or throws `Malformed`.

export interface Terms {
  dialect: number;
  /** Whether a message may cost more than one credit. */
  largeMessages: boolean;
  /** The most bytes in one read, write or page of a listing. */
  largestPayload: number;
  /** Left out if the server can't encrypt. */
  cipher?: number;
}

export interface FileAttributes {
  size: number;
  /** In steps of 100 ns from 1601. */
  writtenAt: bigint;
  isFolder: boolean;
  /** Both hidden and marked as the system's own, like a recycle bin. */
  isSystem: boolean;
}

export interface Opened extends FileAttributes {
  handle: Buffer;
}

export interface Listed extends FileAttributes {
  name: string;
}

const AES_128_CCM = 1;
const DIRECTORY_ENTRY = 64;

function bodyOf(message: Buffer, size: number): Buffer {
  if (u16At(message, HEADER) !== size) throw new Malformed('a reply has the wrong shape for its request');
  return message.subarray(HEADER);
}

export function parseNegotiate(message: Buffer): Terms {
  const body = bodyOf(message, 65);
  const dialect = u16At(body, 4);
  if (!Object.values(DIALECT).includes(dialect)) throw new Malformed('the server chose a version that was not offered');
  const capabilities = u32At(body, 24);
  const largeMessages = (capabilities & CAPABILITY.largeMessages) !== 0;
  const largestPayload = Math.min(u32At(body, 28), u32At(body, 32), u32At(body, 36), (largeMessages ? 16 : 1) * CREDIT);
  if (largestPayload < 4096) throw new Malformed('the server allows only tiny messages');
  const terms = { dialect, largeMessages, largestPayload };
  if (dialect === DIALECT['3.1.1']) return { ...terms, cipher: chosenCipher(message, u32At(body, 60), u16At(body, 6)) };
  const encrypts = dialect !== DIALECT['2.1'] && (capabilities & CAPABILITY.encryption) !== 0;
  return { ...terms, cipher: encrypts ? AES_128_CCM : undefined };
}

function chosenCipher(message: Buffer, start: number, count: number): number | undefined {
  const contexts = new Map<number, Buffer>();
  for (let at = start, index = 0; index < count; index++) {
    const data = slice(message, at + 8, u16At(message, at + 2));
    contexts.set(u16At(message, at), data);
    at = aligned(at + 8 + data.length);
  }
  const hash = contexts.get(CONTEXT.handshakeHash);
  if (hash === undefined || u16At(hash, 4) !== SHA_512) throw new Malformed('the server does not hash the handshake');
  const choice = contexts.get(CONTEXT.ciphers);
  return choice === undefined || u16At(choice, 2) === 0 ? undefined : u16At(choice, 2);
}

export function parseSessionSetup(message: Buffer): { isGuest: boolean; mustEncrypt: boolean; token: Buffer } {
  const body = bodyOf(message, 9);
  const flags = u16At(body, 2);
  return {
    isGuest: (flags & 3) !== 0,
    mustEncrypt: (flags & 4) !== 0,
    token: slice(message, u16At(body, 4), u16At(body, 6)),
  };
}

export function parseTreeConnect(message: Buffer): { holdsFiles: boolean } {
  return { holdsFiles: u8At(bodyOf(message, 16), 2) === 1 };
}

function attributes(size: bigint, writtenAt: bigint, bits: number): FileAttributes {
  if (size > Number.MAX_SAFE_INTEGER) throw new Malformed('a file has an impossible size');
  return { size: Number(size), writtenAt, isFolder: (bits & 0x10) !== 0, isSystem: (bits & 0x6) === 0x6 };
}

export function parseCreate(message: Buffer): Opened {
  const body = bodyOf(message, 89);
  return { ...attributes(u64At(body, 48), u64At(body, 24), u32At(body, 56)), handle: slice(body, 64, 16) };
}

/** At least one byte, and at most `asked`. */
export function parseRead(message: Buffer, asked: number): Buffer {
  const body = bodyOf(message, 17);
  const offset = u8At(body, 2);
  if (offset < HEADER + 16) throw new Malformed("a file's bytes overlap the reply's header");
  return slice(message, offset, withinAsked(u32At(body, 4), asked));
}

/** How many bytes were written: at least one, and at most `asked`. */
export function parseWrite(message: Buffer, asked: number): number {
  return withinAsked(u32At(bodyOf(message, 17), 4), asked);
}

function withinAsked(count: number, asked: number): number {
  if (count === 0 || count > asked) throw new Malformed(`the server moved ${count} bytes when asked for ${asked}`);
  return count;
}

export function parseInfo(message: Buffer): Buffer {
  const body = bodyOf(message, 9);
  return slice(message, u16At(body, 2), u32At(body, 4));
}

export function parseDirectory(message: Buffer): Listed[] {
  const body = bodyOf(message, 9);
  const page = slice(message, u16At(body, 2), u32At(body, 4));
  const entries: Listed[] = [];
  for (let at = 0, step = -1; step !== 0; at += step) {
    const name = slice(page, at + DIRECTORY_ENTRY, u32At(page, at + 60));
    step = u32At(page, at);
    if (step !== 0 && step < DIRECTORY_ENTRY + name.length) throw new Malformed('entries in a listing overlap');
    const found = attributes(u64At(page, at + 40), u64At(page, at + 24), u32At(page, at + 56));
    entries.push({ ...found, name: fileName(name) });
  }
  return entries.filter(({ name }) => name !== '.' && name !== '..');
}

function fileName(bytes: Buffer): string {
  const name = bytes.toString('utf16le');
  if (bytes.length % 2 === 0 && /^[^/\\\0]+$/.test(name)) return name;
  throw new Malformed('a listing holds a name that no file can have');
}
