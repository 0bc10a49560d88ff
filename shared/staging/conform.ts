import type { ColumnType } from '../base/columns.ts';
import { info, type Message, warning } from '../base/messages.ts';
import type { DuckDb } from '../formats/duckdb.ts';
import { quoteName, quoteText } from '../formats/duckdb-sql.ts';
import { FILE_LINEAGE } from '../formats/table.ts';
import type { Output } from '../project/model.ts';
import { isLineage, newColumnMessages, newColumnNames, typeChanged } from './column-changes.ts';
import { inEarlierPlaces } from './column-order.ts';
import { isAmong, lossIn, named, plainColumn, valueAs } from './column-types.ts';
import { LOAD_AGAIN } from './load-again.ts';
import { BATCH_LINEAGE, type DuckRelation, hasRowWhere, refuseClashes } from './relation.ts';
import type { BatchContext, OutputColumn, PartRules, StagerOptions } from './staged.ts';

/** An output's columns, and the SQL that gives each from a row of the node that feeds it. */
export interface Conformed {
  columns: OutputColumn[];
  values: string[];
}

export interface Conforming {
  context: BatchContext;
  options: StagerOptions;
  db: DuckDb;
  report(message: Message): void;
}

/** Gives each part the columns and types that the output has had so far, in earlier runs and earlier parts. */
export async function conformer(
  work: Conforming,
  output: Output,
  rules: PartRules,
): Promise<(from: DuckRelation) => Promise<Conformed>> {
  const { context, options, db, report } = work;
  const excluded = context.pipeline.inputs[options.input]?.exclude ?? [];
  let known = await rules.earlierColumns?.();
  let columns = (known ?? []).filter(({ name }) => !isAmong(excluded, name) && !isLineage(output, name));
  let written: OutputColumn[] | undefined;
  let first = true;
  const isParquet = 'format' in rules.file && rules.file.format === 'parquet';

  async function holds(from: DuckRelation, column: OutputColumn, type: ColumnType): Promise<boolean> {
    if (column.type === type) return true;
    const loss = lossIn(quoteName(column.name), column.type, type);
    return !(await hasRowWhere(db, from.sql, loss));
  }

  /** An output's column, in a type that also holds the values that `from` has for it. */
  async function fitted(from: DuckRelation, held: OutputColumn): Promise<OutputColumn> {
    const column = named(from.columns, held.name);
    if (column === undefined || column.untyped) return held;
    if (held.untyped || rules.wider === undefined) return { name: held.name, type: column.type };
    if (await holds(from, column, held.type)) return held;
    const type = rules.wider(held.type, column.type);
    if (type === undefined || !(await holds(from, column, type))) throw typeChanged(output, held, column.type);
    return { name: held.name, type };
  }

  function retyped(from: DuckRelation): OutputColumn[] {
    return from.columns.filter(({ name, type, untyped }) => {
      const held = named(columns, name);
      return held !== undefined && !held.untyped && !untyped && held.type !== type;
    });
  }

  async function startAfreshIfEmptied(from: DuckRelation): Promise<void> {
    if (retyped(from).length === 0 || !(await rules.startsAfresh?.(options.test))) return;
    known = undefined;
    columns = [];
  }

  return async (from) => {
    if (first) await startAfreshIfEmptied(from);
    first = false;
    const lineage = output.lineage ? [...BATCH_LINEAGE, ...(from.lineage ? FILE_LINEAGE : [])] : [];
    refuseClashes([...from.columns, ...lineage], output.name);
    const unknown = known === undefined ? [] : newColumnNames(output, known, from.columns);
    const ignored = output.onNewColumn === 'ignore' ? unknown : [];
    for (const message of newColumnMessages(output, ignored)) report(message);
    const added = from.columns.filter(({ name }) => !named(columns, name) && !ignored.includes(name));
    columns = [...(await Promise.all(columns.map((held) => fitted(from, held)))), ...added];
    for (const column of retyped(from)) {
      const held = named(columns, column.name)?.type;
      if (held === 'text' || (held === 'numeric' && isParquet)) report(keptAsText(output, column));
    }
    for (const { name, type } of isParquet ? from.columns : []) {
      if (type === 'numeric' && named(columns, name)?.type === type) report(numericAsText(output, options.input, name));
    }
    const values = [
      ...columns.map(({ name, type }) => valueAs(named(from.columns, name), type)),
      ...lineageValues(context).slice(0, lineage.length),
    ];
    const plain = { columns: [...columns, ...lineage], values };
    const conformed = rules.positional ? inEarlierPlaces(written ?? known ?? [], plain) : plain;
    written = conformed.columns;
    // A Parquet file gives a type even to a column of NULLs, and later files must agree with it.
    if (isParquet) columns = columns.map(plainColumn);
    return conformed;
  };
}

function lineageValues({ batchId, at }: BatchContext): string[] {
  return [quoteText(batchId), `${quoteText(at)}::TIMESTAMPTZ`, '_file::VARCHAR', '_line::BIGINT'];
}

function keptAsText({ name: node }: Output, { name, type }: OutputColumn): Message {
  return info(
    'COLUMN_TYPE_KEPT',
    `Column ${name} is now ${type}, and stays text in ${node} to match its earlier files`,
    {
      node,
      hint: 'To load everything again with the new type, use "dogear refresh".',
    },
  );
}

function numericAsText({ name: node }: Output, input: string, name: string): Message {
  const text = `Column ${name} is a number of no declared size, which Parquet has no type for, so ${node} holds it as text`;
  const hint =
    `For a decimal, give the input ${input} a size that holds its values, as in columns: { ${name}: "decimal(38,9)" }. ` +
    `If the output has files already, then ${LOAD_AGAIN}.`;
  return warning('NUMERIC_AS_TEXT', text, { node, hint });
}
