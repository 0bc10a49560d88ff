import { type Message, type MessageDetails, problem } from './messages.ts';

/** Errors are sorted by what the caller does next. Step Functions matches on these names. */
export type ErrorKind = 'Refused' | 'Failed' | 'Transient' | 'Busy' | 'Stopped';

export interface ErrorDetails extends MessageDetails {
  cause?: unknown;
  /** Further problems that were found along with this one. */
  also?: Message[];
}

export abstract class DogearError extends Error {
  abstract override readonly name: ErrorKind;
  readonly code: string;
  readonly details: MessageDetails;
  readonly also: Message[];

  constructor(code: string, text: string, { cause, also = [], ...details }: ErrorDetails = {}) {
    super(text, { cause });
    this.code = code;
    this.details = details;
    this.also = also;
  }

  get messages(): Message[] {
    return [problem(this.code, this.message, this.details), ...this.also];
  }
}

/** The request or the project file is wrong, and nothing was done. */
export class Refused extends DogearError {
  override readonly name = 'Refused';
}

/** The work failed, and will fail again until something is fixed. */
export class Failed extends DogearError {
  override readonly name = 'Failed';
}

/** The work failed, but may succeed if it is tried again: a lost connection, a throttle. */
export class Transient extends DogearError {
  override readonly name = 'Transient';
}

export const isTransient = (error: unknown): boolean => error instanceof Transient;

/** Someone else holds the bookmark, and the caller chose not to wait. */
export class Busy extends DogearError {
  override readonly name = 'Busy';
}

/** The run was cancelled or lost its claim, and must write nothing more. */
export class Stopped extends DogearError {
  override readonly name = 'Stopped';
}

export function reasonOf(error: unknown): string {
  if (error instanceof AggregateError && error.message === '') return reasonOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** Node and DuckDB both pass on the system's own words. */
export function isDiskFull(error: unknown): boolean {
  return /no space left on device|disk quota exceeded/i.test(reasonOf(error));
}

export function asDogearError(error: unknown): DogearError {
  if (error instanceof DogearError) return error;
  if (isDiskFull(error)) {
    return new Failed('DISK_FULL', 'The disk that Dogear works on is full', {
      cause: error,
      hint: 'Free some space, or set "maxRows" or "maxFiles" to make each run smaller. Then run again.',
    });
  }
  return new Failed('UNEXPECTED', reasonOf(error), {
    cause: error,
    hint: 'No bookmark moves on a failure. Run again with --debug to see where this came from.',
  });
}

/** Runs `work`, and names `node` in any error that names none. */
export async function atNode<T>(node: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const known = asDogearError(error);
    known.details.node ??= node;
    throw known;
  }
}

export function codeOf(error: unknown): string {
  return String((error as { code?: unknown } | undefined)?.code ?? '');
}

/** The result of `work`, or undefined if it fails in a way that `isExpected`. */
export function ifPossible<T>(work: Promise<T>, isExpected: (error: unknown) => boolean): Promise<T | undefined> {
  return work.catch((error: unknown) => (isExpected(error) ? undefined : Promise.reject(error)));
}

/** False if `work` fails in a way that `isExpected`. */
export async function succeeds(work: Promise<unknown>, isExpected: (error: unknown) => boolean): Promise<boolean> {
  const done = work.then(() => true);
  return (await ifPossible(done, isExpected)) ?? false;
}
