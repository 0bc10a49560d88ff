import type { Column, ColumnType } from '../../../base/columns.ts';
import { childrenOf, descendant, type XmlElement } from './xml.ts';

export type CellsByName = Map<string | undefined, string>;

export const FIELD_PROPERTIES = ['Name', 'FieldType', 'MaxLength', 'Scale', 'Ordinal', 'IsPrimaryKey'];

const TYPES: Record<string, ColumnType> = { Number: 'integer', Boolean: 'boolean', Date: 'timestamp' };
const US_TIME = /^(\d\d?)\/(\d\d?)\/(\d{4})(?:\s(\d\d?)(:\d\d:\d\d(?:\.\d+)?)\s([AP]M))?$/;
const ISO_TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?$/;

/** A Data Extension's columns, in its own order. */
export function columnsOf(fields: XmlElement[]): Column[] {
  const read = (field: XmlElement, name: string): string => descendant(field, name)?.text ?? '';
  return fields
    .toSorted((a, b) => Number(read(a, 'Ordinal')) - Number(read(b, 'Ordinal')))
    .map((field) => ({
      name: read(field, 'Name'),
      type: typeOf(read(field, 'FieldType'), Number(read(field, 'MaxLength')), Number(read(field, 'Scale'))),
    }));
}

export function primaryKeyOf(fields: XmlElement[]): string[] {
  return fields
    .filter((field) => descendant(field, 'IsPrimaryKey')?.text.toLowerCase() === 'true')
    .map((field) => descendant(field, 'Name')?.text ?? '')
    .sort();
}

/** A row's cells, by their names in lower case. */
export function cellsOf(row: XmlElement): CellsByName {
  return new Map(
    childrenOf(descendant(row, 'Properties'), 'Property').map((cell) => [
      descendant(cell, 'Name')?.text.toLowerCase(),
      descendant(cell, 'Value')?.text ?? '',
    ]),
  );
}

function typeOf(fieldType: string, digits: number, scale: number): ColumnType {
  if (fieldType === 'Decimal' && digits > 0 && digits <= 38 && scale <= digits) return `decimal(${digits},${scale})`;
  return TYPES[fieldType] ?? 'text';
}

/** A cell as JSON text, or undefined if it isn't what its type promises. The API sends NULL as an empty cell. */
export function cellJson(text: string, type: ColumnType): string | undefined {
  if (text === '') return 'null';
  if (type === 'text') return JSON.stringify(text);
  if (type === 'boolean') return /^(true|false)$/i.test(text) ? text.toLowerCase() : undefined;
  if (type === 'timestamp') return JSON.stringify(isoTime(text));
  return /^-?(0|[1-9]\d*)(\.\d+)?$/.test(text) ? text : undefined;
}

export function isoTime(text: string): string | undefined {
  if (ISO_TIME.test(text)) return text.replace(' ', 'T');
  const [, month, day, year, hour = '12', rest = ':00:00', half] = US_TIME.exec(text) ?? [];
  if (year === undefined || Number(month) > 12) return undefined;
  const two = (value: unknown): string => String(value).padStart(2, '0');
  return `${year}-${two(month)}-${two(day)}T${two((Number(hour) % 12) + (half === 'PM' ? 12 : 0))}${rest}`;
}
