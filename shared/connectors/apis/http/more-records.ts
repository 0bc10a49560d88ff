import { Failed, isTransient } from '../../../base/errors.ts';
import type { HttpPaging } from '../../../project/model.ts';
import { JsonText } from '../json-text.ts';
import { signsIn } from '../paging-signs.ts';
import { IN_BODY, withParameter } from './page-request.ts';
import { type PageAsked, sizesAsked } from './page-size.ts';
import type { HttpPage } from './paging.ts';

// One record, and then a page that only repeats it: that is a source of one record, or an API whose pages hold one.

type ByLast = Extract<HttpPaging, { last: string }>;

/** A page that `isGuess` names an id that may not exist, so a failure isn't worth waiting out. */
type ReadPage = (url: URL, isGuess: boolean) => Promise<HttpPage>;

/** Whether there are records beside the one on the `first` page. `unanswered`: the API failed when it was asked. */
export async function seekMoreRecords(
  first: PageAsked,
  paging: ByLast,
  record: string,
  read: ReadPage,
): Promise<'found' | 'none' | 'unanswered'> {
  const bound = boundIn(first, paging);
  const { ids, isUnanswered } = await idsBeyond(first.url, paging, new JsonText(record).at(paging.last), bound, read);
  // Asked last, so that a record which has only just arrived shows on this page, if there is room for it.
  const page = await read(first.url, false);
  // A total commonly takes no notice of the paging parameter, so it counts what lies behind a bookmark there.
  const hasTotal = bound === undefined && countsSeveral(page, first);
  if (page.records.length === 1 && (hasTotal || ids.some((id) => id !== onlyId(page, paging)))) return 'found';
  return isUnanswered ? 'unanswered' : 'none';
}

/** What the input itself sends in the paging parameter. */
function boundIn({ url, request }: PageAsked, { parameter, inBody }: ByLast): string | undefined {
  if (inBody) return new JsonText(request.body ?? '{}').at(parameter)?.scalar;
  return url.searchParams.get(parameter) || undefined;
}

/** The API may sort either way, so both neighbours are asked for, unless a `bound` shows which side is wanted. */
async function idsBeyond(
  url: URL,
  paging: ByLast,
  own: JsonText | undefined,
  bound: string | undefined,
  read: ReadPage,
): Promise<{ ids: bigint[]; isUnanswered: boolean }> {
  const found = { ids: [] as bigint[], isUnanswered: false };
  const id = wholeNumber(own?.scalar);
  if (own === undefined || id === undefined) return found;
  const steps = bound === undefined ? [1n, -1n] : [id < (wholeNumber(bound) ?? id) ? -1n : 1n];
  for (const step of steps) {
    const asked = paging.inBody
      ? withParameter(url, IN_BODY, own.text.replace(`${id}`, `${id + step}`))
      : withParameter(url, paging.parameter, `${id + step}`);
    try {
      const other = onlyId(await read(asked, true), paging);
      if (other !== undefined && (other - id) * step > 0n) found.ids.push(other);
    } catch (error) {
      // Some APIs refuse an id that they don't have.
      if (isTransient(error)) found.isUnanswered = true;
      else if (!(error instanceof Failed)) throw error;
    }
  }
  return found;
}

function onlyId({ records: [record, ...others] }: HttpPage, { last }: ByLast): bigint | undefined {
  return record === undefined || others.length > 0 ? undefined : wholeNumber(new JsonText(record).at(last)?.scalar);
}

function wholeNumber(text = ''): bigint | undefined {
  return /^(0|-?[1-9]\d*)$/.test(text) ? BigInt(text) : undefined;
}

/** A bare `count` may only repeat the size that was asked for. */
function countsSeveral({ body, reply }: HttpPage, asked: PageAsked): boolean {
  return signsIn(body, reply.headers).some(
    ({ kind, path, count = 0 }) =>
      kind === 'records' && count > 1 && !(/(^|\.)count$/i.test(path) && sizesAsked(asked).includes(count)),
  );
}
