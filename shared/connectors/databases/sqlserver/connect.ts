import { Connection, ConnectionError, Request } from 'tedious';
import { type DogearError, reasonOf } from '../../../base/errors.ts';
import type { OpenContext, SettingsOf } from '../../connectors.ts';
import { CONNECT_TIMEOUT, databaseError, networkTrouble, type Trouble } from '../database-errors.ts';
import { serverAddress } from '../server-address.ts';

class CarefulConnection extends Connection {
  /** The driver still parses a reply that has arrived, and at its end would crash for want of a request. */
  override close(): void {
    super.close();
    this.request = new Request('', () => undefined);
  }

  /** Left alone, the driver sends the password in the clear to a server that offers no TLS. */
  override async performTlsNegotiation(...args: Parameters<Connection['performTlsNegotiation']>): Promise<void> {
    if (this.config.options.encrypt !== false && !['ON', 'REQ'].includes(args[0].encryptionString)) {
      throw new ConnectionError('the server offers no encryption', 'EENCRYPT');
    }
    await super.performTlsNegotiation(...args);
  }
}

export async function connectSqlServer(settings: SettingsOf<'sqlserver'>, context: OpenContext): Promise<Connection> {
  const { host, port, database, user = '', password = '', tls } = serverAddress(settings, context, 1433);
  const connection = new CarefulConnection({
    server: host,
    authentication: { type: 'default', options: { userName: user, password } },
    options: {
      port,
      database,
      appName: 'dogear-read',
      encrypt: tls !== undefined,
      trustServerCertificate: tls?.verify === 'nothing',
      cryptoCredentialsDetails: { ca: tls?.ca },
      connectTimeout: CONNECT_TIMEOUT,
      requestTimeout: 0,
      maxRetriesOnTransientErrors: 0,
      packetSize: 16_384,
    },
  });
  // The statement under way, or the next one, reports a lost connection.
  connection.on('error', () => undefined);
  // The driver keeps only the last of a refused sign-in's errors, and the first says why.
  const refusals: unknown[] = [];
  const note = ({ number, message }: { number: number; message: string }): void =>
    void refusals.push(Object.assign(new Error(message), { number }));
  connection.on('errorMessage', note);
  const error = await new Promise((done) => connection.connect(done));
  connection.off('errorMessage', note);
  if (error == null) return connection;
  connection.close();
  throw sqlServerError(refusals[0] ?? error, context.name);
}

const ERRORS: [number[], Trouble][] = [
  [[18452, 18456, 18470, 18486, 18487, 18488, 40615], 'signIn'],
  [[911, 4060, 4063], 'database'],
  [[229, 230, 262, 297, 300, 916], 'grant'],
  [[596, 6005], 'lost'],
  [[1205, 1222, 10928, 10929, 40197, 40501, 40613, 49918, 49919, 49920], 'busy'],
];

const SYNTAX_ERRORS = [156, 319, 1033, 8155];

/** The first of the errors that a statement raised. */
export function serverErrorIn(error: unknown): { number?: number; code?: string; message: string } {
  return error instanceof AggregateError ? error.errors[0] : (error as Error);
}

export function sqlServerError(error: unknown, connection: string): DogearError {
  const { number, code, message } = serverErrorIn(error);
  if (number === undefined) {
    const other =
      code === 'ETIMEOUT' || /Failed to connect/.test(message) ? 'unreachable' : code === 'ELOGIN' ? 'signIn' : 'lost';
    return databaseError(code === 'EENCRYPT' ? 'tls' : (networkTrouble(reasonOf(error)) ?? other), connection, error);
  }
  return databaseError(ERRORS.find(([numbers]) => numbers.includes(number))?.[1] ?? 'sql', connection, error, {
    reason: message.replace(/value '.*'/s, 'value'),
    hint: SYNTAX_ERRORS.includes(number)
      ? 'The query is read as a subquery, so it must be one SELECT, with a name for each column and no OPTION clause.'
      : undefined,
  });
}
