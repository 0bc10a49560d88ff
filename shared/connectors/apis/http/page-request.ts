import { pagingParameter } from '../../../project/model.ts';
import type { WebRequest } from '../exchange.ts';
import { JsonText, objectText } from '../json-text.ts';
import type { RequestFor } from '../request-for.ts';

/** Each page is known by an address. One that is asked for in the body has its value, as JSON, under this name there. */
export const IN_BODY = 'dogear-in-body';

/** What to send for the page with this address. */
export function pageRequest(page: URL, { body, paging }: RequestFor<'http'>): Pick<WebRequest, 'url' | 'body'> {
  const value = page.searchParams.get(IN_BODY);
  const path = paging && pagingParameter(paging);
  if (value === null || body === undefined || path === undefined) return { url: page, body };
  return { url: withParameter(page, IN_BODY, undefined), body: withMember(new JsonText(body), path, value) };
}

/** A name that the object has is taken whole, though it holds dots. */
export function withMember({ members }: JsonText, path: string, value: string): string {
  const [name = '', ...rest] = members.has(path) ? [path] : path.split('.');
  const text = rest.length === 0 ? value : withMember(members.get(name) ?? new JsonText('{}'), rest.join('.'), value);
  const all = new Map([...members].map(([key, member]) => [key, member.text]));
  return objectText([...all.set(name, text)]);
}

/** Leaves the other parameters exactly as they are written. */
export function withParameter(url: URL, name: string, value: string | undefined): URL {
  const others = url.search.slice(1).split('&');
  const kept = others.filter((pair) => pair !== '' && !new URLSearchParams(pair).has(name));
  const changed = new URL(url);
  if (value !== undefined) kept.push(`${encodeURIComponent(name)}=${encodeURIComponent(value)}`);
  changed.search = kept.join('&');
  return changed;
}
