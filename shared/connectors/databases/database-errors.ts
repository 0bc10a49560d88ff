import { DogearError, Failed, reasonOf, Transient } from '../../base/errors.ts';

const TROUBLES = {
  unreachable: [
    Transient,
    'DATABASE_UNREACHABLE',
    "can't reach its server",
    'Check the host and port, that the server is running, and that no firewall or security group is in the way.',
  ],
  lost: [Transient, 'CONNECTION_LOST', 'was lost', 'Nothing is lost. Run again once the server is back.'],
  busy: [
    Transient,
    'DATABASE_BUSY',
    'was turned away for now',
    'Nothing is lost. Run again when the server is less busy.',
  ],
  signIn: [
    Failed,
    'SIGN_IN_FAILED',
    "can't sign in",
    'Check its user and password, and that the user may connect from here.',
  ],
  database: [Failed, 'DATABASE_MISSING', "can't open its database", 'Check "database", and that the user may use it.'],
  grant: [
    Failed,
    'GRANT_MISSING',
    'lacks a grant',
    "Grant the connection's user SELECT on what it reads, and the right to change what it writes.",
  ],
  tls: [
    Failed,
    'TLS_FAILED',
    "can't set up TLS",
    'Give the authority of the server\'s certificate as "ca". On a network that you trust, set "tls" to no-verify or off; a mode in the URL waives neither.',
  ],
  sql: [Failed, 'SQL_FAILED', 'had a statement refused', 'Check the query, the table and the column names.'],
} as const;

export type Trouble = keyof typeof TROUBLES;

/** One wording of each trouble, for every system. */
export function databaseError(
  trouble: Trouble,
  connection: string,
  cause: unknown,
  { reason = reasonOf(cause), hint }: { reason?: string; hint?: string } = {},
): DogearError {
  if (cause instanceof DogearError) return cause;
  const [Kind, code, text, usualHint] = TROUBLES[trouble];
  return new Kind(code, `Connection ${connection} ${text}: ${reason}`, { cause, hint: hint ?? usualHint });
}

/** What went wrong below the database's own protocol, if anything did. */
export function networkTrouble(error: unknown): Trouble | undefined {
  const text = `${(error as { code?: unknown } | undefined)?.code} ${reasonOf(error)}`;
  if (/ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|ENOENT|connect ETIMEDOUT/.test(text)) return 'unreachable';
  if (/ECONNRESET|EPIPE|ETIMEDOUT|socket hang up|socket disconnected/.test(text)) return 'lost';
  return /CERT|certificate|SSL|TLS/.test(text) ? 'tls' : undefined;
}

export const CONNECT_TIMEOUT = 15_000;
