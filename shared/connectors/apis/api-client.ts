import { codeOf, reasonOf } from '../../base/errors.ts';
import type { Clock } from '../../base/surroundings.ts';
import type { OpenContext } from '../connectors.ts';
import { isPassingStatus } from '../files/store-errors.ts';
import { allowsPlainHttp, refusePlainHttp } from '../plain-http.ts';
import { timeoutOf } from '../timeout.ts';
import { ApiErrors, reasonIn } from './api-errors.ts';
import { carriesSecret, exchange, sameOrigin, Unreadable, type WebReply, type WebRequest } from './exchange.ts';
import { isJson, JsonText } from './json-text.ts';

export interface Verdict {
  status: number;
  /** The server's own words. */
  reason?: string;
  /** Whatever the status, the server only asks for a pause. */
  throttled?: true;
}

export interface ApiCall {
  /** Completes "couldn't …". */
  action: string;
  /** Called for each attempt, so that each has a current token. */
  request(): Promise<WebRequest>;
  /** Called when the token is turned down. The call is then tried once more. */
  forgetToken?(): void;
  /** For a protocol whose failures aren't in the HTTP status or in JSON. */
  verdict?(reply: WebReply): Verdict;
  /** Repeated only if it is throttled. Where the server moves on with each request, a repeat would skip a page. */
  unrepeatable?: boolean;
  hints: { signIn: string; denied?: string; other: string };
}

const MOST_ATTEMPTS = 7;
const MOST_ATTEMPTS_WITHOUT_REPLY = 3;
const LONGEST_PAUSE = 120_000;
const MOST_REDIRECTS = 5;

/** Sends requests until one succeeds or it is plain that none will. */
export class ApiClient {
  readonly errors: ApiErrors;
  readonly clock: Clock;
  readonly #timeout: number;
  readonly #name: string;
  readonly #allowsPlainHttp: boolean;

  constructor(settings: { timeout?: string; tls?: string }, context: OpenContext) {
    this.errors = new ApiErrors(context.name);
    this.clock = context.clock;
    this.#timeout = timeoutOf(context.name, settings.timeout);
    this.#name = context.name;
    this.#allowsPlainHttp = allowsPlainHttp(context.name, settings.tls);
  }

  async send(call: ApiCall): Promise<WebReply> {
    let mayRenew = call.forgetToken !== undefined;
    for (let attempt = 1; ; attempt++) {
      const reply = await this.#reach(call);
      const verdict = verdictOn(call, reply);
      if (verdict.status >= 200 && verdict.status < 300) return reply;
      if (verdict.status === 401 && mayRenew) {
        mayRenew = false;
        call.forgetToken?.();
        continue;
      }
      const pause = Math.max(backOff(attempt), this.#pauseAskedFor(reply));
      const repeatable =
        verdict.throttled || (call.unrepeatable ? verdict.status === 429 : isPassingStatus(verdict.status));
      if (!repeatable || attempt >= MOST_ATTEMPTS || pause > LONGEST_PAUSE) throw this.#failure(call, verdict, pause);
      await this.clock.sleep(pause);
    }
  }

  /** Any reply at all. */
  async #reach(call: ApiCall): Promise<WebReply> {
    for (let attempt = 1; ; attempt++) {
      const request = await call.request();
      if (!this.#allowsPlainHttp && carriesSecret(request)) refusePlainHttp(this.#name, request.url.href);
      try {
        return await this.#followRedirects(request);
      } catch (error) {
        if (error instanceof Unreadable) {
          throw this.errors.badReply(call.action, error.message, 'Check the address, or ask for smaller pages.');
        }
        const { common } = this.errors;
        const reason = this.errors.quote(reasonOf(error));
        const known = common.ofNetwork(call.action, Object.assign(new Error(reason), { code: codeOf(error) }));
        if (known?.name === 'Failed') throw known;
        if (call.unrepeatable || attempt >= MOST_ATTEMPTS_WITHOUT_REPLY) throw common.unavailable(call.action, reason);
      }
      await this.clock.sleep(backOff(attempt));
    }
  }

  async #followRedirects(request: WebRequest, left = MOST_REDIRECTS): Promise<WebReply> {
    const reply = await exchange(request, this.#timeout);
    const location = isRedirect(reply.status) && request.body === undefined ? reply.headers.get('location') : null;
    const url = location === null || left === 0 ? undefined : sameOrigin(location, request.url);
    return url === undefined ? reply : this.#followRedirects({ ...request, url }, left - 1);
  }

  #pauseAskedFor({ headers }: WebReply): number {
    const asked = headers.get('retry-after') ?? '';
    const pause = /^[\d.]+$/.test(asked) ? Number(asked) * 1000 : Date.parse(asked) - Date.parse(this.clock.now());
    return Number.isNaN(pause) ? 0 : pause;
  }

  #failure({ action, hints }: ApiCall, { status, reason, throttled }: Verdict, pause: number): Error {
    const { errors } = this;
    const answer = `the server answered ${status}${reason === undefined ? '' : ` (${errors.quote(reason)})`}`;
    if (status === 401) return errors.common.signInRefused(answer, hints.signIn);
    if (status === 403 && !throttled) return errors.common.denied(`${action}: ${answer}`, hints.denied ?? hints.signIn);
    if (throttled || isPassingStatus(status)) {
      const wait = pause > LONGEST_PAUSE ? `, and asks for a pause of ${Math.ceil(pause / 1000)} s` : '';
      return errors.common.unavailable(action, answer + wait);
    }
    const hint = isRedirect(status)
      ? 'It redirects to another host, or in a circle. Set the final address.'
      : undefined;
    return errors.failed('API_ERROR', `couldn't ${action}: ${answer}`, hint ?? hints.other);
  }
}

/** Some APIs answer 403 when a rate limit is reached, and show it by saying when to come back. */
function verdictOn(call: ApiCall, reply: WebReply): Verdict {
  const verdict = (call.verdict ?? plainVerdict)(reply);
  const throttled = verdict.status >= 400 && reply.status === 403 && reply.headers.has('retry-after');
  return throttled ? { status: 403, reason: verdict.reason, throttled } : verdict;
}

export function plainVerdict({ status, text }: WebReply): Verdict {
  return { status, reason: status >= 300 && isJson(text) ? reasonIn(new JsonText(text)) : undefined };
}

function isRedirect(status: number): boolean {
  return status >= 300 && status < 400;
}

/** One second, doubling: a minute in all, which outlasts a limit that is counted by the minute. */
function backOff(attempt: number): number {
  return 1000 * 2 ** (attempt - 1);
}
