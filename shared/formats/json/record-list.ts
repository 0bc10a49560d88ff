import { membersOf } from '../../base/split-json.ts';

/** Each level reads the text again, and no wrapper around records is deeper than this. */
const MOST_LEVELS = 10;

/** The keys that lead to a record's shallowest list of objects, among those that `records` can name. */
export function pathToList(fields: { key: string; value: string | null }[]): string[] | undefined {
  let level = fields.map(({ key, value }) => ({ path: [key], value: value ?? '' }));
  for (let depth = 0; depth < MOST_LEVELS; depth++) {
    const named = level.filter(({ path }) => path.every((key) => key !== '' && !key.includes('.')));
    const list = named.find(({ value }) => /^\[\s*\{/.test(value));
    if (list !== undefined) return list.path;
    level = named
      .filter(({ value }) => value.startsWith('{'))
      .flatMap(({ path, value: object }) => membersOf(object).map(([key, value]) => ({ path: [...path, key], value })));
  }
  return undefined;
}
