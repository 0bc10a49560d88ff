import { type ColumnType, decimalSize } from '../../base/columns.ts';
import { type Message, warning } from '../../base/messages.ts';
import type { TableName, TableWriter, TargetColumn } from '../../connectors/databases/table-writer.ts';
import { type Digits, fitsInteger, INTEGER_DIGITS, placesOf, plainText } from '../../formats/cells/digits.ts';
import { named } from '../../staging/column-types.ts';
import type { Part } from '../../staging/staged.ts';
import type { ObjectStore } from '../../state/stores/object-store.ts';
import { fitDate, floatHolds, numberIn } from './fit-value.ts';
import { stagedRows } from './staged-rows.ts';
import { tableLabel } from './target.ts';

export interface Widening {
  writer: TableWriter;
  objects: ObjectStore;
  node: string;
  table: TableName;
  key: string[];
}

/** In a table that Dogear made, widens each column that can't hold one of the parts' values. Gives what it did. */
export async function widenColumns(work: Widening, listed: TargetColumn[], parts: Part[]): Promise<Message[]> {
  const { writer, objects, node, table } = work;
  const messages: Message[] = [];
  for (const first of listed) {
    // Another writer may widen the column meanwhile, so it is judged again until it is wide enough.
    for (let column = first; column.madeFor !== undefined; ) {
      const type = await typeNeeded(objects, parts, column.name, column.madeFor);
      if (type === column.madeFor) break;
      const key = work.key.map((name) => named(listed, name)?.name ?? name);
      await writer.widen(table, column, type, key);
      const now = named(await writer.columns(table), column.name);
      if (now === undefined || now.type === column.type) break;
      const text = `Column ${column.name} of ${tableLabel(table)} was widened from ${column.type} to ${now.type}`;
      messages.push(warning('COLUMN_WIDENED', text, { node }));
      column = now;
    }
  }
  return messages;
}

async function typeNeeded(objects: ObjectStore, parts: Part[], name: string, held: ColumnType): Promise<ColumnType> {
  let type = held;
  for (const part of parts) {
    const from = named(part.columns, name)?.type;
    if (from === undefined || !mayOutgrow(from, held)) continue;
    const asStaged: TargetColumn = { name, type: from, capacity: { kind: 'other' } };
    for await (const page of stagedRows(objects, [part], [asStaged], [])) {
      for (const [text] of page) if (typeof text === 'string') type = typeHolding(type, from, text);
    }
  }
  return type;
}

function mayOutgrow(from: ColumnType, held: ColumnType): boolean {
  if (from === held) return false;
  if (held === 'date') return from === 'timestamp' || from === 'timestamptz';
  if (held === 'numeric') return from === 'text';
  return /^(integer|decimal|numeric|double|text)/.test(from);
}

/** `held` if it holds the value, and otherwise a type that holds both the value and all that `held` does. */
function typeHolding(held: ColumnType, from: ColumnType, text: string): ColumnType {
  if (held === 'date') return fitDate(text) === undefined ? from : held;
  if (held === 'text' || held.startsWith('timestamp')) return held;
  const digits = numberIn(text);
  // Text such as 007 is more than its number.
  if (from === 'text' && (digits === undefined || plainText(digits, digits.scale) !== text)) return 'text';
  if (held === 'double') return floatHolds(text, false) ? held : 'numeric';
  return held === 'numeric' || digits === undefined ? 'numeric' : exactTypeHolding(held, from, digits);
}

/** It takes in the source's declared size too, so that one change of the source alters the table once. */
function exactTypeHolding(held: ColumnType, from: ColumnType, digits: Digits): ColumnType {
  const size = held === 'integer' ? { whole: INTEGER_DIGITS, places: 0 } : decimalSize(held);
  const fits = held === 'integer' ? fitsInteger(digits) : digits.point <= size.whole && placesOf(digits) <= size.places;
  if (fits) return held;
  const declared = decimalSize(from);
  const places = Math.max(size.places, declared.places, placesOf(digits));
  return `decimal(${Math.max(size.whole, declared.whole, digits.point) + places},${places})`;
}
