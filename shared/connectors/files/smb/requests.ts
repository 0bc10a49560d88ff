import { randomBytes } from 'node:crypto';
import { aligned, join, u8, u16, u32, u64, utf16, zeros } from './bytes.ts';
import { DIALECT, HEADER, type SmbRequest } from './header.ts';
import { ciphers } from './protection.ts';

export const CAPABILITY = { largeMessages: 0x4, encryption: 0x40 };
export const CONTEXT = { handshakeHash: 1, ciphers: 2 };
export const SHA_512 = 1;

export const ACCESS = { read: 0x1, write: 0x2, attributes: 0x80, delete: 0x10000 };
export const SHARE = { nothing: 0, read: 1, delete: 4, all: 7 };
export const DISPOSITION = { open: 1, create: 2, openOrCreate: 3 };
export const KIND = { folder: 0x1, file: 0x40 };

/** What to open, what this client will do with it, and what others may do meanwhile. */
export interface Opening {
  kind: number;
  access: number;
  share: number;
  disposition: number;
}

const SIGNING_REQUIRED = 3;
const IMPERSONATE = 2;

function request(command: number, size: number, ...fields: Buffer[]): SmbRequest {
  return { command, body: join(u16(size), ...fields) };
}

function padded(bytes: Buffer): Buffer {
  return Buffer.concat([bytes], aligned(bytes.length));
}

export function negotiate(): SmbRequest {
  const context = (type: number, data: Buffer): Buffer => join(u16(type), u16(data.length), zeros(4), data);
  const dialects = Object.values(DIALECT).map(u16);
  const capabilities = u32(CAPABILITY.largeMessages | CAPABILITY.encryption);
  const listEnd = HEADER + 36 + 2 * dialects.length;
  return request(
    0,
    36,
    join(u16(dialects.length), u16(SIGNING_REQUIRED), zeros(2), capabilities, randomBytes(16)),
    join(u32(aligned(listEnd)), u16(2), zeros(2), ...dialects, zeros(aligned(listEnd) - listEnd)),
    padded(context(CONTEXT.handshakeHash, join(u16(1), u16(32), u16(SHA_512), randomBytes(32)))),
    context(CONTEXT.ciphers, join(u16(ciphers.size), ...[...ciphers.keys()].map(u16))),
  );
}

export function sessionSetup(token: Buffer): SmbRequest {
  return request(1, 25, u8(0), u8(SIGNING_REQUIRED), zeros(8), u16(HEADER + 24), u16(token.length), zeros(8), token);
}

export function treeConnect(host: string, share: string): SmbRequest {
  const path = utf16(`\\\\${host}\\${share}`);
  return request(3, 9, zeros(2), u16(HEADER + 8), u16(path.length), path);
}

function wireName(path: string): Buffer {
  return utf16(path.replaceAll('/', '\\'));
}

export function create(path: string, { kind, access, share, disposition }: Opening): SmbRequest {
  const name = wireName(path);
  const how = join(u32(access | ACCESS.attributes), zeros(4), u32(share), u32(disposition), u32(kind));
  // The share's own folder has an empty name, but the message must still end with a byte.
  const where = join(u16(HEADER + 56), u16(name.length), zeros(8), name.length > 0 ? name : zeros(2));
  return request(5, 57, zeros(2), u32(IMPERSONATE), zeros(16), how, where);
}

export function close(handle: Buffer): SmbRequest {
  return request(6, 24, zeros(6), handle);
}

export function flush(handle: Buffer): SmbRequest {
  return request(7, 24, zeros(6), handle);
}

export function read(handle: Buffer, offset: number, length: number): SmbRequest {
  return { ...request(8, 49, u8(HEADER + 16), u8(0), u32(length), u64(offset), handle, zeros(17)), payload: length };
}

export function write(handle: Buffer, offset: number, data: Buffer): SmbRequest {
  const fields = [u16(HEADER + 48), u32(data.length), u64(offset), handle, zeros(16), data];
  return { ...request(9, 49, ...fields), payload: data.length };
}

/** Asks for the next page of FileDirectoryInformation. */
export function queryDirectory(handle: Buffer, room: number): SmbRequest {
  return {
    ...request(14, 33, u8(1), zeros(5), handle, u16(HEADER + 32), u16(2), u32(room), utf16('*')),
    payload: room,
  };
}

export const INFO = { fileId: 6, realPath: 48 };

export function queryInfo(handle: Buffer, infoClass: number): SmbRequest {
  return request(16, 41, u8(1), u8(infoClass), u32(16_384), zeros(16), handle, zeros(1));
}

function setInfo(handle: Buffer, infoClass: number, info: Buffer): SmbRequest {
  return request(17, 33, u8(1), u8(infoClass), u32(info.length), u16(HEADER + 32), zeros(6), handle, info);
}

export function rename(handle: Buffer, path: string, replace: boolean): SmbRequest {
  const name = wireName(path);
  return setInfo(handle, 10, padded(join(u8(replace ? 1 : 0), zeros(15), u32(name.length), name)));
}

export function deleteOnClose(handle: Buffer): SmbRequest {
  return setInfo(handle, 13, u8(1));
}
