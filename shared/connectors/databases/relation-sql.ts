import { Failed } from '../../base/errors.ts';
import { bareQuery } from '../../project/sql/checks.ts';
import type { SqlSyntax } from '../../project/sql/syntax.ts';
import type { Relation } from './database.ts';
import type { NamedTable } from './sql-system.ts';

export function tableSql({ schema, table }: NamedTable, syntax: SqlSyntax): string {
  return (schema === undefined ? [table] : [schema, table]).map((name) => syntax.quoteName(name)).join('.');
}

/** The relation as it stands after FROM, under an alias. */
export function relationSql(relation: Relation, syntax: SqlSyntax, alias = 't'): string {
  return `${'query' in relation ? `(${bareQuery(relation.query, syntax)})` : tableSql(relation, syntax)} AS ${alias}`;
}

export function relationName(relation: Relation): string {
  if ('query' in relation) return 'the query';
  return relation.schema === undefined ? relation.table : `${relation.schema}.${relation.table}`;
}

export function duplicateColumn(name: string, cause?: unknown): Failed {
  return new Failed('DUPLICATE_COLUMN', `The query gives more than one column named ${name}`, {
    cause,
    hint: 'Give each column a name of its own with AS, or list the columns in place of *.',
  });
}

export function checkDistinct(names: string[]): void {
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated !== undefined) throw duplicateColumn(repeated);
}
