import { codeOf, Failed, reasonOf, Transient } from '../../base/errors.ts';
import { FileChanged } from './file-store.ts';

/** The failures that every file store has, so that each has one code and one wording. */
export interface StoreErrors {
  badSetting(text: string, hint: string): Failed;
  signInRefused(reason: string, hint: string): Failed;
  denied(action: string, hint: string): Failed;
  rootMissing(root: string, hint: string): Failed;
  /** One file can't be read, and `onBadFile` decides what happens next. */
  badFile(path: string, reason: string, hint: string): Failed;
  /** The store couldn't be reached, broke off or is overloaded. */
  unavailable(action: string, cause: unknown): Transient;
  failed(action: string, cause: unknown, hint?: string): Failed;
  /** For an error from the network or from TLS. */
  ofNetwork(action: string, error: unknown): Failed | Transient | undefined;
}

const NETWORK_CODES =
  /^(ECONN\w+|EPIPE|E(SOCKET)?TIMEDOUT|E(HOST|NET)(UNREACH|DOWN)|ENOTFOUND|EAI_AGAIN|ERR_STREAM_PREMATURE_CLOSE)$/;
const CERTIFICATE_CODES = /CERT|^UNABLE_TO_VERIFY_LEAF_SIGNATURE$/;

export function storeErrors(connection: string): StoreErrors {
  const about = (text: string): string => `Connection ${connection}: ${text}`;
  const errors: StoreErrors = {
    badSetting: (text, hint) => new Failed('BAD_SETTING', about(text), { hint }),
    signInRefused: (reason, hint) => new Failed('SIGN_IN_FAILED', about(`signing in failed: ${reason}`), { hint }),
    denied: (action, hint) => new Failed('ACCESS_DENIED', about(`not allowed to ${action}`), { hint }),
    rootMissing: (root, hint) => new Failed('LOCATION_MISSING', about(`${root} doesn't exist`), { hint }),
    badFile: (file, reason, hint) => new Failed('BAD_FILE', about(`${file} ${reason}`), { file, hint }),
    unavailable: (action, cause) =>
      new Transient('CONNECTION_FAILED', about(`couldn't ${action}: ${reasonOf(cause)}`), {
        cause,
        hint: "If this goes on, check the connection's address and that the service can be reached from here.",
      }),
    failed: (action, cause, hint = "Check the connection's settings.") =>
      new Failed('STORE_FAILED', about(`couldn't ${action}: ${reasonOf(cause)}`), { cause, hint }),
    ofNetwork(action, error) {
      if (NETWORK_CODES.test(codeOf(error))) return errors.unavailable(action, error);
      if (!CERTIFICATE_CODES.test(codeOf(error))) return undefined;
      return errors.failed(action, error, "Check the address, or trust the server's authority in NODE_EXTRA_CA_CERTS.");
    },
  };
  return errors;
}

export function fileChanged(path: string): FileChanged {
  return new FileChanged(`${path} changed or vanished while it was being read`);
}

/** Whether an HTTP status is one that asking again may mend. */
export function isPassingStatus(status: number | undefined): boolean {
  return status === 408 || status === 429 || (status !== undefined && status >= 500 && status !== 501);
}

/** The address isn't quoted, as it may hold a secret. */
export function checkEndpoint(endpoint: string | undefined, errors: StoreErrors): void {
  if (endpoint === undefined || (/^https?:\/\/[^@?]+$/.test(endpoint) && URL.canParse(endpoint))) return;
  throw errors.badSetting('"endpoint" is not a plain web address', 'Write it as https://host or https://host:port.');
}
