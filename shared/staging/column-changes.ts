import type { Column, ColumnType } from '../base/columns.ts';
import { Failed } from '../base/errors.ts';
import { info, type Message, warning } from '../base/messages.ts';
import { FILE_LINEAGE } from '../formats/table.ts';
import type { Output } from '../project/model.ts';
import { named, widerType } from './column-types.ts';
import { LOAD_AGAIN } from './load-again.ts';
import { BATCH_LINEAGE } from './relation.ts';
import type { OutputColumn, Part } from './staged.ts';

// What happens when the rows' columns differ from those that an output has.

/** Every column of the lists, in order of first appearance. `choose` picks the type where two differ. */
export function mergeColumns(
  lists: OutputColumn[][],
  choose: (earlier: OutputColumn, next: ColumnType) => ColumnType,
): OutputColumn[] {
  const merged = new Map<string, OutputColumn>();
  for (const column of lists.flat()) {
    const key = column.name.toLowerCase();
    const earlier = merged.get(key);
    if (earlier === undefined || earlier.untyped) merged.set(key, { ...column, name: (earlier ?? column).name });
    else if (!column.untyped && column.type !== earlier.type) {
      merged.set(key, { name: earlier.name, type: choose(earlier, column.type) });
    }
  }
  return [...merged.values()];
}

/** The columns of a table that is to take all of the parts. Text holds what no wider type does. */
export function columnsForTable(parts: Part[]): OutputColumn[] {
  const lists = parts.map(({ columns }) => columns);
  return mergeColumns(lists, ({ type }, next) => widerType(type, next) ?? 'text');
}

/** For a check of a table that has the columns `held`. One that is yet to be made has none, and lacks nothing. */
export function missingKeyMessages(
  output: { name: string; key: string[] },
  table: string,
  held: { name: string }[],
): Message[] {
  const missing = held.length === 0 ? [] : output.key.filter((name) => !named(held, name));
  const details = { node: output.name, hint: 'Correct "key", or add the column and fill it in.' };
  return missing.map((name) => warning('KEY_MISSING', `The table ${table} has no column ${name}`, details));
}

export function typeChanged(output: Output, { name, type }: OutputColumn, next: ColumnType): Failed {
  const text = `Column ${name} of ${output.name} is ${type}, which can't hold the ${next} values that have now arrived`;
  return new Failed('COLUMN_TYPE_CHANGED', text, {
    node: output.name,
    hint:
      `Nothing was delivered. Give ${name} one type in the input's "columns", or cast or rename it in a filter's ` +
      `"select". To start afresh with the new type, give the output another path, or ${LOAD_AGAIN}.`,
  });
}

/** The names among `columns` that the output doesn't have yet. Throws if it allows none. */
export function newColumnNames(
  output: Output,
  has: { name: string }[],
  columns: OutputColumn[],
  howToAccept = 'run once with "onNewColumn: add"',
): string[] {
  const names = columns.map(({ name }) => name).filter((name) => !named(has, name) && !isAddedByDogear(output, name));
  if (names.length === 0 || output.onNewColumn !== 'fail') return names;
  throw new Failed('NEW_COLUMN', `${output.name} has "onNewColumn: fail", and the rows now have ${names.join(', ')}`, {
    node: output.name,
    hint: `To take a new column, ${howToAccept}. To leave it out, list it under the input's "exclude".`,
  });
}

export function isLineage(output: Output, name: string): boolean {
  return output.lineage && named([...BATCH_LINEAGE, ...FILE_LINEAGE], name) !== undefined;
}

/** The column that says what became of a row, in an output that is appended to and told of deletes. */
export const CHANGE = '_change';
export const CHANGE_COLUMN: Column = { name: CHANGE, type: 'text' };

/** Beside it, for a log's changes: the columns that put them in order. */
export const CHANGE_ORDER: Column[] = [
  { name: '_change_lsn', type: 'integer' },
  { name: '_change_number', type: 'integer' },
];

/** The same three as a log's input gives them, after the table's own columns. */
export const LOGGED: Column[] = [CHANGE_COLUMN, ...CHANGE_ORDER].map(({ name, type }) => ({
  name: `dogear ${name}`,
  type,
}));

/** `onNewColumn` has no say over these. Without `_change`, a note of a delete would pass for a row. */
export function isAddedByDogear(output: Output, name: string): boolean {
  return [CHANGE_COLUMN, ...CHANGE_ORDER].some((column) => column.name === name) || isLineage(output, name);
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
