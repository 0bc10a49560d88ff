import type { SettingsOf } from '../../connectors.ts';
import { isLoopback } from '../../loopback.ts';
import { isPort } from '../../port.ts';
import { timeoutOf } from '../../timeout.ts';
import { storeErrors } from '../store-errors.ts';
import type { ShareAddress } from './handshake.ts';

export function shareAddress(settings: SettingsOf<'smb'>, connection: string): ShareAddress {
  const { badSetting } = storeErrors(connection);
  const { host, share, user, password, encryption = isLoopback(host) ? 'preferred' : 'required' } = settings;
  const port = Number(settings.port ?? 445);
  if (![host, share].every((name) => /^[^/\\]{1,255}$/.test(name))) {
    throw badSetting(
      '"host" and "share" must each be one name, with no slash',
      'For \\\\files\\exports\\daily, write host: files, share: exports and path: daily.',
    );
  }
  if (!isPort(port)) {
    throw badSetting('"port" is not a port number', 'Leave it out to use 445.');
  }
  if (user === undefined || user === '' || password === undefined) {
    throw badSetting(
      '"user" or "password" is missing',
      'Set both, or "credentials". A guest cannot sign its messages.',
    );
  }
  if (encryption !== 'required' && encryption !== 'preferred' && encryption !== 'off') {
    throw badSetting('"encryption" has an unknown value', 'Write required, preferred or off.');
  }
  const [, domain = settings.domain ?? '', name = user] = /^([^\\]+)\\(.+)$/.exec(user) ?? [];
  const timeout = timeoutOf(connection, settings.timeout);
  return { host, port, share, user: name, domain, password, encryption, timeout };
}
