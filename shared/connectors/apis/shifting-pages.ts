import { hash } from 'node:crypto';
import { JsonText } from './json-text.ts';

/** How the page before ended. */
export interface PageEnd {
  records: number;
  /** Stands for its last record. */
  last: string;
  /** An earlier page was longer, so this one should be the last. */
  short: boolean;
}

const COUNTING = /^\$?(offset|skip|start_?(at|index)|page(_?(number|num|no))?|page\[(number|offset)\])$/i;

/** Whether an address finds its page by counting records or pages. */
export function countsPages(url: URL): boolean {
  return [...url.searchParams].some(([name, value]) => COUNTING.test(name) && /^\d+$/.test(value));
}

export function endOf(records: string[], key: string[] | undefined, before?: PageEnd): PageEnd | undefined {
  const last = records.at(-1);
  if (last === undefined) return undefined;
  return { records: records.length, last: markOf(last, key), short: records.length < (before?.records ?? 0) };
}

/**
 * Counted pages shift when a record before them comes or goes, which would repeat or skip one. So the page before is
 * read again. Gives the records that slid into it unread, or undefined if the shift can't be made good. With a `key`
 * the caller drops repeats.
 */
export async function recordsSkipped(
  before: PageEnd,
  page: string[],
  key: string[] | undefined,
  readBefore: () => Promise<string[]>,
): Promise<string[] | undefined> {
  const isLast = (record: string | undefined): boolean => record !== undefined && markOf(record, key) === before.last;
  if (page.length === 0 && before.short) return [];
  const again = await readBefore();
  if (isLast(again[before.records - 1]) && (page.length === 0 || again.length === before.records)) return [];
  if (key === undefined) return undefined;
  const place = again.findIndex(isLast);
  if (place >= 0) return again.slice(place + 1);
  return page.some(isLast) ? [] : undefined;
}

/** The key or id where there is one, as the rest of a record may differ from one request to the next. */
function markOf(text: string, key = ['id']): string {
  const record = new JsonText(text);
  const values = key.map((path) => record.at(path)?.scalar);
  return hash('sha256', values.includes(undefined) ? text : JSON.stringify(values), 'base64url');
}
