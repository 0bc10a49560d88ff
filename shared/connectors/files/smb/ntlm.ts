import { createHash, createHmac, randomBytes } from 'node:crypto';
import { md4 } from 'js-md4';
import { join, Malformed, slice, toFileTime, u16, u16At, u32, u32At, u64, utf16, zeros } from './bytes.ts';

// NTLMv2, as MS-NLMP describes it. Nothing older is ever offered or accepted.

export interface Account {
  user: string;
  domain: string;
  password: string;
}

export interface Challenge {
  message: Buffer;
  flags: number;
  nonce: Buffer;
  /** The server's facts about itself, which the answer repeats. */
  facts: Map<number, Buffer>;
}

export interface NtlmAnswer {
  message: Buffer;
  sessionKey: Buffer;
  /** The signature that `side` puts on its first message. */
  signature(side: 'client' | 'server', message: Buffer): Buffer;
}

const MAGIC = Buffer.from('NTLMSSP\0');
const VERSION = Buffer.from([10, 0, 0, 0, 0, 0, 0, 15]);
const KEY_EXCHANGE = 0x40000000;
/** Unicode, extended session security and 128-bit keys. */
const NEEDED = 0x1 | 0x80000 | 0x20000000;
/** Also: name the target, sign, NTLM, always sign, send facts, send a version. */
const OFFERED = NEEDED | KEY_EXCHANGE | 0x4 | 0x10 | 0x200 | 0x8000 | 0x800000 | 0x2000000;
const FACT = { end: 0, flags: 6, time: 7, service: 9 };
const HAS_MIC = 2;
const MIC_AT = 72;
const LARGEST_FACTS = 8192;

export const NEGOTIATE = join(MAGIC, u32(1), u32(OFFERED), zeros(16), VERSION);

export function parseChallenge(message: Buffer): Challenge {
  if (!slice(message, 0, 8).equals(MAGIC) || u32At(message, 8) !== 2) throw new Malformed('there is no NTLM challenge');
  const flags = u32At(message, 20) & OFFERED;
  if ((flags & NEEDED) !== NEEDED) throw new Malformed('the server offers only a weak form of NTLM');
  const list = slice(message, u32At(message, 44), u16At(message, 40));
  if (list.length > LARGEST_FACTS) throw new Malformed('the NTLM challenge is too long');
  const facts = new Map<number, Buffer>();
  for (let at = 0; u16At(list, at) !== FACT.end; at += 4 + u16At(list, at + 2)) {
    facts.set(u16At(list, at), slice(list, at + 4, u16At(list, at + 2)));
  }
  return { message, flags, nonce: slice(message, 24, 8), facts };
}

export function answerChallenge(challenge: Challenge, account: Account, host: string, now: string): NtlmAnswer {
  const passwordHash = Buffer.from(md4.arrayBuffer(utf16(account.password)));
  const userKey = hmac(passwordHash, utf16(upperCase(account.user) + account.domain));
  const blob = clientBlob(challenge, host, now);
  const proof = hmac(userKey, challenge.nonce, blob);
  const baseKey = hmac(userKey, proof);
  const exchange = (challenge.flags & KEY_EXCHANGE) !== 0;
  const sessionKey = exchange ? randomBytes(16) : baseKey;
  const sealedKey = exchange ? rc4(baseKey, sessionKey) : zeros(0);
  const parts = [zeros(24), join(proof, blob), utf16(account.domain), utf16(account.user), zeros(0), sealedKey];
  const message = authenticateMessage(parts, challenge.flags);
  hmac(sessionKey, NEGOTIATE, challenge.message, message).copy(message, MIC_AT);

  const signature = (side: 'client' | 'server', signed: Buffer): Buffer => {
    const direction = side === 'client' ? 'client-to-server' : 'server-to-client';
    const key = (use: string): Buffer =>
      createHash('md5').update(sessionKey).update(`session key to ${direction} ${use} key magic constant\0`).digest();
    const checksum = hmac(key('signing'), u32(0), signed).subarray(0, 8);
    return join(u32(1), exchange ? rc4(key('sealing'), checksum) : checksum, u32(0));
  };
  return { message, sessionKey, signature };
}

function clientBlob({ facts }: Challenge, host: string, now: string): Buffer {
  const serverFlags = facts.get(FACT.flags);
  const repeated = new Map(facts)
    .set(FACT.flags, u32(((serverFlags ? u32At(serverFlags, 0) : 0) | HAS_MIC) >>> 0))
    .set(FACT.service, utf16(`cifs/${host}`));
  const list = [...repeated].map(([id, value]) => join(u16(id), u16(value.length), value));
  const time = slice(facts.get(FACT.time) ?? u64(toFileTime(now)), 0, 8);
  return join(u16(0x0101), zeros(6), time, randomBytes(8), zeros(4), ...list, zeros(8));
}

function authenticateMessage(parts: Buffer[], flags: number): Buffer {
  let offset = MIC_AT + 16;
  const pointers = parts.map(({ length }) => {
    offset += length;
    return join(u16(length), u16(length), u32(offset - length));
  });
  return join(MAGIC, u32(3), ...pointers, u32(flags), VERSION, zeros(16), ...parts);
}

/** Windows maps one letter to one letter, so ß stays as it is. */
function upperCase(text: string): string {
  return text.replace(/./gs, (letter) => (letter.toUpperCase().length === 1 ? letter.toUpperCase() : letter));
}

function hmac(key: Buffer, ...pieces: Buffer[]): Buffer {
  return createHmac('md5', key)
    .update(join(...pieces))
    .digest();
}

/** OpenSSL 3 leaves RC4 out. NTLM needs it for one key and two checksums; it never touches a file. */
export function rc4(key: Buffer, data: Buffer): Buffer {
  const box = Buffer.from(Array.from({ length: 256 }, (_, index) => index));
  let j = 0;
  const stir = (i: number, added: number): number => {
    const first = box.readUInt8(i);
    j = (j + first + added) % 256;
    const second = box.readUInt8(j);
    box[i] = second;
    box[j] = first;
    return box.readUInt8((first + second) % 256);
  };
  for (let i = 0; i < 256; i++) stir(i, key.readUInt8(i % key.length));
  j = 0;
  return Buffer.from(data.map((byte, index) => byte ^ stir((index + 1) % 256, 0)));
}
