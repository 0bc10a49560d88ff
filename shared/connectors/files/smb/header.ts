import { join, Malformed, u16, u16At, u32, u32At, u64, u64At, zeros } from './bytes.ts';
import { statusName } from './status.ts';

// Layouts and numbers in this folder follow MS-SMB2 and MS-FSCC.

export const HEADER = 64;
export const DIALECT = { '2.1': 0x210, '3.0': 0x300, '3.0.2': 0x302, '3.1.1': 0x311 };
export const FLAG = { reply: 1, async: 2, signed: 8 };

/** How many bytes of payload one credit pays for. */
export const CREDIT = 65_536;

const MAGIC = 0x424d53fe;

export interface SmbRequest {
  command: number;
  body: Buffer;
  /** The size of the data that is sent or asked for, if that may be more than one credit's worth. */
  payload?: number;
}

export interface Envelope {
  messageId: bigint;
  charge: number;
  creditsWanted: number;
  sessionId: bigint;
  treeId: number;
}

export interface Reply {
  command: number;
  status: string;
  flags: number;
  credits: number;
  messageId: bigint;
  sessionId: bigint;
  treeId: number;
  /** With its header, from which the offsets inside it count. */
  message: Buffer;
}

export function encodeMessage({ command, body }: SmbRequest, envelope: Envelope): Buffer {
  const { messageId, charge, creditsWanted, sessionId, treeId } = envelope;
  const start = [u32(MAGIC), u16(HEADER), u16(charge), zeros(4), u16(command), u16(creditsWanted), zeros(8)];
  return join(...start, u64(messageId), zeros(4), u32(treeId), u64(sessionId), zeros(16), body);
}

export function parseReply(message: Buffer): Reply {
  if (u32At(message, 0) !== MAGIC || u16At(message, 4) !== HEADER || message.length < HEADER) {
    throw new Malformed('a reply is not SMB 2 or 3');
  }
  const flags = u32At(message, 16);
  if ((flags & FLAG.reply) === 0 || u32At(message, 20) !== 0) throw new Malformed('a message is not a single reply');
  return {
    command: u16At(message, 12),
    status: statusName(u32At(message, 8)),
    flags,
    credits: u16At(message, 14),
    messageId: u64At(message, 24),
    treeId: u32At(message, 36),
    sessionId: u64At(message, 40),
    message,
  };
}
