import type { z } from 'zod';
import { isMap, own } from '../../base/maps.ts';
import { listed, suggest } from '../suggest.ts';
import type { Place, SettingPath } from './findings.ts';

type Issue = z.core.$ZodIssue;

/** Marks the issues for which the schema has no words of its own. */
const STANDARD = '\0';

const TYPE_NAMES: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map of settings',
  record: 'a map of settings',
};

/** The keys that an object does allow, by zod's list of those that it doesn't. */
const knownKeys = new WeakMap<string[], string[]>();

/**
 * Reports all that is wrong with `value`. If it is sound without the settings at fault, returns it without them, so
 * that later checks can report their findings too.
 */
export function validate<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  place: Place,
): z.output<Schema> | undefined {
  const result = schema.safeParse(value, { error: noteIssue });
  if (result.success) return result.data;
  const issues = result.error.issues.flatMap(likeliest);
  const meant = new Set(issues.flatMap((issue) => reportUnknownKeys(issue, place)));
  for (const issue of issues) {
    if (issue.code === 'unrecognized_keys') continue;
    const found = issue.path.reduce<unknown>(
      (inner, key) => (Object(inner) as Record<PropertyKey, unknown>)[key],
      value,
    );
    if (found !== undefined || !meant.has(suggest(String(issue.path.at(-1)), [String(issue.path.at(-1))]))) {
      reportValue(issue, found, place);
    }
  }
  if (!isMap(value)) return undefined;
  const faulty = issues.flatMap((issue) => issue.path[0] ?? (issue.code === 'unrecognized_keys' ? issue.keys : []));
  return schema.safeParse(Object.fromEntries(Object.entries(value).filter(([key]) => !faulty.includes(key)))).data;
}

function noteIssue(issue: z.core.$ZodRawIssue): string {
  if (issue.code === 'unrecognized_keys') {
    const { shape, keyType } = (issue.inst?._zod.def ?? {}) as { shape?: object; keyType?: { options?: string[] } };
    knownKeys.set(issue.keys, shape ? Object.keys(shape) : (keyType?.options ?? []));
  }
  return STANDARD;
}

/** Of a union's branches, the issues of the one that the writer most likely meant. */
function likeliest(issue: Issue): Issue[] {
  if (issue.code !== 'invalid_union' || issue.message !== STANDARD) return [issue];
  const branches = issue.errors.map((branch) => branch.flatMap(likeliest));
  const weight = (branch: Issue[]): number =>
    branch.reduce((sum, inner) => sum + (inner.code === 'unrecognized_keys' ? inner.keys.length : 1), 0);
  const [best] = branches
    .filter((branch) => !branch.some((inner) => inner.path.length === 0 && expectedTypes(inner).length > 0))
    .sort((a, b) => weight(a) - weight(b));
  return best?.map((inner) => ({ ...inner, path: [...issue.path, ...inner.path] })) ?? [issue];
}

function expectedTypes(issue: Issue): string[] {
  if (issue.code === 'invalid_type') return [own(TYPE_NAMES, issue.expected) ?? issue.expected];
  if (issue.code !== 'invalid_union' || !issue.errors.every((branch) => branch[0]?.path.length === 0)) return [];
  const each = issue.errors.map((branch) => branch.flatMap(expectedTypes));
  const all = each.every((types) => types.length > 0) ? [...new Set(each.flat())] : [];
  // Where text will do, a number or a boolean is only taken as text.
  return all.filter((type) => !all.includes('text') || (type !== TYPE_NAMES.number && type !== TYPE_NAMES.boolean));
}

function allowedValues(issue: Issue): string[] | undefined {
  if (issue.code === 'invalid_value') return issue.values.map(String);
  if (issue.code === 'invalid_key') return issue.issues.map(allowedValues)[0];
  return issue.code === 'invalid_union' && 'options' in issue ? issue.options?.map(String) : undefined;
}

function nameOf(path: PropertyKey[]): string {
  return `"${path.filter((key) => typeof key === 'string').join('.')}"`;
}

/** Returns the hints that it gave. */
function reportUnknownKeys(issue: Issue, place: Place): string[] {
  if (issue.code !== 'unrecognized_keys') return [];
  return issue.keys.map((key) => {
    const hint = issue.message === STANDARD ? suggest(key, knownKeys.get(issue.keys) ?? []) : issue.message;
    const text = `has no setting ${nameOf([...issue.path, key])}`;
    place.key(...(issue.path as SettingPath), key).error('UNKNOWN_KEY', text, hint);
    return hint;
  });
}

/** Never quotes the value, which could be a password, unless it is one of a fixed few. */
function reportValue(issue: Issue, found: unknown, place: Place): void {
  const path = issue.path as SettingPath;
  if (path.length > 0 && place.at(...path).hasErrors()) return;
  const allowed = allowedValues(issue);
  const kinds = allowed ?? expectedTypes(issue);
  const fix = kinds.length > 0 ? `It should be ${listed(kinds)}.` : 'See docs/project-file.md.';
  const wrong = (text: string, hint = fix): void =>
    (issue.code === 'invalid_key' ? place.key(...path) : place.at(...path)).error(
      'BAD_SETTING',
      path.length === 0 ? text : `has a setting ${nameOf(path)} that ${text}`,
      hint,
    );
  const message = issue.code === 'invalid_key' ? (issue.issues[0]?.message ?? STANDARD) : issue.message;

  if (message !== STANDARD) {
    const [text = '', hint] = message.split('\n');
    if (hint === undefined) wrong("can't be used", text);
    else wrong(text, hint);
  } else if (found === undefined) place.at(...path).error('MISSING_SETTING', `needs ${nameOf(path)}`, `Add it. ${fix}`);
  else if (found === null) wrong('has no value');
  else if (issue.code === 'invalid_key') wrong('is not known', suggest(String(path.at(-1)), allowed ?? []));
  else if (allowed && typeof found === 'string') wrong(`can't be ${JSON.stringify(found)}`, suggest(found, allowed));
  else if (issue.code === 'too_small' && typeof found !== 'number') wrong('is empty', 'Fill it in, or remove it.');
  else if (issue.code === 'too_small') wrong('is too small', `Use ${issue.minimum} or more.`);
  else if (issue.code === 'too_big') wrong('is too large', `Use at most ${issue.maximum}.`);
  else wrong('is of the wrong kind');
}
