import { ContainerClient, type StoragePipelineOptions, StorageSharedKeyCredential } from '@azure/storage-blob';
import { codeOf, DogearError } from '../../../base/errors.ts';
import type { SettingsOf } from '../../connectors.ts';
import type { BucketVerb } from '../bucket-store.ts';
import { checkEndpoint, isPassingStatus, type StoreErrors } from '../store-errors.ts';

const OPTIONS: StoragePipelineOptions = { retryOptions: { maxTries: 3, retryDelayInMs: 200 } };
const SIGN_IN_SETTINGS = '"sasToken", "accountKey" or "connectionString"';
const SIGN_IN = /^(AuthenticationFailed|InvalidAuthenticationInfo|NoAuthenticationInformation|AuthorizationFailure)$/;
const PERMISSIONS = { list: 'List', read: 'Read', write: 'Create and Write', remove: 'Read and Delete' };

export function containerOf(settings: SettingsOf<'azure'>, errors: StoreErrors): ContainerClient {
  const { container, account, accountKey, sasToken, connectionString, endpoint } = settings;
  if ([accountKey, sasToken, connectionString].filter(Boolean).length !== 1) {
    throw errors.badSetting('it needs exactly one way to sign in', `Set one of ${SIGN_IN_SETTINGS}.`);
  }
  if (connectionString) return fromConnectionString(connectionString, container, errors);
  checkEndpoint(endpoint, errors);
  if (account === undefined ? accountKey || !endpoint : !/^[a-z0-9]+$/.test(account)) {
    throw errors.badSetting("the storage account's name is missing or wrong", 'Set "account" to the name alone.');
  }
  const service = endpoint?.replace(/\/+$/, '') ?? `https://${account}.blob.core.windows.net`;
  const url = `${service}/${encodeURIComponent(container)}`;
  if (sasToken) return new ContainerClient(`${url}?${sasToken.trim().replace(/^.*\?/, '')}`, undefined, OPTIONS);
  return new ContainerClient(url, new StorageSharedKeyCredential(account ?? '', accountKey ?? ''), OPTIONS);
}

function fromConnectionString(text: string, container: string, errors: StoreErrors): ContainerClient {
  try {
    return new ContainerClient(text.trim(), container, OPTIONS);
  } catch {
    throw errors.badSetting('"connectionString" can\'t be understood', "Copy it again from the account's Access keys.");
  }
}

/** An answer to HEAD has no body, so its code comes only in a header. */
export function azureCodeOf(error: unknown): string {
  return (error as { details?: { errorCode?: string } } | undefined)?.details?.errorCode ?? codeOf(error);
}

/** The SDK's error is never kept as a cause: it holds the request, whose address may hold the token. */
export function explainAzure(errors: StoreErrors, verb: BucketVerb, place: string, error: unknown): unknown {
  if (error instanceof DogearError || !(error instanceof Error)) return error;
  const action = `${verb} ${place}`;
  const code = azureCodeOf(error);
  const { statusCode } = error as { statusCode?: number };
  const reason = Object.assign(new Error(error.message.split('\n')[0]?.replace(/\?\S+/g, '') || code), { code });
  if (statusCode === 401 || SIGN_IN.test(code)) {
    const hint = `Check ${SIGN_IN_SETTINGS}, that it hasn't expired, and the account's firewall.`;
    return errors.signInRefused(`Azure answered ${code}`, hint);
  }
  if (statusCode === 403) return errors.denied(action, `The token needs the permission ${PERMISSIONS[verb]}.`);
  if (code === 'ContainerNotFound') {
    return errors.rootMissing(`the container of ${place}`, 'Create it, or correct "container".');
  }
  if (code === 'SnapshotsPresent') {
    const hint = "Delete the blob's snapshots, or copy it instead of moving it. Dogear removes no snapshot itself.";
    return errors.failed(action, 'it has snapshots, and Azure deletes no blob that has', hint);
  }
  const passing = /^(REQUEST_SEND_ERROR|PARSE_ERROR|InvalidBlockList)$/.test(code) || error.name === 'AbortError';
  if (passing || isPassingStatus(statusCode)) return errors.unavailable(action, reason);
  return errors.ofNetwork(action, reason) ?? (error.name === 'RestError' ? errors.failed(action, reason) : error);
}
