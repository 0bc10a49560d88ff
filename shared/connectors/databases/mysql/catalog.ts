import type { FieldPacket } from 'mysql2/promise';
import { sqlSyntax } from '../../../project/sql/syntax.ts';
import type { Description, Relation, SourceColumn, Typing } from '../database.ts';
import { duplicateColumn, relationSql, tableSql } from '../relation-sql.ts';
import { indexesIn, type NamedTable } from '../sql-system.ts';
import type { MysqlSession } from './session.ts';

const syntax = sqlSyntax.mysql;

const FLAGS = { notNull: 1, unsigned: 32, enum: 256, autoIncrement: 512, set: 2048 };
const BINARY_CHARACTER_SET = 63;

type NamedTyping = Typing & { nativeType: string };

/** By the protocol's type codes. A TIME may be negative or last for days, so it is text. */
const PLAIN: Record<number, NamedTyping> = {
  1: { nativeType: 'tinyint', type: 'integer', kind: 'number' },
  2: { nativeType: 'smallint', type: 'integer', kind: 'number' },
  3: { nativeType: 'int', type: 'integer', kind: 'number' },
  4: { nativeType: 'float', type: 'double', kind: 'number' },
  5: { nativeType: 'double', type: 'double', kind: 'number' },
  6: { nativeType: 'null', type: 'text' },
  8: { nativeType: 'bigint', type: 'integer', kind: 'number' },
  9: { nativeType: 'mediumint', type: 'integer', kind: 'number' },
  10: { nativeType: 'date', type: 'date', kind: 'date-time', time: 'day' },
  11: { nativeType: 'time', type: 'text', kind: 'text' },
  13: { nativeType: 'year', type: 'integer', kind: 'number' },
  242: { nativeType: 'vector', type: 'binary' },
  245: { nativeType: 'json', type: 'json' },
  255: { nativeType: 'geometry', type: 'binary' },
};

export function has(field: FieldPacket, flag: keyof typeof FLAGS): boolean {
  return (Number(field.flags) & FLAGS[flag]) !== 0;
}

function typing(field: FieldPacket): NamedTyping {
  const { columnType = 0, columnLength = 0, decimals } = field;
  const unsigned64 = { type: 'decimal(20,0)', kind: 'number' } as const;
  const digits = Math.min(decimals, 6);
  if (columnType === 7)
    return { nativeType: `timestamp(${digits})`, type: 'timestamptz', kind: 'date-time', time: 'zoned' };
  if (columnType === 12)
    return { nativeType: `datetime(${digits})`, type: 'timestamp', kind: 'date-time', time: 'wall' };
  if (columnType === 8 && has(field, 'unsigned')) return { nativeType: 'bigint unsigned', ...unsigned64 };
  if (columnType === 16) {
    return { nativeType: `bit(${columnLength})`, ...unsigned64, ...(columnLength < 64 && { type: 'integer' }) };
  }
  if (columnType === 246 || columnType === 0) {
    const precision = columnLength - (decimals > 0 ? 1 : 0) - (has(field, 'unsigned') ? 0 : 1);
    const nativeType = `decimal(${precision},${decimals})` as const;
    return { nativeType, type: precision <= 38 ? nativeType : 'numeric', kind: 'number' };
  }
  return PLAIN[columnType] ?? stringTyping(field);
}

/** An enum or set is ordered by its number but compared by its name, so it can't be a bookmark. */
function stringTyping(field: FieldPacket): NamedTyping {
  if (has(field, 'enum') || has(field, 'set')) return { nativeType: has(field, 'enum') ? 'enum' : 'set', type: 'text' };
  const kind = field.characterSet === BINARY_CHARACTER_SET ? 'binary' : 'text';
  return { nativeType: kind, type: kind, kind };
}

async function fieldsOf(session: MysqlSession, relation: Relation, list = '*'): Promise<FieldPacket[] | undefined> {
  try {
    return (await session.query(`SELECT ${list} FROM ${relationSql(relation, session.syntax)} LIMIT 0`)).fields;
  } catch (error) {
    const { code, sqlMessage = '' } = ((error as Error).cause ?? {}) as { code?: string; sqlMessage?: string };
    if (code === 'ER_NO_SUCH_TABLE' || code === 'ER_BAD_DB_ERROR') return undefined;
    throw code === 'ER_DUP_FIELDNAME' ? duplicateColumn(/'(.*)'/s.exec(sqlMessage)?.[1] ?? '', error) : error;
  }
}

/** `*` leaves out a table's INVISIBLE columns, such as a primary key that the server has added by itself. */
async function everyField(session: MysqlSession, relation: Relation): Promise<FieldPacket[] | undefined> {
  const visible = await fieldsOf(session, relation);
  if (visible === undefined || 'query' in relation) return visible;
  const listed = await session.rows(`SHOW COLUMNS FROM ${tableSql(relation, syntax)}`);
  if (listed.length === visible.length) return visible;
  return fieldsOf(session, relation, listed.map(([name]) => `t.${syntax.quoteName(String(name))}`).join(', '));
}

/** Rows of (index, column), for the indexes that can serve a range. */
async function indexColumns(session: MysqlSession, table: NamedTable): Promise<(string | null)[][]> {
  const { rows, fields } = await session.query(`SHOW INDEX FROM ${tableSql(table, syntax)}`);
  return rows
    .map((row) => Object.fromEntries(fields.map(({ name }, place) => [name, String(row[place])])))
    .filter(({ Index_type, Visible }) => Index_type === 'BTREE' && Visible !== 'NO')
    .map(({ Key_name = '', Column_name = '' }) => [Key_name, Column_name]);
}

export async function describeMysql(
  session: MysqlSession,
  relation: Relation,
  zeroDates: 'fail' | 'empty',
): Promise<Description | undefined> {
  const fields = await everyField(session, relation);
  if (fields === undefined) return undefined;
  const columns = fields.map((field): SourceColumn => {
    const column = { name: field.name, nullable: !has(field, 'notNull'), ...typing(field) };
    return column.kind === 'date-time' ? { ...column, zeroDates } : column;
  });
  if ('query' in relation) return { columns, primaryKey: [] };
  const [primaryKey = []] = indexesIn((await indexColumns(session, relation)).filter(([index]) => index === 'PRIMARY'));
  const counted = fields.find((field) => has(field, 'autoIncrement'))?.name;
  return {
    columns,
    primaryKey,
    ...(primaryKey.length === 1 && counted === primaryKey[0] && { autoIncrement: counted }),
  };
}

export async function mysqlIndexes(session: MysqlSession, table: NamedTable): Promise<string[][] | undefined> {
  const schema = table.schema === undefined ? 'DATABASE()' : syntax.quoteText(table.schema);
  const views = await session.rows(`
    SELECT 1 FROM information_schema.tables
    WHERE table_schema = ${schema} AND table_name = ${syntax.quoteText(table.table)} AND table_type = 'VIEW'`);
  return views.length > 0 ? undefined : indexesIn(await indexColumns(session, table));
}
