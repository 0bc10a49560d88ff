import { own } from '../../base/maps.ts';
import { type Environment, environments } from '../../base/scope.ts';
import { type ConnectionKind, connectionKinds } from '../connection-kinds.ts';
import { type ConnectionSettings, connectionSettings } from '../connections/index.ts';
import type { Connection } from '../model.ts';
import { anyConnection } from '../schema/project-file.ts';
import { name as nameSchema } from '../schema/values.ts';
import { suggest } from '../suggest.ts';
import type { Place } from './findings.ts';
import { checkName, mapAt } from './read-entries.ts';
import { validate } from './validate.ts';

/** A connection as far as it could be read. */
export interface DeclaredConnection {
  kind?: ConnectionKind;
  /** Left out if it has errors. */
  connection?: Connection;
}

export type DeclaredConnections = Record<string, DeclaredConnection>;

const access = anyConnection.pick({ productionAccess: true });

export function readConnections(section: unknown, file: Place): DeclaredConnections {
  const entries = Object.entries(mapAt(section, file.at('connections')));
  return Object.fromEntries(
    entries.map(([name, raw]) => [
      name,
      readConnection(name, raw, file.part(`connection ${name}`, ['connections', name])),
    ]),
  );
}

function readConnection(name: string, raw: unknown, place: Place): DeclaredConnection {
  checkName(nameSchema, name, place);
  const { productionAccess, environments: overrides, ...written } = mapAt(raw, place);
  const kind = typeof written.type === 'string' ? own<ConnectionKind>(connectionKinds, written.type) : undefined;
  const who = validate(access, { productionAccess }, place);
  const base = readSettings(written, place);
  const settings = Object.fromEntries(environments.map((environment) => [environment, base]));

  for (const [environment, override] of Object.entries(mapAt(overrides, place.at('environments')))) {
    if (!Object.hasOwn(settings, environment)) {
      const hint = suggest(environment, environments);
      place.key('environments', environment).error('UNKNOWN_KEY', `has no environment "${environment}"`, hint);
      continue;
    }
    const here = place.part(`connection ${name} in ${environment}`, ['environments', environment]);
    const replacement = readSettings({ type: written.type, ...mapAt(override, here) }, here);
    settings[environment] = replacement;
    if (replacement !== undefined && kind !== undefined && connectionKinds[replacement.type] !== kind) {
      const text = `is of type ${replacement.type}, which can't stand in for ${written.type}`;
      here
        .at('type')
        .error(
          'WRONG_CONNECTION_TYPE',
          text,
          'Replace a file store with a file store, and a database with a database.',
        );
    }
  }
  if (place.hasErrors()) return { kind };
  return { kind, connection: { name, ...who, settings: settings as Record<Environment, ConnectionSettings> } };
}

function readSettings(written: Record<string, unknown>, place: Place): ConnectionSettings | undefined {
  for (const [key, value] of Object.entries(written)) {
    const [, variable] = /^\$\{(?:env[:.])?([A-Za-z_]\w*)\}$/.exec(typeof value === 'string' ? value : '') ?? [];
    if (variable === undefined) continue;
    const hint = `To use an environment variable, write { env: ${variable} }.`;
    place.at(key).error('MISPLACED_VARIABLE', `has a variable in "${key}", where none is filled in`, hint);
  }
  return validate(connectionSettings, written, place);
}
