import { sqlSyntax } from '../../../project/sql/syntax.ts';
import { cutFraction, digitsOf, numberLiteral } from '../bound-values.ts';
import { binaryText, shortestFloat } from '../csv-stream.ts';
import type { SourceColumn } from '../database.ts';
import type { SqlDialect, SqlField, Time } from '../sql-system.ts';
import type { SqlServerValue } from './session.ts';

const syntax = sqlSyntax.sqlserver;

/** CONCAT takes at most 254 arguments. */
const PIECES_AT_ONCE = 100;

/** Style 121 keeps every digit that the type has, where 126 drops a fraction of zero. */
export function timeText(sql: string): string {
  return `CONVERT(varchar(40), ${sql}, 121)`;
}

function utcText(field: SqlField): string {
  if (field.time !== 'zoned') return timeText(field.sql);
  return timeText(`CAST(SWITCHOFFSET(${field.sql}, '+00:00') AS datetime2(${digitsOf(field)}))`);
}

export function hexText(sql: string): string {
  return `LOWER(CONVERT(varchar(max), ${sql}, 2))`;
}

/** The driver rounds decimals and times, so the server turns those into text. */
export function cellSql(field: SqlField): string {
  const { sql, type, nativeType, kind } = field;
  if (type === 'timestamptz') return utcText(field);
  if (kind === 'date-time' || nativeType.startsWith('time(')) return timeText(sql);
  if (nativeType.endsWith('money')) return `CONVERT(varchar(50), ${sql}, 2)`;
  if (type.startsWith('decimal') || type === 'boolean') return `CONVERT(varchar(50), ${sql})`;
  if (nativeType === 'sql_variant') return `CONVERT(nvarchar(max), ${sql}, 126)`;
  return sql;
}

export function speller({ type, kind, nativeType }: SqlField): (value: Exclude<SqlServerValue, null>) => string {
  if (type === 'binary') return binaryText;
  if (nativeType === 'real') return shortestFloat;
  if (kind !== 'date-time') return String;
  return (value) => `${String(value).replace(' ', 'T').replace(' ', '')}${type === 'timestamptz' ? 'Z' : ''}`;
}

/** Text is hashed apart, so that no piece holds a comma. Style 3 gives all of a float's digits. */
function piece(field: SqlField): string {
  const { sql, type } = field;
  if (type === 'double') return `CONVERT(varchar(50), CAST(${sql} AS float), 3)`;
  if (type !== 'text' && type !== 'binary') return `CONVERT(varchar(50), ${cellSql(field)})`;
  const whole = `CAST(${cellSql(field)} AS ${type === 'text' ? 'nvarchar' : 'varbinary'}(max))`;
  return `CONVERT(varchar(50), HASHBYTES('MD5', ${whole}), 2)`;
}

export function fingerprintSql(fields: SqlField[]): string {
  let joined = "CAST('' AS varchar(max))";
  for (let from = 0; from < fields.length; from += PIECES_AT_ONCE) {
    const pieces = fields.slice(from, from + PIECES_AT_ONCE).map((field) => `ISNULL(${piece(field)}, '-'), ','`);
    joined = `CONCAT(${joined}, ${pieces.join(', ')})`;
  }
  return `LOWER(CONVERT(varchar(32), HASHBYTES('MD5', ${joined}), 2))`;
}

/** A datetime counts 300ths of a second, shown as .000, .003 and .007. A smalldatetime counts minutes. */
function floorTime(field: SqlField, { seconds, fraction }: Time): Time {
  if (field.nativeType === 'smalldatetime') {
    const [, minute] = ['1900-01-01T00:00', seconds.slice(0, 16), '2079-06-06T23:59'].sort();
    return { seconds: `${minute}:00`, fraction: '' };
  }
  if (field.nativeType !== 'datetime') return cutFraction({ seconds, fraction }, digitsOf(field));
  if (seconds < '1753') return { seconds: '1753-01-01T00:00:00', fraction: '' };
  const digits = fraction.padEnd(3, '0');
  return { seconds, fraction: `${digits.slice(0, 2)}${'0003333777'[Number(digits[2])]}` };
}

/**
 * A bare cast to varchar uses the database's code page, and turns what that lacks into "?". The CASE gives the text
 * the column's own collation first. It may cost the seek, so ASCII does without it.
 */
function textLiteral({ sql, nativeType }: SqlField, value: string): string {
  const text = syntax.quoteText(value);
  const mayBeLost = nativeType.startsWith('varchar') && /\P{ASCII}/u.test(value);
  return `CAST(${mayBeLost ? `CASE WHEN 1 = 0 THEN ${sql} ELSE ${text} END` : text} AS ${nativeType})`;
}

/**
 * A union gives a real or a datetime digits that it never had, and turns text into whatever other type it meets.
 * A datetimeoffset is spelled with the digits of the newest table.
 */
function united(field: SqlField, all: SourceColumn[]): string | undefined {
  const { sql, type, nativeType } = field;
  if (type === 'double') return undefined;
  if (nativeType === 'datetime' && all.some((column) => column.nativeType.startsWith('datetime2'))) return undefined;
  if (type === 'text') return all.every((column) => column.nativeType.includes('varchar')) ? sql : undefined;
  return type === 'timestamptz' && digitsOf(field) > digitsOf({ ...field, ...all.at(-1) }) ? undefined : sql;
}

export const sqlServerDialect: SqlDialect = {
  syntax,
  tupleText(field) {
    if (field.kind === 'binary') return hexText(`CAST(${field.sql} AS varbinary(max))`);
    return field.kind === 'date-time' ? utcText(field) : cellSql(field);
  },
  tupleValue({ kind, time }, text) {
    if (kind === 'binary') return `0x${text}`;
    return kind === 'date-time' ? `${text.replace(' ', 'T')}${time === 'zoned' ? 'Z' : ''}` : text;
  },
  // A literal of another type would have the server convert the column, and so order it differently.
  literal(field, value) {
    const { kind, nativeType, time } = field;
    if (kind === 'binary') return `0x${value.slice(2).padStart(nativeType === 'rowversion' ? 16 : 0, '0')}`;
    if (kind === 'number') return numberLiteral(field, value);
    if (kind === 'date-time') return `CAST('${value}${time === 'zoned' ? '+00:00' : ''}' AS ${nativeType})`;
    return textLiteral(field, value);
  },
  floorTime,
  united,
  nullOf: ({ nativeType, type }) => `CAST(NULL AS ${type === 'binary' ? 'varbinary(max)' : nativeType})`,
  limit: (count, skip) => `OFFSET ${skip} ROWS FETCH NEXT ${count} ROWS ONLY`,
  count: 'COUNT_BIG(*)',
};
