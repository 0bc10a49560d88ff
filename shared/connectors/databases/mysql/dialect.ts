import { sqlSyntax } from '../../../project/sql/syntax.ts';
import { cutFraction, digitsOf, numberLiteral } from '../bound-values.ts';
import { type SqlDialect, type SqlField, standardLimit } from '../sql-system.ts';

const syntax = sqlSyntax.mysql;

/** Adding zero drops ZEROFILL's padding and turns bits into a number. A float shows every digit only as a double. */
function numberText({ sql, type }: SqlField): string {
  return `CAST(${sql} + ${type === 'double' ? '0e0' : '0'} AS CHAR)`;
}

/** A zero date is behind every bookmark, whenever it is written. A timestamp compares only with times it can hold. */
function isNullOrZero({ sql, time, nullable }: SqlField): string {
  const isZero = time === 'zoned' ? `${sql} = '0000-00-00 00:00:00'` : `${sql} < '0001-01-01'`;
  return nullable ? `${sql} IS NULL OR ${isZero}` : isZero;
}

export const mysqlDialect: SqlDialect = {
  syntax,
  tupleText(field) {
    if (field.kind === 'binary') return `CONCAT('0x', LOWER(HEX(${field.sql})))`;
    return field.kind === 'number' ? numberText(field) : field.sql;
  },
  tupleValue: ({ kind, time }, text) =>
    kind === 'date-time' ? `${text.replace(' ', 'T')}${time === 'zoned' ? 'Z' : ''}` : text,
  literal(field, value) {
    if (field.kind === 'binary') return `x'${value.slice(2)}'`;
    if (field.kind === 'number') return numberLiteral(field, value);
    return syntax.quoteText(field.kind === 'date-time' ? value.replace('T', ' ') : value);
  },
  floorTime: (field, time) => cutFraction(time, digitsOf(field)),
  // Beside a double, a float gains digits that it never had, and as text it loses some.
  united: ({ sql, type }) => (type === 'double' ? undefined : sql),
  isUnordered: (field) => (field.zeroDates === undefined ? undefined : isNullOrZero(field)),
  nullOf: () => 'NULL',
  limit: standardLimit,
  count: 'COUNT(*)',
};

/** Long values are selected bare: a function gives NULL for a result larger than max_allowed_packet. */
export function cellSql(field: SqlField): string {
  if (field.kind === 'number') return numberText(field);
  return field.type === 'binary' && field.kind === undefined ? `CAST(${field.sql} AS BINARY)` : field.sql;
}

/** MD5 left the core of MySQL in 9.6. Text is hashed apart, so that no piece holds a comma or grows too long. */
export function fingerprintSql(fields: SqlField[]): string {
  const piece = (field: SqlField): string => {
    if (field.kind === 'number') return numberText(field);
    if (field.kind === 'date-time') return `DATE_FORMAT(${field.sql}, '%Y%m%d%H%i%s%f')`;
    return `SHA2(${field.type === 'binary' ? cellSql(field) : `CONVERT(${field.sql} USING utf8mb4)`}, 256)`;
  };
  const pieces = fields.map((field) => `IFNULL(CAST(${piece(field)} AS BINARY), '-')`);
  return `LEFT(SHA2(CONCAT_WS(',', '', ${pieces.join(', ') || "''"}), 256), 32)`;
}
