import { Failed } from '../../base/errors.ts';
import { type StoreErrors, storeErrors } from '../files/store-errors.ts';
import { isJson, JsonText } from './json-text.ts';

const LONGEST_QUOTE = 240;
/** Hiding every "1" or "eu" would garble a message. */
const SHORTEST_SECRET = 4;
/** Where APIs commonly put their reason, the most telling first. */
const REASONS = ['o:errorDetails', 'error_description', 'message', 'detail', 'error', 'errors', 'title'];

/** Builds an API connection's errors, and keeps its secrets out of whatever they quote. */
export class ApiErrors {
  readonly common: StoreErrors;
  readonly #connection: string;
  readonly #secrets = new Set<string>();

  constructor(connection: string) {
    this.common = storeErrors(connection);
    this.#connection = connection;
  }

  hide(...secrets: (string | undefined)[]): void {
    for (const secret of secrets) {
      if (secret !== undefined && secret.length >= SHORTEST_SECRET)
        this.#secrets.add(secret).add(encodeURIComponent(secret));
    }
  }

  holdsSecret(text: string): boolean {
    return [...this.#secrets].some((secret) => text.includes(secret));
  }

  /** A server's own words, made safe to show. */
  quote(words: string): string {
    const longestFirst = [...this.#secrets].sort((a, b) => b.length - a.length);
    const hidden = longestFirst.reduce((text, secret) => text.replaceAll(secret, '***'), words);
    return hidden.slice(0, LONGEST_QUOTE).replace(/\p{Cc}+/gu, ' ');
  }

  failed(code: string, text: string, hint: string): Failed {
    return new Failed(code, `Connection ${this.#connection}: ${text}`, { hint });
  }

  /** The API reported a failure, in `words` if it gave any. */
  reported(action: string, words: string | undefined, hint: string): Failed {
    return this.failed('API_ERROR', `couldn't ${action}: ${this.quote(words ?? 'the reply reports an error')}`, hint);
  }

  badReply(action: string, fault: string, hint = "Check the connection's address."): Failed {
    return this.failed('BAD_REPLY', `couldn't ${action}: ${fault}`, hint);
  }

  json(action: string, text: string): JsonText {
    if (isJson(text)) return new JsonText(text);
    throw this.badReply(action, 'the reply is not JSON', 'Check the address, and whether an Accept header is needed.');
  }

  required<Key extends string>(settings: { [K in Key]?: string }, keys: Key[], hint: string): Record<Key, string> {
    const missing = keys.filter((key) => (settings[key] ?? '') === '').map((key) => `"${key}"`);
    if (missing.length > 0) throw this.common.badSetting(`there is no ${missing.join(' or ')}`, hint);
    return settings as Record<Key, string>;
  }

  /** The setting isn't quoted, as it may hold a secret. */
  address(setting: string, text: string): URL {
    const url = /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
    if (url?.username !== '' || url.password !== '') {
      throw this.common.badSetting(`"${setting}" is not a web address`, 'Write https://host/path, with no user in it.');
    }
    this.hide(...url.searchParams.values());
    return url;
  }
}

/** The sentence in an error object, and none of the data that may lie beside it. */
export function reasonIn(error: JsonText | undefined, depth = 4): string | undefined {
  if (error === undefined || depth === 0) return undefined;
  if (error.text.startsWith('"')) return error.scalar;
  const candidates = error.isList ? error.elements.slice(0, 1) : REASONS.map((name) => error.members.get(name));
  return candidates.map((inner) => reasonIn(inner, depth - 1)).find((reason) => reason !== undefined && reason !== '');
}
