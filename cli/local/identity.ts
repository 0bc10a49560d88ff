import { userInfo } from 'node:os';
import { attempt } from 'es-toolkit';
import type { Identity } from '../../shared/admin/operations.ts';

/** On this machine the person is the operating system's user. */
export function localIdentity(): Identity {
  // A container may run as an id that has no account.
  const user = attempt(() => userInfo().username)[1] ?? `uid ${process.getuid?.()}`;
  return { user, names: [user], production: 'unless-listed' };
}
