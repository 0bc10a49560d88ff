import type { ColumnType } from '../base/columns.ts';
import { Failed } from '../base/errors.ts';
import { TypedColumn } from './cells/typed-column.ts';
import { JsonFields } from './json/json-fields.ts';
import { JsonRows } from './json/json-rows.ts';
import { Fault } from './read/fault.ts';
import { MOST_ROW_BYTES, rowTooLong } from './read/limits.ts';
import { Declarations } from './read/names.ts';
import { writePart } from './read/part-table.ts';
import type { Table } from './table.ts';

export interface JsonTableOptions {
  scratch: string;
  columns: Record<string, ColumnType>;
  exclude: string[];
  /** Names the records' source in errors. */
  label: string;
}

/** A table from the texts of JSON objects. A declared column that no record has is NULL. Throws `BAD_RECORD`. */
export async function jsonRecordsTable(records: string[], options: JsonTableOptions): Promise<Table> {
  const declarations = new Declarations(options.columns, options.exclude);
  const fields: JsonFields = new JsonFields(declarations, {}, async function* () {
    for (const record of records) fields.observe(record.trim());
    yield;
  });
  const rows = new JsonRows(false);
  try {
    for (const record of records) await addRecord(record.trim(), fields, rows);
    rows.declareMissing(declarations, fields.keys);
    if (records.length > 0 || declarations.names.length > 0) return rows.take(options.scratch);
    return writePart(options.scratch, '', { columns: [], lineage: false });
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    const where = rows.count < records.length ? `${options.label}, record ${rows.count + 1}` : options.label;
    throw new Failed('BAD_RECORD', `${where}: ${error.message}`, { hint: hintFor(error) });
  }
}

async function addRecord(record: string, fields: JsonFields, rows: JsonRows): Promise<void> {
  if (Buffer.byteLength(record) > MOST_ROW_BYTES) throw rowTooLong(rows.count + 1);
  let read = fields.read(record);
  for (; read instanceof TypedColumn; read = fields.read(record)) await fields.survey.decide(read);
  if (!Array.isArray(read)) throw new Fault(read);
  rows.add(read);
}

/** Only file inputs have the settings that say how values are written. */
function hintFor({ hint }: Fault): string {
  const needsFileSetting = /`(nullValues|dateOrder|decimal)/.test(hint);
  return needsFileSetting ? 'Declare it as text in `columns`, and convert it in a filter.' : hint;
}
