import type { Bound } from '../../bookmarks/position.ts';
import { type Placed, parseTime, place } from './bound-values.ts';
import type { Selection } from './database.ts';
import type { SqlDialect, SqlField } from './sql-system.ts';

export function keySql(field: SqlField, dialect: SqlDialect): string {
  return dialect.keyOf?.(field)?.sql ?? field.sql;
}

/** Conditions that must all hold. `ordering` starts with the `bookmarked` bookmark columns. */
export function conditions(
  selection: Selection,
  ordering: SqlField[],
  bookmarked: number,
  dialect: SqlDialect,
): string[] {
  // A NOT NULL column is never asked: MySQL answers IS NULL with its zero dates.
  const nulls = ordering
    .slice(0, bookmarked)
    .flatMap(
      (field) =>
        dialect.keyOf?.(field)?.isNull ??
        dialect.isUnordered?.(field) ??
        (field.nullable ? `${field.sql} IS NULL` : []),
    );
  if (selection === 'nulls') return [`(${nulls.join(' OR ') || '1 = 0'})`];
  const needed = selection.filter((bound) => !selection.some((other) => implies(other, bound, ordering, dialect)));
  return [
    ...needed.flatMap((bound) => [...near(bound, ordering, dialect), compare(bound, ordering, dialect)]),
    ...nulls.map((isNull) => `NOT (${isNull})`),
  ];
}

/** Whether one bound stops short of another on the same side, so that the server needn't test both for every row. */
function implies(tight: Bound, loose: Bound, [field]: SqlField[], dialect: SqlDialect): boolean {
  if (field === undefined || dialect.keyOf?.(field) !== undefined || tight.op[0] !== loose.op[0]) return false;
  const [inner, outer] = [tight, loose].map(({ values: [value] }) => rankOf(field, value, dialect));
  if (inner === undefined || outer === undefined) return false;
  return tight.op.startsWith('>') ? inner > outer : inner < outer;
}

/** What sorts as the server sorts the value. That is sure only for a whole number, or a time that needs no rounding. */
function rankOf(field: SqlField, value: string | undefined, dialect: SqlDialect): bigint | string | undefined {
  const isWhole = field.type === 'integer' && field.kind === 'number' && dialect.looseNumbers !== true;
  if (value === undefined || !(isWhole || (field.kind === 'date-time' && parseTime(value)))) return undefined;
  const placed = place(field, value, dialect);
  if (placed.lies !== 'at') return undefined;
  return isWhole ? BigInt(placed.value) : placed.value;
}

function near({ op, values: [value] }: Bound, [field]: SqlField[], dialect: SqlDialect): string[] {
  if (field === undefined || value === undefined) return [];
  const condition = dialect.keyOf?.(field)?.near(op.startsWith('>') ? 'above' : 'below', value);
  return condition === undefined ? [] : [condition];
}

/** Written as `a >= x AND (a > x OR b > y)`, the one form that both PostgreSQL and MySQL seek on. */
function compare(
  { op, values: [value, ...values] }: Bound,
  [field, ...fields]: SqlField[],
  dialect: SqlDialect,
): string {
  if (value === undefined) return op.endsWith('=') ? '1 = 1' : '1 = 0';
  if (field === undefined) throw new RangeError('A bound has more values than there are ordering columns');
  const placed = place(field, value, dialect);
  const test = (operator: string): string =>
    `${keySql(field, dialect)} ${operator} ${dialect.literal(field, placed.value)}`;
  if (placed.lies !== 'at') return test(betweenValues(op, placed));
  if (values.length === 0) return test(op);
  const strict = op.slice(0, 1);
  return `${test(`${strict}=`)} AND (${test(strict)} OR ${compare({ op, values }, fields, dialect)})`;
}

/** No row equals the value, so later columns don't count. */
function betweenValues(op: Bound['op'], { lies }: Placed): Bound['op'] {
  if (op.startsWith('>')) return lies === 'after' ? '>' : '>=';
  return lies === 'after' ? '<=' : '<';
}
