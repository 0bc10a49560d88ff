import type { Page, PageRequest } from '../shared/admin/operations.ts';
import { Refused } from '../shared/base/errors.ts';
import type { Values } from '../shared/base/scope.ts';
import type { OptionSpec } from './command.ts';

// Options that several commands share, and how to read them.

export const paramOption: OptionSpec = {
  flags: '--param <name=value>',
  help: "A parameter's value; repeat it for each parameter",
  repeatable: true,
};

export const dateOption: OptionSpec = {
  flags: '--date <YYYY-MM-DD>',
  help: 'The day that ${date} stands for (default: today)',
};

export const sessionOption: OptionSpec = { flags: '--session <time>', help: 'The tick of the schedule to run for' };

export const searchOption: OptionSpec = { flags: '--search <text>', help: 'Only those that hold this text' };

export function limitOption(fallback: number | 'all'): OptionSpec {
  return { flags: '--limit <count>', help: `How many to list, or "all" (default: ${fallback})` };
}

export function badUsage(text: string, hint: string): Refused {
  return new Refused('BAD_USAGE', text, { hint });
}

/** Undefined if none was given. */
export function valuesOf(params: string[] | undefined): Values | undefined {
  if (params === undefined) return undefined;
  const values = new Map<string, string>();
  for (const param of params) {
    const [, name, value = ''] = /^([^=]+)=(.*)$/s.exec(param) ?? [];
    if (name === undefined) throw badUsage(`--param ${param} is not a name and a value`, 'Write --param name=value.');
    if (values.has(name)) throw badUsage(`--param gives ${name} twice`, 'Use one command for each value.');
    values.set(name, value);
  }
  return Object.fromEntries(values);
}

export function limitOf(written: string): number {
  if (written === 'all') return Number.POSITIVE_INFINITY;
  if (/^[1-9]\d*$/.test(written)) return Number(written);
  throw badUsage(`--limit ${written} is not a count`, 'Give a number from 1, or "all".');
}

const PAGE_SIZE = 200;

/** Joins pages until the list under `key` has `limit` entries. `next` stays set if there are more. */
export async function allPages<Key extends string, Result extends Page & Record<Key, unknown[]>>(
  key: Key,
  limit: number,
  fetchPage: (page: PageRequest) => Promise<Result>,
): Promise<Result> {
  const result = await fetchPage({ limit: Math.min(limit, PAGE_SIZE) });
  while (result.next !== undefined && result[key].length < limit) {
    const page = await fetchPage({ limit: Math.min(limit - result[key].length, PAGE_SIZE), cursor: result.next });
    result[key].push(...page[key]);
    result.next = page.next;
  }
  return result;
}
