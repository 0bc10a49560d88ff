import { isLoopback } from '../loopback.ts';
import type { WebRequest } from './exchange.ts';

const PLAIN_HEADERS = /^(accept|content-|user-agent)|version/;
const SECRET_PARAMETERS = /(key|token|secret|password|auth|signature|^sig|^pwd?)$/i;

/** Any header that isn't known to be harmless may hold a key. `name` is in lower case. */
export function isSecretHeader(name: string): boolean {
  return !PLAIN_HEADERS.test(name);
}

/** Whether a request would carry a secret across a network unencrypted. Only requests with a secret have a body. */
export function exposesSecret({ url, headers, body }: WebRequest): boolean {
  if (url.protocol === 'https:' || isLoopback(url.hostname)) return false;
  return (
    body !== undefined ||
    Object.keys(headers).some(isSecretHeader) ||
    [...url.searchParams.keys()].some((name) => SECRET_PARAMETERS.test(name))
  );
}
