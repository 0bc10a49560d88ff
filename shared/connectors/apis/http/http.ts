import { Refused, Transient } from '../../../base/errors.ts';
import { type Message, warning } from '../../../base/messages.ts';
import type { OpenContext, SettingsOf } from '../../connectors.ts';
import { climbs } from '../../files/paths.ts';
import { ApiClient } from '../api-client.ts';
import { type ApiErrors, reasonIn } from '../api-errors.ts';
import type { ApiService } from '../api-service.ts';
import { below } from '../exchange.ts';
import { JsonText } from '../json-text.ts';
import { type RequestFor, requestFor } from '../request-for.ts';
import { endOf, recordsSkipped } from '../shifting-pages.ts';
import { seekMoreRecords } from './more-records.ts';
import { pageRequest, withParameter } from './page-request.ts';
import { type PageAsked, sizesAsked, withRoomForTwo } from './page-size.ts';
import { type HttpPage, Pager } from './paging.ts';
import { placeFrom, placeText, type ReadPlace } from './place.ts';
import { httpSignIn } from './sign-in.ts';

type HttpRequest = RequestFor<'http'>;

const CHECK_REQUEST = 'Check the input\'s "path", "search" and "body", and the connection\'s "url".';

export async function openHttp(settings: SettingsOf<'http'>, context: OpenContext): Promise<ApiService> {
  const client = new ApiClient(settings, context);
  const { errors } = client;
  const base = errors.address('url', settings.url);
  const { headers, forgetToken, hint } = httpSignIn(settings, client);
  const hints = { signIn: hint, other: CHECK_REQUEST };

  async function readPage(url: URL, request: HttpRequest, action: string, unrepeatable = false): Promise<HttpPage> {
    const isPost = request.body !== undefined;
    const type: Record<string, string> = isPost ? { 'content-type': 'application/json' } : {};
    const send = async () => ({ ...pageRequest(url, request), headers: { ...type, ...(await headers()) } });
    const answered = await client.send({ action, request: send, forgetToken, hints, unrepeatable });
    // A POST is never redirected, and its address may stand for part of its body.
    const reply = isPost ? { ...answered, url } : answered;
    const body = reply.status === 204 ? new JsonText('null') : errors.json(action, reply.text);
    if (reply.status === 202) throw errors.badReply(action, 'the API has not finished the request', CHECK_REQUEST);
    throwReportedError(body, request, action, errors);
    return { reply, body, records: reply.status === 204 ? [] : recordsIn(body, request, action, errors) };
  }

  /** A page of one record can't get past an echo, so it is asked for again with two. */
  async function readPastEcho(
    asked: PageAsked,
    first: URL,
    pager: Pager,
    action: string,
  ): Promise<[HttpPage, Message[]]> {
    const page = await readPage(asked.url, asked.request, action);
    if (!pager.mayBeFilledByEcho(page)) return [page, []];
    const wider = withRoomForTwo(asked);
    const again = wider && (await readPage(wider.url, wider.request, action));
    // With no echo these are other records, so what looked like the page's size was a filter.
    const isWider = again !== undefined && pager.hasEcho(again);
    if (isWider && !pager.mayBeFilledByEcho(again)) return [again, []];
    // A read that has got past its first record has had room for two.
    if (pager.read.records > 1) return [page, []];
    const start = { ...asked, url: first };
    return [page, await confirmEnd((isWider && withRoomForTwo(start)) || start, page, action)];
  }

  /** Throws if the source is shown to have more than the one record that `echo` repeats. */
  async function confirmEnd(first: PageAsked, { records: [echo = ''] }: HttpPage, action: string): Promise<Message[]> {
    const { request } = first;
    if (request.paging === undefined || !('last' in request.paging)) return [];
    const more = await seekMoreRecords(first, request.paging, echo, (url, isGuess) =>
      readPage(url, request, action, isGuess),
    );
    if (more === 'found') throw pagesOfOne(action, errors);
    return more === 'none' && sizesAsked(first).some((size) => size > 1) ? [] : [endUnsure(context.name, action)];
  }

  /** Only an input's own request could show more, and that would read records. */
  async function reach(): Promise<void> {
    const request = async () => ({ url: base, headers: await headers() });
    await client.send({ action: `reach ${base.host}`, request, verdict: () => ({ status: 200 }), hints });
  }

  return {
    async *read(input, _window, saved) {
      const request = requestFor('http', input);
      const action = `read ${request.path.split('?')[0] || '/'}`;
      const first = firstAddress(base, request, context.name);
      const resumed = saved === undefined ? undefined : placeFrom(saved, first);
      const pager = new Pager(request.paging, action, errors, resumed?.read);
      let place: ReadPlace | undefined = resumed ?? { url: pager.numbered(first), read: pager.read };
      while (place !== undefined) {
        const { url, before }: ReadPlace = place;
        const [given, messages] = await readPastEcho({ url, request }, first, pager, action);
        const page = pager.withoutEcho(given);
        const next = pager.after(page);
        const skipped =
          before !== undefined && pager.counts(url)
            ? await recordsSkipped(before.end, page.records, input.key, async () => {
                return (await readPage(before.url, request, action)).records;
              })
            : [];
        if (skipped === undefined) throw pagesShifted(context.name, action);
        const end = endOf(page.records, input.key, before?.end);
        place = next && { url: next, read: pager.read, before: end && { url, end } };
        const records = [...skipped, ...page.records];
        if (records.length > 0) yield { records, next: place && placeText(place, first, errors) };
        if (messages.length > 0) yield { records: [], messages };
      }
    },

    check: reach,

    async signIn() {
      await reach();
      return forgetToken !== undefined;
    },

    async close() {},
  };
}

function pagesOfOne(action: string, errors: ApiErrors): Error {
  const text = `couldn't ${action}: the API has more, but its pages hold one record, and each repeats the one before`;
  const hint =
    'Ask for at least two records a page, in "search" or "body", by the API\'s own name for the size. If it never gives more than one, set "paging" to another kind that it offers, such as "offset".';
  return errors.failed('MORE_PAGES', text, hint);
}

/** Nothing tells this from a source of one record, so it can't be an error. */
function endUnsure(connection: string, action: string): Message {
  const text = `Connection ${connection}: could ${action} only as far as its first record, which the next page repeats. If a page holds just one record, any others were missed`;
  const hint =
    'Ask for at least two records a page, in "search" or "body". If records were missed, set any bookmark back to before them.';
  return warning('PAGE_OF_ONE', text, { hint });
}

function pagesShifted(connection: string, action: string): Transient {
  const text = `Connection ${connection}: couldn't ${action}: records moved between pages, so some would be missed or repeated`;
  const hint =
    'Run again. If it keeps happening, name the records\' "key" on the input, and ask the API for a fixed order.';
  return new Transient('PAGES_SHIFTED', text, { hint });
}

function firstAddress(base: URL, { path, search }: HttpRequest, connection: string): URL {
  const [route = ''] = path.split('?');
  if (/^[a-z]+:\/\/|[#\p{Cc}]/iu.test(path) || climbs(route.replace(/%2e/gi, '.'))) {
    throw new Refused('BAD_PATH', `Connection ${connection}: ${JSON.stringify(route)} is not a path below its "url"`, {
      hint: 'Write only what follows that address, with no host, ".." or "#".',
    });
  }
  const url = below(base, route);
  url.search = [base.search.slice(1), path.slice(route.length + 1)].filter((query) => query !== '').join('&');
  return Object.entries(search).reduce((sofar, [name, value]) => withParameter(sofar, name, value), url);
}

/** Unless the input says where errors are, the usual places are looked at. */
function throwReportedError(body: JsonText, request: HttpRequest, action: string, errors: ApiErrors): void {
  const places = request.errors === undefined ? ['error', 'errors'] : [request.errors];
  const error = places
    .filter((place) => place !== request.records)
    .map((place) => (body.isObject || request.errors !== undefined ? body.at(place) : undefined))
    .find((found) => found?.isEmpty === false);
  const word = (name: string): string => body.members.get(name)?.scalar?.toLowerCase() ?? '';
  const flagged =
    word('ok') === 'false' || word('success') === 'false' || /^(error|fail(ed|ure)?)$/.test(word('status'));
  if (error === undefined && !(flagged && request.errors === undefined)) return;
  const hint = `${CHECK_REQUEST} If this is no error, name the field that does hold errors in "errors".`;
  throw errors.reported(action, reasonIn(error) ?? reasonIn(body), hint);
}

function recordsIn(body: JsonText, { records: path }: HttpRequest, action: string, errors: ApiErrors): string[] {
  const list = path === undefined ? body : body.at(path);
  if (path !== undefined && list?.text === 'null') return [];
  const records = list?.isList ? list.elements : undefined;
  if (records?.every((record) => record.isObject)) return records.map((record) => record.line);
  const choices = errors.quote(listsIn(body, '', 3).join(', '));
  throw errors.badReply(
    action,
    `${path === undefined ? 'the reply' : `"${path}" in the reply`} is not a list of objects`,
    body.isList && path !== undefined
      ? 'The reply itself is a list. Remove "records".'
      : `Set "records" to the field that holds them${choices === '' ? '' : `. There are lists at: ${choices}`}.`,
  );
}

function listsIn(object: JsonText, prefix: string, depth: number): string[] {
  if (depth === 0) return [];
  return [...object.members].flatMap(([name, value]) =>
    value.isList ? [prefix + name] : listsIn(value, `${prefix}${name}.`, depth - 1),
  );
}
