import { type Failed, reasonOf } from '../../../base/errors.ts';
import { sqlSyntax } from '../../../project/sql/syntax.ts';
import { unfitValue } from '../csv-stream.ts';
import type { SqlField } from '../sql-system.ts';

/** Values that the server holds and a column's type has no room for. */
const UNFIT = {
  nan: "NaN, which a decimal in an output can't hold",
  bc: "a date before the year 1, which an output can't hold",
  far: "a time after the year 294246, which an output can't hold",
};

type Unfit = keyof typeof UNFIT;

export function unfitCell(column: string, what: Unfit): Failed {
  const hint = `Correct the row, or use a query that selects CAST(${sqlSyntax.postgres.quoteName(column)} AS text).`;
  return unfitValue(column, UNFIT[what], hint);
}

/** The column, unless `condition` holds. SQL can only raise an error through a bad cast. */
export function failingIf(condition: string, { sql, name, nativeType }: SqlField, what: Unfit): string {
  const mark = `dogear-unfit-${what}-${Buffer.from(name).toString('hex')}`;
  return `CASE WHEN ${condition} THEN ('${mark}' || left(${sql}::text, 0))::${nativeType} ELSE ${sql} END`;
}

/** The failure that `failingIf` raised, if this is one. */
export function unfitIn(error: unknown): Failed | undefined {
  const [, what, hex] = /"dogear-unfit-(nan|bc)-([\da-f]+)"/.exec(reasonOf(error)) ?? [];
  return hex === undefined ? undefined : unfitCell(Buffer.from(hex, 'hex').toString(), what as Unfit);
}
