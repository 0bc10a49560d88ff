import type { StoreErrors } from '../store-errors.ts';
import { Malformed } from './bytes.ts';
import { Disconnected } from './channel.ts';
import { Declined, type ShareAddress } from './handshake.ts';
import { hasStatus, StatusError, type StatusName } from './status.ts';

const CHECK_ACCOUNT = 'Check "user", "domain" and "password".';
const RENEW_PASSWORD = 'The password has run out. Set a new one on the server and in the connection.';
const FREE_SPACE = 'The share is full. Free some space and run again.';
const FILE_IN_THE_WAY = 'A file stands where a folder is needed. Move the file, or correct the path.';

const SIGN_IN_HINTS: Record<string, string> = {
  LOGON_FAILURE: CHECK_ACCOUNT,
  PASSWORD_EXPIRED: RENEW_PASSWORD,
  PASSWORD_MUST_CHANGE: RENEW_PASSWORD,
  ACCOUNT_DISABLED: "Ask the server's administrator to enable the account.",
  ACCOUNT_LOCKED_OUT: "Ask the server's administrator to unlock the account, and check the password.",
  ACCOUNT_RESTRICTION: 'Use an account that may sign in with NTLMv2, from this machine and at this hour.',
  NTLM_BLOCKED: 'Allow NTLMv2 for this account. Dogear does not use Kerberos.',
  NOT_SUPPORTED: 'The server must allow SMB 2.1 or later, and NTLMv2.',
} satisfies Partial<Record<StatusName, string>>;

const HINTS: Record<string, string> = {
  PATH_NOT_COVERED: 'This is a DFS link. Set "host" and "share" to the server and share that it points to.',
  STOPPED_ON_SYMLINK: 'This is a symbolic link. Read from the folder that it points to.',
  DISK_FULL: FREE_SPACE,
  QUOTA_EXCEEDED: FREE_SPACE,
  NOT_A_DIRECTORY: FILE_IN_THE_WAY,
  OBJECT_PATH_NOT_FOUND: FILE_IN_THE_WAY,
  FILE_IS_A_DIRECTORY: 'A folder stands where a file is needed. Move the folder, or correct the path.',
  CANNOT_DELETE: 'The file is marked read-only. Clear that mark.',
  OBJECT_NAME_INVALID: 'Use a shorter name, and one that Windows allows.',
} satisfies Partial<Record<StatusName, string>>;

const PASSING: StatusName[] = [
  'SHARING_VIOLATION',
  'FILE_LOCK_CONFLICT',
  'DELETE_PENDING',
  'INSUFFICIENT_RESOURCES',
  'INSUFF_SERVER_RESOURCES',
  'REQUEST_NOT_ACCEPTED',
  'NO_LOGON_SERVERS',
  'IO_TIMEOUT',
];

/** The client's errors as a person should read them. Any other is returned as it is. */
export function explain(errors: StoreErrors, action: string, error: unknown): unknown {
  if (error instanceof Disconnected || error instanceof Malformed || hasStatus(error, ...PASSING)) {
    return errors.unavailable(action, error);
  }
  if (hasStatus(error, 'ACCESS_DENIED')) {
    return errors.denied(action, "Grant the user access in both the share's permissions and the folder's.");
  }
  return error instanceof StatusError ? errors.failed(action, error, HINTS[error.status]) : error;
}

export function explainConnecting(errors: StoreErrors, address: ShareAddress, error: unknown): unknown {
  const share = `the share ${address.share} on ${address.host}:${address.port}`;
  if (error instanceof Declined) {
    return error.terms === 'guest'
      ? errors.signInRefused(error.message, CHECK_ACCOUNT)
      : errors.failed(
          `open ${share}`,
          error,
          'Turn on SMB 3 encryption on the server. On a network that you trust, set encryption: preferred.',
        );
  }
  if (hasStatus(error, 'BAD_NETWORK_NAME')) return errors.rootMissing(share, 'Correct "share".');
  if (hasStatus(error, 'ACCESS_DENIED') && address.encryption === 'off') {
    return errors.denied(`open ${share}`, 'If the server requires encryption, remove encryption: off.');
  }
  const hint = error instanceof StatusError ? SIGN_IN_HINTS[error.status] : undefined;
  return hint ? errors.signInRefused((error as Error).message, hint) : explain(errors, `open ${share}`, error);
}
