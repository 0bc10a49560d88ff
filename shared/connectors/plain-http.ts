import { Failed } from '../base/errors.ts';
import { isLoopback } from './loopback.ts';

/** Refuses an `http://` address off loopback, unless the connection says `tls: off`. Only the host is quoted. */
export function refusePlainHttp(connection: string, address: string | undefined, tls: string | undefined): void {
  if (tls !== undefined && tls !== 'verify' && tls !== 'off') {
    throw new Failed('BAD_SETTING', `Connection ${connection}: "tls" has an unknown value`, {
      hint: 'Write verify or off.',
    });
  }
  const url = URL.parse(address ?? '');
  if (url?.protocol !== 'http:' || isLoopback(url.hostname) || tls === 'off') return;
  throw new Failed('NOT_ENCRYPTED', `Connection ${connection} would talk to ${url.hostname} in plain text`, {
    hint: 'Use an https:// address. On a network that you trust, set "tls: off" on the connection.',
  });
}
