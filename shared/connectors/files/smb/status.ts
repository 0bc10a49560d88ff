/** The NT status codes that the client acts on or explains. */
export const statuses = {
  SUCCESS: 0,
  PENDING: 0x103,
  NO_MORE_FILES: 0x80000006,
  STOPPED_ON_SYMLINK: 0x8000002d,
  NO_SUCH_FILE: 0xc000000f,
  END_OF_FILE: 0xc0000011,
  MORE_PROCESSING_REQUIRED: 0xc0000016,
  ACCESS_DENIED: 0xc0000022,
  OBJECT_NAME_INVALID: 0xc0000033,
  OBJECT_NAME_NOT_FOUND: 0xc0000034,
  OBJECT_NAME_COLLISION: 0xc0000035,
  OBJECT_PATH_NOT_FOUND: 0xc000003a,
  SHARING_VIOLATION: 0xc0000043,
  QUOTA_EXCEEDED: 0xc0000044,
  FILE_LOCK_CONFLICT: 0xc0000054,
  DELETE_PENDING: 0xc0000056,
  NO_LOGON_SERVERS: 0xc000005e,
  LOGON_FAILURE: 0xc000006d,
  ACCOUNT_RESTRICTION: 0xc000006e,
  PASSWORD_EXPIRED: 0xc0000071,
  ACCOUNT_DISABLED: 0xc0000072,
  DISK_FULL: 0xc000007f,
  INSUFFICIENT_RESOURCES: 0xc000009a,
  IO_TIMEOUT: 0xc00000b5,
  FILE_IS_A_DIRECTORY: 0xc00000ba,
  NOT_SUPPORTED: 0xc00000bb,
  NETWORK_NAME_DELETED: 0xc00000c9,
  BAD_NETWORK_NAME: 0xc00000cc,
  REQUEST_NOT_ACCEPTED: 0xc00000d0,
  NOT_A_DIRECTORY: 0xc0000103,
  CANNOT_DELETE: 0xc0000121,
  USER_SESSION_DELETED: 0xc0000203,
  INSUFF_SERVER_RESOURCES: 0xc0000205,
  PASSWORD_MUST_CHANGE: 0xc0000224,
  ACCOUNT_LOCKED_OUT: 0xc0000234,
  PATH_NOT_COVERED: 0xc0000257,
  NETWORK_SESSION_EXPIRED: 0xc000035c,
  NTLM_BLOCKED: 0xc0000418,
} as const;

export type StatusName = keyof typeof statuses;

const names = new Map<number, string>(Object.entries(statuses).map(([name, code]) => [code, name]));

export function statusName(code: number): string {
  return names.get(code) ?? `0x${code.toString(16).padStart(8, '0')}`;
}

/** The server understood a request and turned it down. */
export class StatusError extends Error {
  override readonly name = 'StatusError';
  readonly status: string;

  constructor(status: string) {
    super(`the server answered ${status}`);
    this.status = status;
  }
}

export function hasStatus(error: unknown, ...wanted: StatusName[]): boolean {
  return error instanceof StatusError && (wanted as string[]).includes(error.status);
}

/** For `catch`: these statuses give undefined, and any other error is thrown on. */
export function tolerating(...tolerated: StatusName[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasStatus(error, ...tolerated)) throw error;
  };
}
