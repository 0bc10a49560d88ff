import { sqlSyntax } from '../../../project/sql/syntax.ts';
import { cutFraction } from '../bound-values.ts';
import { type SqlDialect, type SqlField, standardLimit } from '../sql-system.ts';
import { failingIf } from './unfit.ts';

const syntax = sqlSyntax.postgres;

export const postgresDialect: SqlDialect = {
  syntax,
  tupleText: ({ sql, kind }) => (kind === 'binary' ? `'0x' || encode(${sql}, 'hex')` : sql),
  tupleValue({ type }, text) {
    if (type !== 'timestamp' && type !== 'timestamptz') return text;
    const iso = (_: string, day: string, time: string, fraction = '', zone = ''): string =>
      `${day}T${time}.${fraction.padEnd(6, '0')}${zone && 'Z'}`;
    return text.replace(/^(\S+) ([\d:]+)(?:\.(\d+))?(\+00)?/, iso);
  },
  // A quoted literal with no type takes the column's.
  literal({ kind, type }, value) {
    if (kind === 'binary') return syntax.quoteText(`\\x${value.slice(2)}`);
    return type === 'integer' ? value : syntax.quoteText(value);
  },
  floorTime: (_, time) => cutFraction(time, 6),
  otherTimes: /^-?infinity$|^\d{5,}-| BC$/,
  otherNumbers: /^(NaN|-?Infinity)$/,
  // A plain conversion gives a real digits that it never had, and drops the padding of a char(n).
  united({ sql, nativeType }) {
    if (nativeType === 'real') return `${sql}::text::float8`;
    return /^character\(\d+\)$/.test(nativeType) ? `CASE WHEN ${sql} IS NOT NULL THEN concat(${sql}) END` : sql;
  },
  nullOf: ({ nativeType }) => `CAST(NULL AS ${nativeType})`,
  limit: standardLimit,
  count: 'count(*)',
};

function canonicalSql({ sql, nativeType }: SqlField): string {
  if (nativeType.endsWith('[]')) return `to_json(${sql})`;
  return nativeType === 'money' ? `${sql}::numeric` : sql;
}

/** A row's text quotes whatever needs it, and tells NULL from empty. */
export function fingerprintSql(fields: SqlField[]): string {
  return `md5(ROW(${fields.map(canonicalSql).join(', ')})::text)`;
}

/** Fails on a value that the column's type has no room for. */
export function cellSql(field: SqlField): string {
  const { sql, type, kind } = field;
  if (type.startsWith('decimal')) return failingIf(`${sql} = 'NaN'`, field, 'nan');
  if (kind === 'date-time') return failingIf(`${sql} < '0001-01-01' AND ${sql} <> '-infinity'`, field, 'bc');
  return canonicalSql(field);
}
