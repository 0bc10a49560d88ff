import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import type { Storage } from '@google-cloud/storage';
import { type Clock, retrying } from '../../../base/surroundings.ts';
import { receive } from '../receive.ts';
import { isPassingStatus } from '../store-errors.ts';

const ANSWER_MILLISECONDS = 60_000;
const RETRY_PAUSES = [200, 1000];

/** A GET of the JSON API. A refusal is thrown with its `status`. */
export type GcsDownload = (path: string, query: Record<string, string>) => Promise<IncomingMessage>;

/**
 * For long answers, with the SDK's address and credentials. The SDK's own transport doesn't notice when a body is cut
 * off, and keeps the socket of a download that was given up.
 */
export function gcsDownload(storage: Storage, isAnonymous: boolean, clock: Clock): GcsDownload {
  return async (path, query) => {
    const url = `${storage.baseUrl}/${path}?${new URLSearchParams(query)}`;
    const headers = isAnonymous ? {} : await storage.authClient.getRequestHeaders(url);
    // Accepting gzip keeps an object that is stored that way from being unpacked on the way.
    const sent = query.alt === 'media' ? { ...headers, 'accept-encoding': 'gzip' } : headers;
    return retrying(clock, RETRY_PAUSES, mayPass, () => get(url, sent));
  };
}

function mayPass(error: unknown): boolean {
  const { status } = error as { status?: number };
  return status === undefined || isPassingStatus(status);
}

async function get(url: string, headers: Record<string, string>): Promise<IncomingMessage> {
  let timer: NodeJS.Timeout | undefined;
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const request = (url.startsWith('https:') ? https : http).get(url, { headers }, resolve).on('error', reject);
    const giveUp = (): unknown => request.destroy(Object.assign(new Error('no answer came'), { code: 'ETIMEDOUT' }));
    timer = setTimeout(giveUp, ANSWER_MILLISECONDS);
  }).finally(() => clearTimeout(timer));
  const status = response.statusCode;
  if (status === 200) return response;
  const reason = (await text(receive(response, undefined))).replace(/\s+/g, ' ').slice(0, 300);
  throw Object.assign(new Error(`Google answered ${status} ${reason}`), { status });
}
