import { databaseError } from '../database-errors.ts';
import { DataRefused } from '../table-writer.ts';
import { mysqlError } from './connect.ts';

interface ServerError {
  errno?: number;
  sqlState?: string;
  sqlMessage?: string;
}

const DATABASE_DENIED = 1044;

/** Bad values, broken constraints and a trigger's signal. */
const REFUSING_STATES = /^(2[23]|45)/;

/** Those with a general state: names that MySQL can't have, cut or wrong values, no default, checks, generated columns. */
const REFUSING_NUMBERS = [
  1059, 1103, 1118, 1166, 1264, 1265, 1292, 1300, 1364, 1366, 1406, 1416, 1526, 3105, 3643, 3819, 3854,
];

export function errnoOf(error: unknown): number {
  return (error as ServerError).errno ?? 0;
}

export function refusalIn({ errno = 0, sqlState = '', sqlMessage = '' }: ServerError): DataRefused | undefined {
  if (!REFUSING_STATES.test(sqlState) && !REFUSING_NUMBERS.includes(errno)) return undefined;
  const reason = sqlMessage
    .replace(/(value:?|entry|record|string:?) '(?:[\s\S]*(?= for (?:key|column|function) )|[\s\S]*$)/, '$1')
    .replace(/ at row \d+$|(?<=partition for value) .*/, '');
  return new DataRefused(reason);
}

export function writerError(error: unknown, connection: string): Error {
  // The driver keeps the statement on the error, and a statement holds rows.
  delete (error as { sql?: string }).sql;
  // Once connected, being denied the database means being denied the right to make temporary tables in it.
  if (errnoOf(error) === DATABASE_DENIED) {
    return databaseError('grant', connection, error, {
      hint: 'Grant its user CREATE TEMPORARY TABLES on the database.',
    });
  }
  return refusalIn(error as ServerError) ?? mysqlError(error, connection);
}
