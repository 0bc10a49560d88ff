import type { Column } from '../../base/columns.ts';
import { Failed, Refused } from '../../base/errors.ts';
import { info, type Message, warning } from '../../base/messages.ts';
import { daysToRead, eachDay } from '../../bookmarks/days.ts';
import type { Days, SourceNote } from '../../bookmarks/position.ts';
import type {
  Database,
  Description,
  Relation,
  SourceColumn,
  SourceRequest,
} from '../../connectors/databases/database.ts';
import { mentionsDate } from '../../project/dated.ts';
import type { RowsInput } from '../../project/model.ts';
import type { SqlSyntax } from '../../project/sql/syntax.ts';
import { fillSql } from '../../project/sql/template.ts';
import { fill, type Variables } from '../../project/variables.ts';
import { onDay, sourceNote } from '../source-note.ts';
import type { RowsContext } from './rows-work.ts';

/** A database input as its database describes it today. */
export interface OpenedRows {
  request: SourceRequest;
  /** The bookmark columns. */
  cursor: SourceColumn[];
  /** The columns that are passed on. */
  columns: Column[];
  /** Whether the bookmark is an id that no second row can ever have. */
  neverTies: boolean;
  /** Whether the bookmark is an id that a new row may take over from a deleted one. */
  reusesIds: boolean;
  primaryKey: SourceColumn[];
  syntax: SqlSyntax;
  /** False while a dated input's table for the day doesn't exist. */
  hasToday: boolean;
  source: SourceNote;
  days?: Days;
  messages: Message[];
}

type Described = SourceRequest['relations'];

/** `left`: the days of a dated table that earlier runs haven't finished with. */
export async function openRows(context: RowsContext, database: Database, left?: Days): Promise<OpenedRows> {
  const { input } = context;
  const dated = mentionsDate(input);
  const days = dated && input.catchUp && context.remembers ? daysToRead(left, context.date) : undefined;
  const { relations, messages, hasToday } = await describeRelations(context, database, days);
  const newest = (relations.at(-1) as Described[number]).description;
  const all = [
    ...new Map(relations.flatMap(({ description }) => description.columns).map((c) => [c.name, c])).values(),
  ];

  const cursor = input.bookmark === undefined ? [] : bookmarkColumns(input, newest);
  const bookmarkNames = cursor.map(({ name }) => name);
  const key = relations.length === 1 ? newest.primaryKey.map((name) => findColumn(newest.columns, name)) : [];
  const orderable = key.every((column) => column.kind !== undefined && !column.nullable);
  const tieBreakers = orderable ? key.map(({ name }) => name).filter((name) => !bookmarkNames.includes(name)) : [];
  const byId = !dated && cursor.length === 1 && bookmarkNames[0] === newest.autoIncrement;
  const what =
    input.query === undefined
      ? `table ${input.schema === undefined ? '' : `${input.schema}.`}${input.table}`
      : `query ${input.query}`;
  return {
    request: { relations, columns: all, bookmarkColumns: bookmarkNames, tieBreakers, rowSecurity: input.rowSecurity },
    cursor,
    columns: passedOn(input, all, messages),
    neverTies: byId && newest.reusesIds !== true,
    reusesIds: byId && newest.reusesIds === true,
    primaryKey: newest.primaryKey.map((name) => findColumn(newest.columns, name)),
    syntax: database.syntax,
    hasToday,
    source: sourceNote(
      context,
      cursor.length === 0 ? what : `${bookmarkNames.join(', ').replaceAll('${', '$$${')} of ${what}`,
    ),
    days,
    messages,
  };
}

/** By its exact name, or by the only name that differs in case alone. */
export function findColumn(columns: SourceColumn[], name: string): SourceColumn {
  const alike = columns.filter((column) => column.name.toLowerCase() === name.toLowerCase());
  const found = alike.length === 1 ? alike[0] : alike.find((column) => column.name === name);
  if (found !== undefined) return found;
  throw new Failed('COLUMN_MISSING', `The source has no column "${name}"`, {
    hint: `Name one of its columns: ${columns.map((column) => column.name).join(', ')}.`,
  });
}

function relationOf(input: RowsInput, variables: Variables, database: Database): Relation {
  if (input.query !== undefined) return { query: fillSql(input.query, variables, database.syntax) };
  return { schema: input.schema && fill(input.schema, variables), table: fill(input.table ?? '', variables) };
}

/** `sales.orders` is first taken as a table's whole name, and then as a schema and a table. */
async function describeRelation(input: RowsInput, relation: Relation, database: Database): Promise<Described> {
  const [, schema] = (input.schema === undefined && /^(\w+)\../.exec(input.table ?? '')) || [];
  const split = schema !== undefined && 'table' in relation;
  for (const one of split ? [relation, { schema, table: relation.table.slice(schema.length + 1) }] : [relation]) {
    const description = await database.describe(one, input.bookmark?.columns ?? []);
    if (description !== undefined) return [{ relation: one, description }];
  }
  return [];
}

function nameOf(relation: Relation): string {
  if ('query' in relation) return 'A table in the query';
  return `The table ${relation.schema === undefined ? '' : `${relation.schema}.`}${relation.table}`;
}

async function describeRelations(
  context: RowsContext,
  database: Database,
  days: Days | undefined,
): Promise<{ relations: Described; messages: Message[]; hasToday: boolean }> {
  const { input, variables, date } = context;
  const today = relationOf(input, variables, database);
  const wanted = (days === undefined ? [date] : eachDay(days)).map((day) =>
    relationOf(input, onDay(variables, day), database),
  );
  const relations: Described = [];
  for (const relation of new Map(wanted.map((one) => [nameOf(one), one])).values()) {
    relations.push(...(await describeRelation(input, relation, database)));
  }
  const missing = `${nameOf(today)} doesn't exist on the connection ${context.endpoint.name}`;
  if (relations.length === 0) {
    throw new Failed('TABLE_MISSING', missing, { hint: 'Check its name and schema, and that this user may read it.' });
  }
  const hasToday = relations.some(({ relation }) => nameOf(relation) === nameOf(today));
  return {
    relations,
    hasToday,
    messages: hasToday ? [] : [info('TABLE_MISSING', `${missing} yet, so only earlier days were read`)],
  };
}

function bookmarkColumns(input: RowsInput, description: Description): SourceColumn[] {
  const named = input.bookmark?.columns ?? [];
  const names = named.length > 0 ? named : [automaticColumn(input, description)];
  return names.map((name) => {
    const column = findColumn(description.columns, name);
    if (column.kind !== undefined) return column;
    throw new Refused('BAD_BOOKMARK_COLUMN', `${name} is of type ${column.nativeType}, which can't hold a bookmark`, {
      hint: 'Use a number, date-time, text or binary column that grows as rows arrive.',
    });
  });
}

function automaticColumn(input: RowsInput, { autoIncrement, primaryKey }: Description): string {
  if (autoIncrement !== undefined) return autoIncrement;
  const reason =
    input.query !== undefined
      ? 'a query has no primary key'
      : primaryKey.length === 0
        ? 'the table has no primary key'
        : `the primary key (${primaryKey.join(', ')}) is not one auto-increment column`;
  throw new Refused('NO_BOOKMARK_COLUMN', `"bookmark: true" can't pick a column: ${reason}`, {
    hint: 'Name a column that grows as rows arrive, such as "bookmark: { column: updated_at }".',
  });
}

function passedOn(input: RowsInput, all: SourceColumn[], messages: Message[]): Column[] {
  const has = (names: string[], name: string): boolean => names.some((one) => one.toLowerCase() === name.toLowerCase());
  const names = all.map(({ name }) => name);
  for (const name of input.exclude.filter((excluded) => !has(names, excluded))) {
    const text = `"exclude" names ${name}, which the source doesn't have`;
    messages.push(warning('COLUMN_MISSING', text, { hint: 'Check its spelling.' }));
  }
  const columns = all.filter(({ name }) => !has(input.exclude, name)).map(({ name, type }) => ({ name, type }));
  if (columns.length > 0) return columns;
  if (all.length === 0) throw new Refused('NO_COLUMNS', 'The source has no columns', { hint: 'Give it at least one.' });
  throw new Refused('NO_COLUMNS', '"exclude" leaves no column to load', { hint: 'Exclude fewer columns.' });
}
