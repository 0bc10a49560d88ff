import { DogearError } from '../../../base/errors.ts';
import type { BucketVerb } from '../bucket-store.ts';
import { isPassingStatus, type StoreErrors } from '../store-errors.ts';

const SIGN_IN =
  /^(InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|InvalidToken|(Credentials|Token)ProviderError)$/;
const PASSING = /^(TimeoutError|RequestTimeout|SlowDown|InternalError|ConditionalRequestConflict|OperationAborted)$/;
const GRANTS = {
  list: 's3:ListBucket',
  read: 's3:GetObject and s3:ListBucket (and kms:Decrypt, if a KMS key encrypts the objects)',
  write: 's3:PutObject (and kms:GenerateDataKey and kms:Decrypt, if a KMS key encrypts the objects)',
  remove: 's3:DeleteObject and s3:GetObject',
};

export function statusOf(error: unknown): number | undefined {
  return (error as { $metadata?: { httpStatusCode?: number } } | undefined)?.$metadata?.httpStatusCode;
}

export function isMissingKey(error: unknown): boolean {
  return statusOf(error) === 404 && (error as Error).name !== 'NoSuchBucket';
}

/** Puts an error of the SDK into Dogear's words. Any other, such as one from an upload's source, is returned as it is. */
export function explainS3(errors: StoreErrors, verb: BucketVerb, bucket: string, key: string, error: unknown): unknown {
  if (error instanceof DogearError || !(error instanceof Error)) return error;
  const action = `${verb} s3://${bucket}/${key}`;
  const status = statusOf(error);
  if (SIGN_IN.test(error.name)) {
    const reason = status === undefined ? 'no usable AWS credentials were found' : `S3 answered ${error.name}`;
    return errors.signInRefused(reason, 'Check "accessKeyId" and "secretAccessKey", or your AWS profile or role.');
  }
  if (error.name === 'NoSuchBucket')
    return errors.rootMissing(`the bucket ${bucket}`, 'Create it, or correct "bucket".');
  if (error.name === 'RequestTimeTooSkewed') return errors.failed(action, error, "Set this machine's clock.");
  if (status === 403 || error.name === 'AccessDenied') {
    return errors.denied(action, `Check the credentials, and that they are granted ${GRANTS[verb]}.`);
  }
  if (isPassingStatus(status) || PASSING.test(error.name)) return errors.unavailable(action, error);
  const hint = 'Check "bucket", "region", "endpoint" and "kmsKey".';
  return errors.ofNetwork(action, error) ?? ('$metadata' in error ? errors.failed(action, error, hint) : error);
}
