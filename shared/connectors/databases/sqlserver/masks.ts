import { Failed } from '../../../base/errors.ts';
import type { SqlField } from '../sql-system.ts';
import type { SqlServerSession, SqlServerValue } from './session.ts';

// SQL Server masks any expression over a column that is masked for this user, and a masked number is 0. So a cell
// that can't be 0 shows a mask, also behind a view or in another database, where the catalog may be hidden.

/** SQL that gives 1, or 0 if one of the columns is masked. */
export function maskProbe(fields: SqlField[]): string {
  const never = [...new Set(fields.map(({ sql }) => `DATALENGTH(${sql}) < 0`))];
  return `CASE WHEN ${never.join(' OR ') || '1 = 0'} THEN 2 ELSE 1 END`;
}

/** The rows of `SELECT list from`. Throws in place of a row in which one of `fields` is masked. */
export async function* unmaskedRows(
  session: SqlServerSession,
  list: string[],
  fields: SqlField[],
  from: string,
): AsyncIterable<SqlServerValue[][]> {
  let masked = false;
  for await (const batch of session.stream(`SELECT ${[...list, maskProbe(fields)].join(', ')} ${from}`)) {
    masked = batch.some((row) => row.pop() === 0);
    if (masked) break;
    yield batch;
  }
  if (masked) throw await maskedColumns(session, fields, from);
}

export async function maskedColumns(session: SqlServerSession, fields: SqlField[], from: string): Promise<Failed> {
  const each = [...new Map(fields.map((field) => [field.name, field])).values()];
  let names: string[] = [];
  for await (const [row] of session.stream(`SELECT ${each.map((field) => maskProbe([field])).join(', ')} ${from}`)) {
    names = each.filter((_, place) => row?.[place] === 0).map(({ name }) => name);
    break;
  }
  const text = `Connection ${session.name} is shown masks in place of the values of ${names.join(', ') || 'a column'}`;
  return new Failed('COLUMN_MASKED', text, {
    hint: 'Give its user UNMASK (GRANT UNMASK TO the_user), or list the column in "exclude" if it is not the bookmark.',
  });
}
