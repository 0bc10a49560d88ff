import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { errorResponse } from '../../shared/api/error-body.ts';
import { Refused, reasonOf } from '../../shared/base/errors.ts';

/**
 * Nobody signs in here, so another site must not reach the server through the person's browser: neither by
 * pointing its own name at this machine, nor by sending a request across. A link to a page is harmless.
 */
function isForeign({ headers, url }: Request): boolean {
  const host = headers.get('host') ?? '';
  const origin = headers.get('origin');
  const isCrossSite = /^(cross|same)-site$/.test(headers.get('sec-fetch-site') ?? '');
  if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host)) return true;
  return (origin !== null && origin !== `http://${host}`) || (isCrossSite && new URL(url).pathname.startsWith('/api/'));
}

function refuseForeign(): Response {
  const hint = 'Open the address that "dogear dev" printed.';
  return errorResponse(
    new Refused('FOREIGN_REQUEST', 'This server answers only its own pages on this machine', { hint }),
  );
}

/** Serves on 127.0.0.1. Port 0 takes any free one. */
export async function listen(
  port: number,
  answer: (request: Request) => Response | Promise<Response>,
): Promise<{ url: string; close(): void }> {
  const guarded: typeof answer = (request) => (isForeign(request) ? refuseForeign() : answer(request));
  // The cloud SDKs in this process need the real Request and Response.
  const server = createServer(getRequestListener(guarded, { overrideGlobalObjects: false }));
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((cause) => {
    const reason = cause.code === 'EADDRINUSE' ? 'it is in use' : reasonOf(cause);
    throw new Refused('PORT_UNAVAILABLE', `Can't listen on port ${port}: ${reason}`, {
      cause,
      hint: 'Pick another with --port, or --port 0 for any free one.',
    });
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}
