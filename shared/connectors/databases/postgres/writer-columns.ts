import { ownMark, type TableName, type TargetColumn } from '../table-writer.ts';
import { capacityOf, MADE_FOR } from './writer-types.ts';

// A domain is followed down to its base type. Fields that PostgreSQL 11 lacks are read by way of JSON.
export const COLUMNS = `
  WITH RECURSIVE typed AS (
    SELECT attnum, atttypid AS type, atttypmod AS modifier, '' AS brackets, 0 AS depth FROM pg_attribute
    WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT attnum, coalesce(e.typbasetype, y.typbasetype), coalesce(e.typtypmod, y.typtypmod),
      CASE WHEN e.oid IS NULL THEN brackets ELSE '[]' END, depth + 1
    FROM typed JOIN pg_type y ON y.oid = type LEFT JOIN pg_type e ON e.oid = y.typelem AND e.typtype = 'd'
    WHERE y.typtype = 'd' OR e.oid IS NOT NULL
  )
  SELECT DISTINCT ON (attnum) attname AS name, format_type(type, modifier) || brackets AS type,
    CASE WHEN depth = 0 THEN obj_description(attrelid, 'pg_class') END AS comment,
    CASE WHEN to_json(a)->>'attgenerated' <> '' THEN pg_get_expr(adbin, adrelid) END AS generated,
    CASE WHEN attidentity = 'a' THEN 'yes' END AS identity,
    CASE WHEN attcollation <> 0 AND (type NOT IN ('text'::regtype, 'varchar'::regtype)
      OR to_json(c)->>'collisdeterministic' = 'false') THEN 'yes' END AS loose
  FROM typed JOIN pg_attribute a USING (attnum)
  LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
  LEFT JOIN pg_collation c ON c.oid = attcollation
  WHERE attrelid = to_regclass($1) ORDER BY attnum, depth DESC`;

export type ColumnRow = Record<'name' | 'type', string> &
  Record<'comment' | 'generated' | 'identity' | 'loose', string | null>;

export function targetColumn(table: TableName, row: ColumnRow): TargetColumn {
  return {
    name: row.name,
    type: row.type,
    capacity: capacityOf(row.type),
    madeFor: row.comment === ownMark(table) && row.generated === null ? MADE_FOR[row.type] : undefined,
    loose: row.loose !== null,
    generated: row.generated ?? undefined,
    insertOnly: row.identity !== null,
  };
}
