import pg from 'pg';
import { type DogearError, Failed, reasonOf } from '../../../base/errors.ts';
import type { OpenContext, SettingsOf } from '../../connectors.ts';
import { CONNECT_TIMEOUT, databaseError, networkTrouble, type Trouble } from '../database-errors.ts';
import { withIamHint, withToken } from '../iam-sign-in.ts';
import { serverAddress } from '../server-address.ts';

interface ClientOptions extends Pick<pg.ClientConfig, 'stream'> {
  applicationName?: string;
  oldestVersion?: number;
}

/** A connected client, with the server's own session settings. */
export async function connectPostgres(
  settings: SettingsOf<'postgres'>,
  context: OpenContext,
  { applicationName = 'dogear', oldestVersion = 0, stream }: ClientOptions = {},
): Promise<pg.Client> {
  const { tls, parameters, password, ...address } = await withToken(
    serverAddress(settings, context, 5432),
    settings,
    context,
  );
  const client = new pg.Client({
    ...address,
    stream,
    // A function, so that the driver never turns to PGPASSWORD or ~/.pgpass.
    password: () => password ?? '',
    ssl: tls !== undefined && {
      ca: tls.ca,
      cert: tls.cert,
      key: tls.key,
      rejectUnauthorized: tls.verify !== 'nothing',
      ...(tls.verify === 'chain' && { checkServerIdentity: () => undefined }),
    },
    options: parameters.options,
    application_name: applicationName,
    connectionTimeoutMillis: CONNECT_TIMEOUT,
    keepAlive: true,
    keepAliveInitialDelayMillis: 30_000,
  });
  // The statement under way, or the next one, reports a lost connection.
  client.on('error', () => undefined);
  let version = '';
  client.connection.on('parameterStatus', ({ parameterName, parameterValue }) => {
    if (parameterName === 'server_version') version = parameterValue;
  });
  try {
    await client.connect();
    if (Number.parseInt(version, 10) < oldestVersion) {
      const text = `Connection ${context.name} is to PostgreSQL ${version}. Dogear needs ${oldestVersion} or later`;
      throw new Failed('SERVER_TOO_OLD', text, { hint: 'Upgrade the server.' });
    }
    return client;
  } catch (error) {
    client.connection.stream.destroy();
    throw withIamHint(postgresError(error, context.name), settings);
  }
}

const STATES: [RegExp, Trouble][] = [
  [/^28/, 'signIn'],
  [/^3D000/, 'database'],
  [/^42501/, 'grant'],
  [/^(08(?!P01)|57P0[125]|25P03)/, 'lost'],
  [/^(40|53|55P03|57P03)/, 'busy'],
];

/** Any error from the driver, as one that names the connection and the fix. */
export function postgresError(error: unknown, connection: string): DogearError {
  if (!(error instanceof pg.DatabaseError)) return databaseError(driverTrouble(error), connection, error);
  const state = error.code ?? '';
  // The message of a data error ends with the value.
  const reason = state.startsWith('22') ? error.message.replace(/: ".*"$/s, '') : error.message;
  const hint =
    state === '57014' ? 'If it timed out, raise statement_timeout for this user, or set maxRows.' : error.hint;
  return databaseError(STATES.find(([states]) => states.test(state))?.[1] ?? 'sql', connection, error, {
    reason,
    hint,
  });
}

function driverTrouble(error: unknown): Trouble {
  const reason = reasonOf(error);
  if (/SASL|password/.test(reason)) return 'signIn';
  return networkTrouble(error) ?? (/timeout/.test(reason) ? 'unreachable' : 'lost');
}
