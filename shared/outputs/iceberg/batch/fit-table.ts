import { type ColumnType, decimalSize } from '../../../base/columns.ts';
import { Failed } from '../../../base/errors.ts';
import { type Message, warning } from '../../../base/messages.ts';
import { duckType } from '../../../formats/duckdb-sql.ts';
import { withFields, withPartitions } from '../../../formats/iceberg/evolution.ts';
import { TableFault } from '../../../formats/iceberg/faults.ts';
import {
  currentSchema,
  currentSnapshot,
  type Field,
  type Metadata,
  type PartitionSpec,
  specOf,
} from '../../../formats/iceberg/metadata.ts';
import { partitionedColumns, transformSql } from '../../../formats/iceberg/partitions.ts';
import { columnType, icebergType, isDecimal, promotes, sqlName, storedType } from '../../../formats/iceberg/types.ts';
import type { IcebergOutput } from '../../../project/model.ts';
import { type PartitionRule, partitionRule } from '../../../project/partition-rule.ts';
import { newColumnMessages, newColumnNames, untypedMessages } from '../../../staging/column-changes.ts';
import { converted, isAmong, lossIn, named, widerType } from '../../../staging/column-types.ts';
import { LOAD_AGAIN } from '../../../staging/load-again.ts';
import type { OutputColumn } from '../../../staging/staged.ts';
import type { FileLayout } from '../table/write-files.ts';

/** The table as it must be to take some rows. `fields` are those that the rows have values for. */
export interface TableFit extends FileLayout {
  metadata: Metadata;
  spec: PartitionSpec;
  messages: Message[];
}

/** Whether an Iceberg type holds every value that the rows have in a column. */
export type Holds = (column: OutputColumn, type: string) => Promise<boolean>;

/** The table won't take these rows, and trying again can't help. */
export class RowsRefused extends Failed {}

/** Adds and widens columns by Iceberg's rules, and adopts the output's partitions. */
export async function fitTable(
  before: Metadata,
  output: IcebergOutput,
  columns: OutputColumn[],
  holds: Holds,
  isEmptied: boolean,
): Promise<TableFit> {
  const held = currentSchema(before).fields;
  const unknown = held.length === 0 ? [] : newColumnNames(output, held, columns);
  const taken = columns.filter(({ name }) => output.onNewColumn !== 'ignore' || !unknown.includes(name));
  const added = taken.filter(({ name }) => !named(held, name));
  const messages = [
    ...newColumnMessages(output, unknown),
    ...untypedMessages(output, added),
    ...numericMessages(output, added),
  ];
  const partitioned = partitionedColumns(before);
  let lastId = before['last-column-id'];

  async function fitted(field: Field): Promise<Field> {
    const column = named(taken, field.name);
    if (column === undefined || column.untyped) return field;
    const own = icebergType(column.type);
    if (await holds(column, field.type)) return field;
    for (const type of promotionsOf(field.type, column.type)) {
      if (!(await holds(column, type))) continue;
      messages.push(
        warning('COLUMN_WIDENED', `Column ${field.name} of ${output.name} is ${type} from now on`, {
          node: output.name,
        }),
      );
      return { ...field, type };
    }
    // No earlier row stays, so the column can be dropped and made again.
    if (isEmptied && !partitioned.includes(field.id) && !field.required && (await holds(column, own)))
      return { ...field, id: ++lastId, type: own };
    throw typeChanged(output, field, column.type);
  }

  const all: Field[] = [];
  for (const field of held) all.push(await fitted(field));
  for (const column of added) {
    const field = { id: ++lastId, name: column.name, required: false, type: icebergType(column.type) };
    // A batch's files may have had whole numbers that are too long for the doubles of others.
    if (column.type === 'double' && !(await holds(column, field.type))) throw typeChanged(output, field, 'integer');
    all.push(field);
  }
  const fields = all.filter(({ name }) => named(taken, name));
  const lacking = all.find((field) => field.required && !fields.includes(field));
  if (lacking !== undefined || fields.length === 0) {
    const text = lacking ? `requires the column ${lacking.name}, which the rows lack` : "has none of the rows' columns";
    throw new RowsRefused('COLUMN_MISSING', `The table of ${output.name} ${text}`, {
      hint: 'Add the column in a filter, or alter the table.',
    });
  }
  const key = output.mode === 'merge' ? output.key.map((name) => fieldFor(output, 'key', fields, name)) : [];
  const unfilled = !isEmptied && currentSnapshot(before) && key.find(({ name }) => !named(held, name));
  if (unfilled) {
    const text = `"key" of ${output.name} names ${unfilled.name}, which the table's earlier rows lack, so none would be replaced`;
    throw new RowsRefused('KEY_MISSING', text, {
      hint: 'Put the key back as it was, or load the table again with "dogear refresh".',
    });
  }
  const metadata = partitionedAsAsked(withFields(before, all), output);
  const spec = specOf(metadata, metadata['default-spec-id']);
  return { metadata, spec, fields, key, partitions: partitionsSql(spec, all, fields), messages };
}

/** The same, for rows that also have values for the fields `more`. */
export function withMoreFields(fit: TableFit, more: Field[]): TableFit {
  const fields = [...fit.fields, ...more];
  return { ...fit, fields, partitions: partitionsSql(fit.spec, currentSchema(fit.metadata).fields, fields) };
}

/** The types that Iceberg lets a column grow to, and that might hold `next`. */
function promotionsOf(type: string, next: ColumnType): string[] {
  const held = columnType(type);
  const candidates = [
    held,
    widerType(held, next) ?? held,
    ...(isDecimal(type) ? [`decimal(38,${decimalSize(held).places})` as const] : []),
  ];
  return candidates.map(icebergType).filter((wider) => promotes(type, wider) && !promotes(wider, type));
}

function typeChanged({ name: node, key }: IcebergOutput, { name, type }: Field, next: ColumnType): Failed {
  const text = `Column ${name} of ${node} is ${type}, which can't hold the ${next} values that have now arrived, and Iceberg can't widen it so`;
  const reload = `Declare the type in the input's "columns", and load the table again with "dogear refresh".`;
  const rename = ` Or load them into a new column, with a filter such as select: ["* RENAME (${name} AS ${name}_2)"].`;
  return new RowsRefused('COLUMN_TYPE_CHANGED', text, {
    hint: `Nothing was delivered. ${reload}${isAmong(key, name) ? '' : rename}`,
  });
}

function numericMessages({ name: node }: IcebergOutput, added: OutputColumn[]): Message[] {
  return added
    .filter(({ type }) => type === 'numeric')
    .map(({ name }) =>
      warning(
        'NUMERIC_AS_TEXT',
        `Column ${name} is a number of no declared size, which Iceberg has no type for, so ${node} holds it as text`,
        {
          node,
          hint: `For a decimal, give the input a size that holds its values, as in columns: { ${name}: "decimal(38,9)" }. Then delete the table and ${LOAD_AGAIN}.`,
        },
      ),
    );
}

function fieldFor(output: IcebergOutput, setting: 'key' | 'partitionBy', fields: Field[], name: string): Field {
  const field = named(fields, name);
  if (field !== undefined) return field;
  throw new RowsRefused(
    setting === 'key' ? 'KEY_MISSING' : 'BAD_PARTITION',
    `"${setting}" of ${output.name} names ${name}, which the rows lack`,
    {
      hint: `Name one of their columns: ${fields.map((each) => each.name).join(', ')}.`,
    },
  );
}

function partitionedAsAsked(metadata: Metadata, output: IcebergOutput): Metadata {
  const wanted = Object.entries(output.partitionBy).map(([name, written]) => {
    const { transform, column } = partitionRule(written) as PartitionRule;
    const source = fieldFor(output, 'partitionBy', currentSchema(metadata).fields, column);
    if (transformSql(transform, source) !== undefined) return { name, transform, 'source-id': source.id };
    throw new RowsRefused(
      'BAD_PARTITION',
      `${output.name} can't be partitioned by ${written}, as ${column} is of the type ${source.type}`,
      {
        hint: 'year, month and day need a date or a timestamp, and hour a timestamp. Declare the type in the input\'s "columns", or cast it in a filter.',
      },
    );
  });
  return wanted.length === 0 && metadata['default-spec-id'] >= 0 ? metadata : withPartitions(metadata, wanted);
}

function partitionsSql(spec: PartitionSpec, all: Field[], filled: Field[]): string[] {
  return spec.fields.map(({ name, transform, 'source-id': id }) => {
    const source = all.find((field) => field.id === id);
    const sql = transform === 'void' ? 'NULL' : source && transformSql(transform, source);
    if (sql === undefined) throw new TableFault('unsupported', `has the partition ${name}, made by ${transform}`);
    return filled.some((field) => field.id === id) ? sql : 'NULL';
  });
}

/** SQL for each of the `fields`, under its `sqlName`. `sqlOf` gives the SQL for one of the `columns`. */
export function valuesSql(fields: Field[], columns: OutputColumn[], sqlOf: (column: OutputColumn) => string): string {
  const values = fields.map((field) => {
    const column = named(columns, field.name);
    const value =
      column === undefined || column.untyped ? 'NULL' : converted(sqlOf(column), column.type, columnType(field.type));
    return `(${value})::${storedType(field.type)} AS ${sqlName(field)}`;
  });
  return values.join(', ');
}

/** SQL that is true where a value would change in an Iceberg type. */
export function lossSql(value: string, from: ColumnType, type: string): string {
  const to = columnType(type);
  const wide = `TRY_CAST(${value} AS ${duckType(to)})`;
  const narrowed = `TRY_CAST(${wide} AS ${storedType(type)})::${duckType(to)} IS DISTINCT FROM ${wide}`;
  return `(${from === to ? 'false' : lossIn(value, from, to)}) OR ${storedType(type) === duckType(to) ? 'false' : narrowed}`;
}

/** Throws if a file that was written has NULL in a column that the table requires. */
export function requireValues(
  output: IcebergOutput,
  fields: Field[],
  { columns }: { columns: Record<number, { nulls?: number }> },
): void {
  const field = fields.find(({ id, required }) => required && columns[id]?.nulls !== 0);
  if (field === undefined) return;
  throw new RowsRefused(
    'DATA_REFUSED',
    `The table of ${output.name} requires a value in ${field.name}, and a row has NULL there`,
    {
      hint: 'Nothing was delivered. Correct the source, or make the column optional.',
    },
  );
}
