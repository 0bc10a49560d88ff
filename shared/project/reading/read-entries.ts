import type { z } from 'zod';
import { isMap } from '../../base/maps.ts';
import { suggest } from '../suggest.ts';
import type { Place } from './findings.ts';

// The project file is taken apart with these before its pieces are validated. A section with nothing in it is empty.

export function mapAt(value: unknown, place: Place): Record<string, unknown> {
  if (isMap(value)) return value;
  if (value != null) {
    const text = place.path.length === 0 ? 'is not a map' : `has a "${place.path.at(-1)}" that is not a map`;
    place.error('BAD_SETTING', text, 'Write each entry as "name: …" on a line of its own, with no "-" before it.');
  }
  return {};
}

export function listAt(value: unknown, place: Place): unknown[] {
  if (Array.isArray(value)) return value;
  if (value != null) {
    place.error('BAD_SETTING', `has a "${place.path.at(-1)}" that is not a list`, 'Start each entry with "- ".');
  }
  return [];
}

/** Reports the keys that `schema` doesn't have, and returns the settings under the others. */
export function settingsAt(value: unknown, schema: z.ZodObject, place: Place): Record<string, unknown> {
  const known = Object.keys(schema.shape);
  const entries = Object.entries(mapAt(value, place));
  for (const [key] of entries.filter(([key]) => !known.includes(key))) {
    place.key(key).error('UNKNOWN_KEY', `has no setting ${JSON.stringify(key)}`, suggest(key, known));
  }
  return Object.fromEntries(entries.filter(([key]) => known.includes(key)));
}

export function checkName(schema: z.ZodType, name: string, place: Place): void {
  const [text, hint] = schema.safeParse(name).error?.issues[0]?.message.split('\n') ?? [];
  if (text !== undefined) place.key().error('BAD_NAME', text, hint ?? '');
}

/** Counts, positions and values are stored by these names, and a name that every object has would seem to be there. */
export function checkStoredName(schema: z.ZodType, name: string, place: Place): void {
  if (name in Object.prototype) place.key().error('BAD_NAME', 'has a reserved name', `Use another, such as ${name}_1.`);
  else checkName(schema, name, place);
}
