import { sqlSyntax } from '../../../project/sql/syntax.ts';
import { isNumber } from '../bound-values.ts';
import { type SqlDialect, type SqlField, standardLimit } from '../sql-system.ts';
import { timeKey } from './time-key.ts';
import { misfit } from './values.ts';

const syntax = sqlSyntax.sqlite;

/** SQLite may read a decimal fraction one bit off, so a double is written as a whole number times powers of two. */
function exactReal(real: number): string {
  if (!Number.isFinite(real)) return real > 0 ? '9e999' : '-9e999';
  let [whole, steps] = [real, ''];
  for (; !Number.isInteger(whole); whole *= 256) steps += ' / 256';
  for (; Math.abs(whole) >= 2 ** 62; whole /= 256) steps += ' * 256';
  return `(${BigInt(whole)} * 1.0${steps})`;
}

function numberLiteral(field: SqlField, value: string): string {
  const isInteger = /^-?\d+$/.test(value) && BigInt.asIntN(64, BigInt(value)) === BigInt(value);
  return isInteger && field.type !== 'double' ? value : exactReal(Number(value));
}

export const sqliteDialect: SqlDialect = {
  syntax,
  keyOf: ({ sql, kind }) => (kind === 'date-time' ? timeKey(sql) : undefined),
  tupleText({ sql, kind }) {
    if (kind === 'binary') return `'0x' || lower(hex(${sql}))`;
    return `CASE typeof(${sql}) WHEN 'text' THEN CAST(${sql} AS BLOB) ELSE ${sql} END`;
  },
  tupleValue(field, text) {
    if (field.kind === 'number' && !isNumber(text) && !/^-?Infinity$/.test(text)) throw misfit(field, 'text', 'number');
    return text;
  },
  literal(field, value) {
    const { kind } = field;
    if (kind === 'binary') return `x'${value.slice(2)}'`;
    if (kind === 'number' || (kind === 'any' && isNumber(value))) return numberLiteral(field, value);
    if (kind !== 'date-time') return value.split('\0').map(syntax.quoteText).join(' || char(0) || ');
    return `'${value.replace('T', ' ').replace('.', '')}'`;
  },
  floorTime: (_, time) => time,
  looseNumbers: true,
  otherNumbers: /^-?Infinity$/,
  nullOf: () => 'NULL',
  limit: standardLimit,
  count: 'count(*)',
};
