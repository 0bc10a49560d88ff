import { attempt } from 'es-toolkit';
import { Failed } from '../base/errors.ts';
import { isMap, own } from '../base/maps.ts';
import type { Setting } from '../project/connections/setting.ts';
import type { Endpoint } from './connectors.ts';

/** Where `{ env }` and `{ secret }` settings get their values. */
export interface SettingSources {
  env: Record<string, string | undefined>;
  /** Never cached between connections, so a rotated secret is seen at once. */
  secret(id: string): Promise<string>;
}

/** The names that RDS and other secrets use for our settings. */
const SECRET_FIELDS: Record<string, string> = { username: 'user', dbname: 'database' };

export async function resolveSettings(endpoint: Endpoint, sources: SettingSources): Promise<Record<string, unknown>> {
  const secrets = new Map<string, Promise<string>>();
  const fail = (key: string, text: string, hint: string): never => {
    throw new Failed('SETTING_MISSING', `Connection ${endpoint.name}: "${key}" ${text}`, { hint });
  };

  function fieldsOf(key: string, json: string): Record<string, unknown> {
    // The parser's message would quote the secret.
    const [, fields] = attempt((): unknown => JSON.parse(json));
    if (isMap(fields)) return fields;
    return fail(key, 'should hold a JSON object, and holds something else', 'Correct the secret or variable.');
  }

  async function resolve(key: string, value: unknown): Promise<unknown> {
    if (typeof value === 'number' || typeof value === 'boolean') return String(value);
    if (!isMap(value)) return value;
    if (!isReference(value)) {
      const entries = Object.entries(value).map(async ([name, inner]) => [name, await resolve(name, inner)]);
      return Object.fromEntries(await Promise.all(entries));
    }
    if ('env' in value) {
      const text = sources.env[value.env];
      return (
        text ?? fail(key, `comes from the environment variable ${value.env}, which is not set`, `Set ${value.env}.`)
      );
    }
    const fetching = secrets.get(value.secret) ?? sources.secret(value.secret);
    secrets.set(value.secret, fetching);
    const text = await fetching;
    if (value.key === undefined) return text;
    const field = fieldsOf(key, text)[value.key];
    if (field == null)
      fail(key, `comes from the field "${value.key}" of ${value.secret}, which has none`, 'Correct "key".');
    return typeof field === 'object' ? JSON.stringify(field) : String(field);
  }

  const settings = (await resolve('', { ...endpoint.settings })) as Record<string, unknown>;
  if (typeof settings.credentials !== 'string') return settings;
  const inUrl = placeIn(settings.url);
  for (const [field, value] of Object.entries(fieldsOf('credentials', settings.credentials))) {
    const key = own(SECRET_FIELDS, field) ?? field;
    if (value !== null && typeof value !== 'object' && !own(inUrl, key)) settings[key] ??= String(value);
  }
  return settings;
}

/** Where a URL leads. A setting replaces a URL's part, so a secret's own host or database must not become one. */
function placeIn(written: unknown): Record<string, string | null> {
  const url = URL.parse(String(written));
  if (url === null) return {};
  const { hostname, port, pathname, searchParams } = url;
  return {
    host: hostname || searchParams.get('host'),
    port: port || searchParams.get('port'),
    database: pathname.slice(1) || searchParams.get('database') || searchParams.get('dbname'),
  };
}

function isReference(value: object): value is Extract<Setting, object> {
  return !('type' in value) && ('env' in value || 'secret' in value);
}
