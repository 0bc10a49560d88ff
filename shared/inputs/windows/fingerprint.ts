import { hash } from 'node:crypto';
import { Failed } from '../../base/errors.ts';
import type { Instant } from '../../base/scope.ts';
import type { RecordComparison } from '../../bookmarks/position.ts';
import type { JsonText } from '../../connectors/apis/json-text.ts';
import { Declarations } from '../../formats/read/names.ts';

const HALF = 14;

/**
 * Two hashes, end to end: which record it is (its key and its own time), and what it holds. The order of its fields
 * counts for nothing, nor does a field that is null. Fingerprints are stored, so this must not change.
 */
export function fingerprinter({
  key,
  exclude,
  fields,
}: RecordComparison): (record: JsonText, time?: Instant) => string {
  const declarations = new Declarations({}, exclude);
  const listed = fields && new Set(fields);
  return (record, time) => {
    const compared = [...record.members].filter(
      ([name]) => !declarations.excludes(name) && (listed?.has(name) ?? true),
    );
    const identity = JSON.stringify([time, ...key.map((path) => record.at(path)?.scalar)]);
    return [identity, membersText(compared)].map((text) => hash('sha256', text, 'base64url').slice(0, HALF)).join('');
  };
}

export function identityIn(fingerprint: string): string {
  return fingerprint.slice(0, HALF);
}

export function requireKey(record: JsonText, key: string[]): void {
  const missing = key.find((path) => record.at(path)?.scalar === undefined);
  if (missing === undefined) return;
  throw new Failed('RECORD_WITHOUT_KEY', `A record has no text or number at "${missing}", which "key" names`, {
    hint: 'Set "key" to fields that every record has, spelled as the API spells them.',
  });
}

function membersText(members: [string, JsonText][]): string {
  const texts = members.flatMap(([name, value]) =>
    value.text === 'null' ? [] : `${JSON.stringify(name)}:${plainText(value)}`,
  );
  return `{${texts.sort().join()}}`;
}

function plainText(value: JsonText): string {
  if (value.isObject) return membersText([...value.members]);
  if (value.isList) return `[${value.elements.map(plainText).join()}]`;
  return value.text.includes('\\') ? JSON.stringify(value.scalar) : value.text;
}
