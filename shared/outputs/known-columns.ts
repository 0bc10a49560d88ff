import type { ColumnType } from '../base/columns.ts';
import { Failed } from '../base/errors.ts';
import { info, type Message, warning } from '../base/messages.ts';
import { FILE_LINEAGE } from '../formats/table.ts';
import type { FilesOutput, FunctionOutput, Output } from '../project/model.ts';
import { referencesIn, textOf } from '../project/variables.ts';
import { named, plainColumn, widerInText, widerType } from '../staging/column-types.ts';
import { BATCH_LINEAGE } from '../staging/relation.ts';
import type { BatchContext, OutputColumn } from '../staging/staged.ts';
import { scopeKey } from '../state/keys.ts';
import { getItem, keyHash, updateItem } from '../state/stored.ts';
import type { ItemKey } from '../state/stores/item-store.ts';
import { dataFiles } from './files/data-files.ts';

// A folder or a function has no schema of its own, so Dogear remembers the columns that it has delivered there.
// A database output needs no such memory: its table is the truth.

export function remembersColumns(output: Output): output is FilesOutput | FunctionOutput {
  return output.kind === 'function' || (output.kind === 'files' && output.mode === 'append' && output.format !== 'raw');
}

/** Text parameters may stand for different tables, so they count. Dates and run ids don't. */
function keyOf(context: BatchContext, output: FilesOutput | FunctionOutput): ItemKey {
  const { scope, pipeline, variables } = context;
  const place = output.kind === 'function' ? [output.function] : [output.connection, output.path];
  const values = referencesIn(place[1])
    .filter(({ name }) => pipeline.parameters[name]?.type === 'text')
    .map((reference) => textOf(reference, variables));
  const sort = keyHash(JSON.stringify([output.name, output.format, place, values]));
  return { partition: `columns/${scopeKey(scope)}`, sort };
}

/** Nothing, before the first delivery and where the columns are free to change. */
export async function knownColumns(context: BatchContext, output: Output): Promise<OutputColumn[] | undefined> {
  return remembersColumns(output) ? getItem<OutputColumn[]>(context, keyOf(context, output)) : undefined;
}

/** A Parquet file gives a type even to a column of NULLs, and later files must agree with it. */
export function onceWritten(output: Output, columns: OutputColumn[]): OutputColumn[] {
  return output.kind !== 'table' && output.format === 'parquet' ? columns.map(plainColumn) : columns;
}

export async function rememberColumns(context: BatchContext, output: Output, columns: OutputColumn[]): Promise<void> {
  if (!remembersColumns(output) || columns.length === 0) return;
  await updateItem<OutputColumn[]>(context, keyOf(context, output), (known = []) =>
    mergeColumns([known, onceWritten(output, columns)], ({ type }, next) => widerInText(type, next) ?? type),
  );
}

/** Whether a person has emptied the output's one folder, so that no earlier file is left to agree with. */
export async function wasEmptied(context: BatchContext, output: Output): Promise<boolean> {
  if (output.kind !== 'files') return false;
  if (referencesIn(output.path).some(({ name }) => /^(date|run_id)$|_(time|start|end)$/.test(name))) return false;
  return (await dataFiles(context, output, 1)).length === 0;
}

export async function forgetColumns(context: BatchContext, output: Output): Promise<void> {
  if (remembersColumns(output)) await context.items.delete(keyOf(context, output));
}

/** Every column of the lists, in order of first appearance. `settle` picks the type where two differ. */
export function mergeColumns(
  lists: OutputColumn[][],
  settle: (earlier: OutputColumn, next: ColumnType) => ColumnType,
): OutputColumn[] {
  const merged = new Map<string, OutputColumn>();
  for (const column of lists.flat()) {
    const key = column.name.toLowerCase();
    const earlier = merged.get(key);
    if (earlier === undefined || earlier.untyped) merged.set(key, { ...column, name: (earlier ?? column).name });
    else if (!column.untyped && column.type !== earlier.type) {
      merged.set(key, { name: earlier.name, type: settle(earlier, column.type) });
    }
  }
  return [...merged.values()];
}

/** The type that an output's column grows to. Athena can't read Parquet files whose types differ. */
export function grownType(output: Output, { name, type }: OutputColumn, next: ColumnType): ColumnType {
  const parquet = output.kind !== 'table' && output.format === 'parquet';
  const fixed = parquet && output.kind === 'files' && output.catalog !== undefined;
  const wider = fixed ? undefined : (parquet ? widerType : widerInText)(type, next);
  if (wider === undefined) throw typeChanged(output, { name, type }, next);
  return wider;
}

export function typeChanged(output: Output, { name, type }: OutputColumn, next: ColumnType): Failed {
  const text = `Column ${name} of ${output.name} is ${type}, which can't hold the ${next} values that have now arrived`;
  return new Failed('COLUMN_TYPE_CHANGED', text, {
    node: output.name,
    hint:
      `Nothing was delivered. Give ${name} one type in the input's "columns", or cast or rename it in a filter's ` +
      '"select". To start afresh with the new type, give the output another path or empty its folder.',
  });
}

/** The names among `columns` that the output doesn't have yet. Throws if it allows none. */
export function newColumnNames(output: Output, has: { name: string }[], columns: OutputColumn[]): string[] {
  const names = columns.map(({ name }) => name).filter((name) => !named(has, name) && !isLineage(output, name));
  if (names.length === 0 || output.onNewColumn !== 'fail') return names;
  const accept = output.kind === 'table' ? 'add it to the table' : 'run once with "onNewColumn: add"';
  throw new Failed('NEW_COLUMN', `${output.name} has "onNewColumn: fail", and the rows now have ${names.join(', ')}`, {
    node: output.name,
    hint: `To take a new column, ${accept}. To leave it out, list it under the input's "exclude".`,
  });
}

export function isLineage(output: Output, name: string): boolean {
  return output.lineage && named([...BATCH_LINEAGE, ...FILE_LINEAGE], name) !== undefined;
}

export function newColumnMessages(output: Output, names: string[]): Message[] {
  const [verb, report] = output.onNewColumn === 'ignore' ? ['left out', info] : ['gained', warning];
  return names.map((name) =>
    report('NEW_COLUMN', `${output.name} ${verb} the new column ${name}`, { node: output.name }),
  );
}

/** For columns that an output is getting for the first time, in a form that fixes their type. */
export function untypedMessages({ name: node }: Output, columns: OutputColumn[]): Message[] {
  const names = [...new Set(columns.filter(({ untyped }) => untyped).map(({ name }) => name))];
  if (names.length === 0) return [];
  const text = `${node} keeps ${names.join(', ')} as text from now on, as there was only NULL to tell the type by`;
  const hint =
    'For another type, declare it in the input\'s "columns" or cast it in a filter, and start the output afresh.';
  return [warning('TYPE_UNKNOWN', text, { node, hint })];
}
