import type pg from 'pg';
import { sqlSyntax } from '../../../project/sql/syntax.ts';
import type { Description, Relation, Typing } from '../database.ts';
import { relationSql, tableSql } from '../relation-sql.ts';
import { indexesIn, type NamedTable } from '../sql-system.ts';
import type { PostgresSession } from './session.ts';

const syntax = sqlSyntax.postgres;

const TYPES: [RegExp, Typing][] = [
  [/\[\]$|^jsonb?$/, { type: 'json' }],
  [/^(smallint|integer|bigint)$/, { type: 'integer', kind: 'number' }],
  [/^(real|double precision)$/, { type: 'double', kind: 'number' }],
  [/^numeric(\(|$)/, { type: 'numeric', kind: 'number' }],
  [/^money$/, { type: 'numeric' }],
  [/^boolean$/, { type: 'boolean' }],
  [/^date$/, { type: 'date', kind: 'date-time', time: 'day' }],
  [/^timestamp\S* without time zone$/, { type: 'timestamp', kind: 'date-time', time: 'wall' }],
  [/^timestamp\S* with time zone$/, { type: 'timestamptz', kind: 'date-time', time: 'zoned' }],
  [/^time\S* without time zone$/, { type: 'time', kind: 'text' }],
  [/^bytea$/, { type: 'binary', kind: 'binary' }],
  [/^(uuid|pg_lsn)$/, { type: 'text', kind: 'text' }],
];

/** `category` is pg_type's: S for strings and E for enums. */
function typing(nativeType: string, category: unknown): Typing {
  const [, precision, scale] = /^numeric\((\d+),(\d+)\)$/.exec(nativeType)?.map(Number) ?? [];
  if (precision !== undefined && scale !== undefined && precision <= 38 && scale <= precision) {
    return { type: `decimal(${precision},${scale})`, kind: 'number' };
  }
  const other: Typing = category === 'S' || category === 'E' ? { type: 'text', kind: 'text' } : { type: 'text' };
  return TYPES.find(([names]) => names.test(nativeType))?.[1] ?? other;
}

export function regclass(table: NamedTable): string {
  return `to_regclass(${syntax.quoteText(tableSql(table, syntax))})`;
}

/** The server names a domain's base type here. */
async function fieldsOf(session: PostgresSession, relation: Relation): Promise<pg.FieldDef[] | undefined> {
  try {
    return (await session.query(`SELECT * FROM ${relationSql(relation, syntax)} LIMIT 0`)).fields;
  } catch (error) {
    const { code, routine } = ((error as Error).cause ?? {}) as Partial<pg.DatabaseError>;
    if (code === '42P01' && routine === 'parserOpenTable') return undefined;
    throw error;
  }
}

export async function describePostgres(session: PostgresSession, relation: Relation): Promise<Description | undefined> {
  const fields = await fieldsOf(session, relation);
  if (fields === undefined) return undefined;
  if (fields.length === 0) return { columns: [], primaryKey: [] };
  const values = fields.map(
    (field, index) =>
      `(${index}, ${syntax.quoteText(field.name)}, ${field.dataTypeID}::oid, ${field.dataTypeModifier})`,
  );
  const rows = await session.rows(`
    SELECT f.name, format_type(f.type, f.modifier), y.typcategory, a.attnotnull,
      array_position((i.indkey::int2[])[0:i.indnkeyatts - 1], a.attnum),
      a.attidentity <> '' OR pg_get_expr(d.adbin, d.adrelid) LIKE 'nextval(%'
    FROM (VALUES ${values.join(', ')}) AS f (place, name, type, modifier)
    JOIN pg_type y ON y.oid = f.type
    LEFT JOIN pg_attribute a ON a.attrelid = ${'table' in relation ? regclass(relation) : '0'} AND a.attname = f.name::name
    LEFT JOIN pg_index i ON i.indrelid = a.attrelid AND i.indisprimary
    LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
    ORDER BY f.place`);
  const columns = rows.map(([name, nativeType, category, notNull]) => ({
    name: String(name),
    nativeType: String(nativeType),
    nullable: notNull !== 't',
    ...typing(String(nativeType), category),
  }));
  const key = rows.filter((row) => row[4] !== null).sort((a, b) => Number(a[4]) - Number(b[4]));
  const primaryKey = key.map(([name]) => String(name));
  return { columns, primaryKey, ...(key.length === 1 && key[0]?.[5] === 't' && { autoIncrement: primaryKey[0] }) };
}

export async function postgresIndexes(session: PostgresSession, table: NamedTable): Promise<string[][] | undefined> {
  const rows = await session.rows(`
    SELECT i.indexrelid, a.attname
    FROM pg_class c
    LEFT JOIN (pg_index i JOIN pg_class x ON x.oid = i.indexrelid JOIN pg_am m ON m.oid = x.relam)
      ON i.indrelid = c.oid AND i.indisvalid AND i.indpred IS NULL AND m.amname IN ('btree', 'brin')
    LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = i.indkey[0]
    WHERE c.oid = ${regclass(table)} AND c.relkind IN ('r', 'p', 'm')`);
  return rows.length === 0 ? undefined : indexesIn(rows);
}
