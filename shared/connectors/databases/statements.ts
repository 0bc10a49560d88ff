import { decimalSize } from '../../base/columns.ts';
import { Failed } from '../../base/errors.ts';
import { checkCondition } from '../../project/sql/checks.ts';
import type { Relation, Selection, SourceColumn, SourceRequest } from './database.ts';
import { conditions, keySql } from './predicate.ts';
import { relationName, relationSql } from './relation-sql.ts';
import type { SqlDialect, SqlField } from './sql-system.ts';

type DescribedRelation = SourceRequest['relations'][number];

export interface Wanted {
  selection: Selection;
  /** The columns that the statement selects or orders by. */
  columns: string[];
  where?: string;
  order?: 'ASC' | 'DESC';
  /** Order by the columns themselves, even where they have a `Key`. */
  rough?: boolean;
  /** Take only the row that has this many before it. */
  skip?: number;
}

/** Writes the part of each statement from FROM on. */
export class Statements {
  readonly ordering: string[];
  readonly #request: SourceRequest;
  readonly #dialect: SqlDialect;
  readonly #alias: string;

  constructor(request: SourceRequest, dialect: SqlDialect) {
    this.#request = request;
    this.#dialect = dialect;
    this.#alias = aliasBeside(request.columns);
    this.ordering = [...request.bookmarkColumns, ...request.tieBreakers];
  }

  fields(names: string[]): SqlField[] {
    return names.map((name) => {
      const column = this.#request.columns.find((candidate) => candidate.name === name);
      if (column !== undefined) return this.#field({ ...column, kind: this.#kindOf(column) });
      throw new Failed('COLUMN_MISSING', `The source has no column named ${name}`, {
        hint: `Its columns are ${this.#request.columns.map((known) => known.name).join(', ')}.`,
      });
    });
  }

  from(wanted: Wanted): string {
    const { relations } = this.#request;
    const end = this.#order(wanted, 1, wanted.skip);
    const [only] = relations;
    if (only !== undefined && relations.length === 1) return this.#fromOne(only, wanted) + end;

    const list = this.fields(wanted.columns).map((field) => field.sql);
    const branches = relations.map((described) => {
      const select = `SELECT ${list.join(', ') || '1 AS one'} ${this.#fromOne(described, wanted)}`;
      // Each table seeks on its own index, which no planner can be trusted to work out.
      return wanted.skip === undefined
        ? select
        : `SELECT * FROM (${select}${this.#order(wanted, wanted.skip + 1, 0)}) AS ${this.#alias}`;
    });
    return `FROM (${branches.join(' UNION ALL ')}) AS ${this.#alias}${end}`;
  }

  /** Where one table has no value to tell the kind by, another may. */
  #kindOf({ name, kind }: SourceColumn): SourceColumn['kind'] {
    if (kind !== 'any') return kind;
    const all = this.#request.relations.flatMap(({ description }) => description.columns);
    return all.find((column) => column.name === name && column.kind !== 'any')?.kind ?? kind;
  }

  #field(column: SourceColumn): SqlField {
    return { ...column, sql: `${this.#alias}.${this.#dialect.syntax.quoteName(column.name)}` };
  }

  #order({ order, columns, rough }: Wanted, count: number, skip?: number): string {
    const fields = this.fields(this.ordering.filter((name) => columns.includes(name)));
    if (order === undefined || fields.length === 0) return '';
    const keys = fields
      .map((field) => `${rough === true ? field.sql : keySql(field, this.#dialect)} ${order}`)
      .join(', ');
    return ` ORDER BY ${keys}${skip === undefined ? '' : ` ${this.#dialect.limit(count, skip)}`}`;
  }

  #fromOne(described: DescribedRelation, { selection, columns, where }: Wanted): string {
    const own = new Map(described.description.columns.map((column) => [column.name, column]));
    for (const shared of this.#request.columns) {
      if (columns.includes(shared.name)) checkFits(described, own.get(shared.name), shared);
    }
    const ordering = this.fields(this.ordering).map((field) => {
      const column = own.get(field.name);
      if (column === undefined) return { ...field, nullable: true };
      return { ...this.#field(column), kind: column.kind === 'any' ? field.kind : column.kind };
    });
    const all = conditions(selection, ordering, this.#request.bookmarkColumns.length, this.#dialect);
    if (where !== undefined) {
      checkCondition(where, this.#dialect.syntax);
      all.push(`(${where}\n)`);
    }
    return `FROM ${this.#withEveryColumn(described, own, [...columns, ...this.ordering])}${all.length > 0 ? ` WHERE ${all.join(' AND ')}` : ''}`;
  }

  #withEveryColumn({ relation }: DescribedRelation, own: Map<string, SourceColumn>, used: string[]): string {
    const { syntax, nullOf } = this.#dialect;
    const plain = relationSql(relation, syntax, this.#alias);
    if (this.#request.relations.length === 1) return plain;
    let changed = false;
    const list = this.#request.columns.map((shared) => {
      const column = own.get(shared.name);
      const field = this.#field(column ?? shared);
      const sql = !column ? nullOf(shared) : used.includes(field.name) ? this.#united(relation, field) : field.sql;
      if (sql === field.sql) return sql;
      changed = true;
      return `${sql} AS ${syntax.quoteName(field.name)}`;
    });
    return changed ? `(SELECT ${list.join(', ')} FROM ${plain}) AS ${this.#alias}` : plain;
  }

  #united(relation: Relation, field: SqlField): string {
    const all = this.#request.relations.flatMap(({ description }) =>
      description.columns.filter(({ name, type }) => name === field.name && type === field.type),
    );
    const other = all.find(({ nativeType }) => nativeType !== field.nativeType);
    if (other === undefined || this.#dialect.united === undefined) return field.sql;
    const sql = this.#dialect.united(field, all);
    if (sql === undefined) throw typeDiffers(relation, field, other);
    return sql;
  }
}

/** A column with the alias's name would hide the rows in an ORDER BY, or be hidden by them in a condition. */
function aliasBeside(columns: SourceColumn[]): string {
  const taken = new Set(columns.map(({ name }) => name.toLowerCase()));
  let alias = 't';
  for (let number = 1; taken.has(alias); number++) alias = `t${number}`;
  return alias;
}

/** How many digits follow the point in an exact number. */
function scaleOf({ type }: SourceColumn): number | undefined {
  if (type === 'integer') return 0;
  if (type === 'numeric') return Number.POSITIVE_INFINITY;
  return type.startsWith('decimal') ? decimalSize(type).places : undefined;
}

/** A union would convert the values of a table whose column has another type, perhaps with a loss. */
function checkFits({ relation }: DescribedRelation, own: SourceColumn | undefined, shared: SourceColumn): void {
  if (own === undefined || own.type === shared.type || own.kind === 'any' || shared.kind === 'any') return;
  const [from, to] = [scaleOf(own), scaleOf(shared)];
  if (from !== undefined && to !== undefined && from <= to) return;
  throw typeDiffers(relation, own, shared);
}

function typeDiffers(relation: Relation, own: SourceColumn, other: SourceColumn): Failed {
  return new Failed(
    'COLUMN_TYPE_DIFFERS',
    `The column ${own.name} is ${own.nativeType} in ${relationName(relation)}, but ${other.nativeType} on another day`,
    { hint: 'Give it one type in every table, or read the tables through a query that casts it.' },
  );
}
