import { JsonText } from '../json-text.ts';
import { letters } from '../paging-signs.ts';
import type { RequestFor } from '../request-for.ts';
import { withMember, withParameter } from './page-request.ts';

// The size of a page is among the input's own parameters, so it can only be known by its name.

export interface PageAsked {
  url: URL;
  request: RequestFor<'http'>;
}

const SIZE =
  /^((page|batch)?(size|limit)|(results|items|records|rows)?perpage|max(results|items|records|count)|count|first|top|take|rows)$/;

export function sizesAsked({ url, request }: PageAsked): number[] {
  return [...sizesInSearch(url), ...sizesInBody(request.body)].map(([, value]) => Number(value.replaceAll('"', '')));
}

/** The same page with two records, if it is asked for with one. */
export function withRoomForTwo({ url, request }: PageAsked): PageAsked | undefined {
  const [name] = sizesInSearch(url).find(([, value]) => value === '1') ?? [];
  if (name !== undefined) return { url: withParameter(url, name, '2'), request };
  const [path, text] = sizesInBody(request.body).find(([, value]) => value === '1' || value === '"1"') ?? [];
  if (request.body === undefined || path === undefined || text === undefined) return undefined;
  return { url, request: { ...request, body: withMember(new JsonText(request.body), path, text.replace('1', '2')) } };
}

function sizesInSearch(url: URL): [name: string, value: string][] {
  return [...url.searchParams].filter(([name]) => SIZE.test(letters(name)));
}

function sizesInBody(body = '{}', prefix = ''): [path: string, json: string][] {
  return [...new JsonText(body).members].flatMap(([name, { isObject, text }]): [string, string][] => {
    if (isObject) return sizesInBody(text, `${prefix}${name}.`);
    return SIZE.test(letters(name)) ? [[prefix + name, text]] : [];
  });
}
