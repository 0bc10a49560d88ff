import { type ApiClient, plainVerdict, type Verdict } from './api-client.ts';
import { reasonIn } from './api-errors.ts';
import type { WebReply, WebRequest } from './exchange.ts';
import type { JsonText } from './json-text.ts';

export interface Token {
  value: string;
  /** The whole reply that brought it. */
  reply: JsonText;
}

export interface TokenSource {
  current(): Promise<Token>;
  forget(): void;
}

const ACTION = 'get a token';
const USED_FOR = 0.9;

/** Keeps an OAuth 2.0 access token, and gets the next one shortly before it runs out. */
export function oauthTokens(
  client: ApiClient,
  request: () => WebRequest | Promise<WebRequest>,
  hint: string,
): TokenSource {
  const { errors, clock } = client;
  let held: (Token & { until: number }) | undefined;
  return {
    async current() {
      const now = Date.parse(clock.now());
      if (held !== undefined && now < held.until) return held;
      const hints = { signIn: hint, other: hint };
      const { text } = await client.send({ action: ACTION, request: async () => request(), verdict, hints });
      const reply = errors.json(ACTION, text);
      const value = reply.at('access_token')?.scalar ?? '';
      if (!/^[ -~]+$/.test(value)) {
        throw errors.common.signInRefused(errors.quote(reasonIn(reply) ?? 'the reply holds no token'), hint);
      }
      errors.hide(value);
      const seconds = Number(reply.at('expires_in')?.scalar);
      held = { value, reply, until: seconds > 0 ? now + seconds * 1000 * USED_FOR : Number.POSITIVE_INFINITY };
      return held;
    },
    forget() {
      held = undefined;
    },
  };
}

/** Token services answer most wrong credentials with 400. */
function verdict(reply: WebReply): Verdict {
  return { ...plainVerdict(reply), status: reply.status === 400 || reply.status === 403 ? 401 : reply.status };
}

export function formRequest(
  url: URL,
  fields: Record<string, string>,
  headers: Record<string, string> = {},
): WebRequest {
  return {
    url,
    headers: { accept: 'application/json', 'content-type': 'application/x-www-form-urlencoded', ...headers },
    body: new URLSearchParams(fields).toString(),
  };
}
