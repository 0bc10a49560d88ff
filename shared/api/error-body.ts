import { Busy, type DogearError, Failed, Refused, Stopped, Transient } from '../base/errors.ts';
import type { ErrorBody } from './calls.ts';

const kinds = { Refused, Failed, Transient, Busy, Stopped };

const statusByKind = { Refused: 400, Busy: 409, Stopped: 409, Failed: 500, Transient: 503 };

const statusByCode: Record<string, number> = {
  SIGN_IN_NEEDED: 401,
  ROLE_NEEDED: 403,
  PRODUCTION_ACCESS_NEEDED: 403,
  FOREIGN_REQUEST: 403,
  WRONG_METHOD: 405,
  READ_ONLY: 405,
  FILE_CHANGED: 409,
  IDEMPOTENCY_KEY_REUSED: 409,
  REQUEST_TOO_LARGE: 413,
  RESULT_TOO_LARGE: 413,
  JSON_NEEDED: 415,
};

const NOT_FOUND = /^UNKNOWN_(ROUTE|TASK|PIPELINE|INPUT|RUN|CHANGE|BATCH|BACKFILL|ID)$|NOT_FOUND$/;

export function errorBody(error: DogearError): ErrorBody {
  return { error: error.name, messages: error.messages };
}

export function statusOf(error: DogearError): number {
  if (error.name !== 'Refused') return statusByKind[error.name];
  return statusByCode[error.code] ?? (NOT_FOUND.test(error.code) ? 404 : 400);
}

export function errorResponse(error: DogearError): Response {
  return Response.json(errorBody(error), { status: statusOf(error) });
}

/** The error that the other side threw. */
export function errorFrom({
  error = 'Failed',
  messages: [first, ...also],
}: Partial<ErrorBody> & Omit<ErrorBody, 'error'>): DogearError {
  const { level, code, text, ...details } = first ?? {
    level: 'error',
    code: 'UNEXPECTED',
    text: 'The API gave no reason',
  };
  return new (kinds[error] ?? Failed)(code, text, { ...details, also });
}
