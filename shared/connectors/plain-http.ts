import { Failed } from '../base/errors.ts';
import { isLoopback } from './loopback.ts';

/** Whether a connection's `tls` setting lets it cross a network unencrypted. */
export function allowsPlainHttp(connection: string, tls = 'verify'): boolean {
  if (tls === 'verify' || tls === 'off') return tls === 'off';
  throw new Failed('BAD_SETTING', `Connection ${connection}: "tls" has an unknown value`, {
    hint: 'Write verify or off.',
  });
}

/** Refuses an `http://` address off loopback, unless the connection says `tls: off`. Only the host is quoted. */
export function refusePlainHttp(connection: string, address: string | undefined, tls?: string): void {
  const url = URL.parse(address ?? '');
  if (allowsPlainHttp(connection, tls) || url?.protocol !== 'http:' || isLoopback(url.hostname)) return;
  throw new Failed('NOT_ENCRYPTED', `Connection ${connection} would talk to ${url.hostname} in plain text`, {
    hint: 'Use an https:// address. On a network that you trust, set "tls: off" on the connection.',
  });
}
