import { counted } from '../../../base/messages.ts';
import type { HttpPaging } from '../../../project/model.ts';
import type { ApiErrors } from '../api-errors.ts';
import { sameOrigin, type WebReply } from '../exchange.ts';
import { JsonText } from '../json-text.ts';
import { linkToNext, type Sign, signsIn } from '../paging-signs.ts';
import { countsPages } from '../shifting-pages.ts';
import { IN_BODY, withParameter } from './page-request.ts';

export interface HttpPage {
  reply: WebReply;
  body: JsonText;
  records: string[];
}

export interface PagesRead {
  pages: number;
  records: number;
}

const MOST_EMPTY_PAGES = 1000;
const CHECK_PAGING = 'Check the input\'s "paging" against the API\'s documentation.';

/** Finds the page after each page of one read. It throws rather than stop early or go round in a circle. */
export class Pager {
  readonly #paging: HttpPaging | undefined;
  readonly #action: string;
  readonly #errors: ApiErrors;
  readonly #visited = new Set<string>();
  #pages: number;
  #records: number;
  #emptyPages = 0;
  #previous = '';

  constructor(paging: HttpPaging | undefined, action: string, errors: ApiErrors, earlier?: PagesRead) {
    this.#paging = paging;
    this.#action = action;
    this.#errors = errors;
    this.#pages = earlier?.pages ?? 0;
    this.#records = earlier?.records ?? 0;
  }

  get read(): PagesRead {
    return { pages: this.#pages, records: this.#records };
  }

  /** Whether the page at this address is found by counting, and not by a cursor. */
  counts(url: URL): boolean {
    const paging = this.#paging;
    if (paging === undefined || 'next' in paging) return countsPages(url);
    return !('parameter' in paging);
  }

  /** Adds the page number or offset, if the paging has one. */
  numbered(url: URL): URL {
    const paging = this.#paging;
    if (paging === undefined) return url;
    if ('offset' in paging) return withParameter(url, this.#carrier(paging.offset), `${this.#records}`);
    return 'page' in paging
      ? withParameter(url, this.#carrier(paging.page), `${(paging.first ?? 1) + this.#pages}`)
      : url;
  }

  /** Some APIs begin a page with the very record whose id they were sent. */
  hasEcho(page: HttpPage): boolean {
    const paging = this.#paging;
    if (paging === undefined || !('last' in paging) || this.#pages === 0) return false;
    const sent = page.reply.url.searchParams.get(this.#carrier(paging.parameter));
    const [first] = this.#idsIn(page.records.slice(0, 1), paging.last);
    return first === sent;
  }

  withoutEcho(page: HttpPage): HttpPage {
    return this.hasEcho(page) ? { ...page, records: page.records.slice(1) } : page;
  }

  /** Whether the echo may have taken all the room on this page, which then only looks like the end. */
  mayBeFilledByEcho(page: HttpPage): boolean {
    const isOneAtATime = page.records.length === 1 && this.#records === this.#pages;
    return isOneAtATime && this.hasEcho(page) && !saysLast(signsIn(page.body, page.reply.headers));
  }

  after(page: HttpPage): URL | undefined {
    this.#count(page);
    const signs = signsIn(page.body, page.reply.headers);
    const next = this.#next(page, signs);
    // A feed marks its end by pointing an empty page at itself.
    const atEnd = next === undefined || (next.href === page.reply.url.href && page.records.length === 0);
    if (!atEnd) return this.#visit(next);
    const more = signs.find((sign) => sign.kind === 'more' || (next === undefined && this.#hintsAtMore(sign, page)));
    if (more !== undefined) throw this.#stoppedShort(more);
    return undefined;
  }

  #visit(url: URL): URL {
    if (this.#visited.has(url.href)) throw this.#loop('the next page is one that was already read');
    this.#visited.add(url.href);
    return url;
  }

  #count({ reply, records }: HttpPage): void {
    const text = records.join();
    if (text !== '' && text === this.#previous) throw this.#loop('two pages in a row are the same');
    this.#previous = text;
    // A bookmark in the paging parameter may name the first page's last record. The repeat then ends the read.
    const mayComeAgain = this.#pages === 0 && this.#paging !== undefined && 'last' in this.#paging;
    if (!mayComeAgain) this.#visited.add(reply.url.href);
    this.#pages++;
    this.#records += records.length;
    this.#emptyPages = records.length === 0 ? this.#emptyPages + 1 : 0;
    if (this.#emptyPages >= MOST_EMPTY_PAGES) throw this.#loop(`${MOST_EMPTY_PAGES} pages in a row are empty`);
  }

  #next({ reply, body, records }: HttpPage, signs: Sign[]): URL | undefined {
    const paging = this.#paging;
    if (paging === undefined) {
      const inBody = ['next', 'next_page'].map((name) => body.members.get(name)?.scalar).find(isAddress);
      return this.#follow(linkToNext(reply.headers) ?? inBody, reply.url);
    }
    if ('next' in paging) return this.#follow(this.#pointer(body, paging.next), reply.url);
    const says = (kind: Sign['kind']): Sign | undefined => signs.find((sign) => sign.kind === kind);
    if (saysLast(signs)) return undefined;
    if ('parameter' in paging) {
      const token = 'last' in paging ? this.#idsIn(records, paging.last).at(-1) : this.#pointer(body, paging.cursor);
      return token === undefined ? undefined : withParameter(reply.url, this.#carrier(paging.parameter), token);
    }
    // Asking past the last page gets an error from some APIs, and the last page again from others.
    const number = ('page' in paging ? (paging.first ?? 1) : 1) + this.#pages - 1;
    const isLast = this.#pages === says('pages')?.count || number === says('last-page')?.count;
    const ended = records.length === 0 || isLast || (says('no-next') && !says('next'));
    return ended && !(records.length > 0 && says('more')) ? undefined : this.numbered(reply.url);
  }

  #pointer(body: JsonText, path: string): string | undefined {
    const found = body.at(path);
    if (found === undefined || found.isEmpty) return undefined;
    if (found.scalar !== undefined) return this.#asSent(found);
    throw this.#errors.badReply(this.#action, `"${path}" is not an address or a cursor`, CHECK_PAGING);
  }

  /** A page that ended among records with one value would lose the rest of them, so a repeated id stops the read. */
  #idsIn(records: string[], path: string): (string | undefined)[] {
    const ids = records.map((record) => this.#asSent(new JsonText(record).at(path)));
    if (!ids.includes(undefined) && new Set(ids).size === ids.length) return ids;
    const fault = ids.includes(undefined)
      ? `a record has no text or number at "${path}"`
      : `two records have the same "${path}"`;
    throw this.#errors.badReply(this.#action, fault, 'Set "last" to the id that the API pages by.');
  }

  /** In a body, a number stays a number. */
  #asSent(value: JsonText | undefined): string | undefined {
    return this.#paging?.inBody && value?.scalar !== undefined ? value.text : value?.scalar;
  }

  #carrier(parameter: string): string {
    return this.#paging?.inBody ? IN_BODY : parameter;
  }

  #follow(address: string | undefined, from: URL): URL | undefined {
    const url = address === undefined ? undefined : sameOrigin(address, from);
    if (address === undefined || url !== undefined) return url;
    throw this.#errors.badReply(
      this.#action,
      "the next page is on another host, which won't be sent this connection's credentials",
      'Set the connection\'s "url" to the host that the API\'s links use, or use another kind of "paging".',
    );
  }

  /** A person's own `paging` overrules these weaker signs, once the reply has shown that it fits. */
  #hintsAtMore(sign: Sign, { body }: HttpPage): boolean {
    const paging = this.#paging;
    if (paging === undefined) {
      const received = sign.kind === 'records' ? this.#records : this.#pages;
      // While links are being followed, a total may drift as records come and go.
      return sign.kind === 'next' || (this.#pages === 1 && this.#records > 0 && (sign.count ?? 0) > received);
    }
    const path = 'next' in paging ? paging.next : 'cursor' in paging ? paging.cursor : undefined;
    return sign.kind === 'next' && path !== undefined && this.#pages === 1 && body.at(path) === undefined;
  }

  #stoppedShort({ path }: Sign): Error {
    const text = `couldn't ${this.#action}: "${path}" says there is more after ${counted(this.#records, 'record')}`;
    const hint =
      'Give the input "paging": { next: FIELD }, { cursor: FIELD, parameter: NAME }, { last: FIELD, parameter: NAME }, { page: NAME } or { offset: NAME }.';
    return this.#errors.failed('MORE_PAGES', text, this.#paging === undefined ? hint : CHECK_PAGING);
  }

  #loop(fault: string): Error {
    return this.#errors.failed('PAGING_LOOP', `couldn't ${this.#action}: ${fault}`, CHECK_PAGING);
  }
}

function saysLast(signs: Sign[]): boolean {
  return signs.some(({ kind }) => kind === 'last') && !signs.some(({ kind }) => kind === 'more');
}

function isAddress(text: string | undefined): boolean {
  return /^(https?:\/\/|[/?])/i.test(text ?? '');
}
