import { sqlSyntax } from '../../../project/sql/syntax.ts';
import { cutFraction } from '../bound-values.ts';
import { type SqlDialect, type SqlField, standardLimit } from '../sql-system.ts';

const syntax = sqlSyntax.bigquery;

export function momentText(sql: string): string {
  return `FORMAT_TIMESTAMP('%E4Y-%m-%dT%H:%M:%E6SZ', ${sql}, 'UTC')`;
}

/** The service sends numbers, days and text exactly. The rest it turns into text first. */
export function cellSql({ sql, type, nativeType }: SqlField): string {
  if (type === 'json') return `IF(${sql} IS NULL, NULL, TO_JSON_STRING(${sql}))`;
  if (type === 'timestamptz') return momentText(sql);
  if (type === 'timestamp') return `FORMAT_DATETIME('%E4Y-%m-%dT%H:%M:%E6S', ${sql})`;
  if (type === 'binary') return `TO_HEX(${sql})`;
  if (nativeType.startsWith('RANGE')) return `CAST(${sql} AS STRING)`;
  return nativeType === 'GEOGRAPHY' ? `ST_ASTEXT(${sql})` : sql;
}

/** Empty bytes need the prefix, or they would be spelled as empty text. */
export function speller({ type }: SqlField): (value: string) => string {
  return type === 'binary' ? (hex) => `\\x${hex}` : String;
}

export function fingerprintSql(fields: SqlField[]): string {
  const members = fields.map((field, place) => `${cellSql(field)} AS c${place}`);
  return `TO_HEX(MD5(TO_JSON_STRING(STRUCT(${members.join(', ')}))))`;
}

export const bigQueryDialect: SqlDialect = {
  syntax,
  tupleText: cellSql,
  tupleValue: ({ kind }, text) => (kind === 'binary' ? `0x${text}` : text),
  literal({ kind, type, nativeType }, value) {
    if (kind === 'binary') return `FROM_HEX('${value.slice(2)}')`;
    return `CAST(${syntax.quoteText(type === 'timestamptz' ? `${value}+00:00` : value)} AS ${nativeType})`;
  },
  floorTime: (_, time) => cutFraction(time, 6),
  otherNumbers: /^-?Infinity$/,
  // NaN is neither above nor below any bound.
  isUnordered: ({ sql, type }) => (type === 'double' ? `${sql} IS NULL OR IS_NAN(${sql})` : undefined),
  nullOf: ({ nativeType }) => `CAST(NULL AS ${nativeType})`,
  limit: standardLimit,
  count: 'COUNT(*)',
};
