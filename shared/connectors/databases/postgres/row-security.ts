import pg from 'pg';
import { Failed } from '../../../base/errors.ts';

/** The server's refusal to filter a reading while `row_security` is off. Its message names the table. */
export function hiddenRowsIn(cause: unknown, connection: string): Failed | undefined {
  if (!(cause instanceof pg.DatabaseError) || cause.routine !== 'check_enable_rls') return undefined;
  return new Failed(
    'ROW_SECURITY',
    `Row-level security may hide rows from connection ${connection}: ${cause.message}`,
    {
      cause,
      hint: 'To load every row, run ALTER ROLE … BYPASSRLS for its user (behind a view, for the view\'s owner). To load only the rows that the policies show, set "rowSecurity: true" on the input.',
    },
  );
}
