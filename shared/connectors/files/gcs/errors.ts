import { codeOf, DogearError, reasonOf } from '../../../base/errors.ts';
import type { BucketVerb } from '../bucket-store.ts';
import { isPassingStatus, type StoreErrors } from '../store-errors.ts';

const SIGN_IN = /invalid_grant|invalid_client|default credentials|incoming JSON object|DECODER routines/;
const MISSING_BUCKET = /bucket does not exist/;
const PERMISSIONS = {
  list: 'storage.objects.list',
  read: 'storage.objects.get',
  write: 'storage.objects.create and storage.objects.delete',
  remove: 'storage.objects.get and storage.objects.delete',
};

export function statusOf(error: unknown): number | undefined {
  const { code, status } = (error ?? {}) as { code?: unknown; status?: unknown };
  return [code, status].find((value) => typeof value === 'number');
}

export function isMissingObject(error: unknown): boolean {
  return statusOf(error) === 404 && !MISSING_BUCKET.test(reasonOf(error));
}

/** The SDK's error is never kept as a cause: it holds the request, and with it the access token. */
export function explainGcs(errors: StoreErrors, verb: BucketVerb, place: string, error: unknown): unknown {
  if (error instanceof DogearError || !(error instanceof Error)) return error;
  const action = `${verb} ${place}`;
  const status = statusOf(error);
  const reason = Object.assign(new Error(error.message.replace(/\?\S+/g, '')), { code: codeOf(error) });
  if (status === 401 || SIGN_IN.test(error.message)) {
    return errors.signInRefused(
      'Google got no valid credentials',
      'Set "credentials" to the whole JSON of a valid key.',
    );
  }
  if (status === 403) return errors.denied(action, `Grant the account ${PERMISSIONS[verb]} on the bucket.`);
  if (status === 404) return errors.rootMissing(`the bucket of ${place}`, 'Create it, or correct "bucket".');
  const network = errors.ofNetwork(action, reason);
  if (network !== undefined) return network;
  const passing = error.name === 'FetchError' || /^Retry limit exceeded|Premature close/.test(error.message);
  if (passing || isPassingStatus(status)) return errors.unavailable(action, reason);
  return status === undefined ? error : errors.failed(action, reason);
}
