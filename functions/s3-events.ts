import { attempt } from 'es-toolkit';
import { Refused } from '../shared/base/errors.ts';

export interface CreatedObject {
  bucket: string;
  key: string;
  /** What the key is if the event turns out to have encoded it. */
  decodedKey?: string;
}

interface Body {
  Event?: string;
  Records?: { eventName?: string; s3?: { bucket: { name: string }; object: { key: string } } }[];
  detail?: { bucket?: { name: string }; object?: { key: string } };
}

function formDecoded(key: string): string {
  return attempt(() => decodeURIComponent(key.replaceAll('+', ' ')))[1] ?? key;
}

/**
 * The objects that a message announces. A bucket's own notification form-encodes its keys.
 * AWS doesn't say whether an event from EventBridge does.
 */
export function createdObjects(message: string): CreatedObject[] {
  const { Event, Records, detail } = JSON.parse(message) as Body;
  if (Event === 's3:TestEvent') return [];
  if (Array.isArray(Records)) {
    return Records.flatMap(({ eventName, s3 }) =>
      s3 && eventName?.includes('ObjectCreated') ? [{ bucket: s3.bucket.name, key: formDecoded(s3.object.key) }] : [],
    );
  }
  if (detail?.bucket && detail.object) {
    const { key } = detail.object;
    const decodedKey = formDecoded(key);
    return [{ bucket: detail.bucket.name, key, ...(decodedKey === key ? {} : { decodedKey }) }];
  }
  throw new Refused('BAD_EVENT', 'The message is not an event from S3', {
    hint: "Send the drop queue only a bucket's notifications or its EventBridge events, with no topic between.",
  });
}
