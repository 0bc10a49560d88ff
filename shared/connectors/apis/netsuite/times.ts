import type { ColumnType } from '../../../base/columns.ts';
import { type JsonText, objectText } from '../json-text.ts';

/** A field that an input declares as a date-time. SuiteQL leaves out its time, unless that is asked for as `alias`. */
export interface TimeField {
  name: string;
  alias: string;
  inUtc: boolean;
}

export function timeFields(columns: Record<string, ColumnType> = {}): TimeField[] {
  return Object.entries(columns)
    .map(([name, type]) => ({ name: name.toLowerCase(), type }))
    .filter(({ name, type }) => type.startsWith('timestamp') && /^[a-z]\w*$/.test(name) && name !== 'lastmodified_utc')
    .map(({ name, type }, index) => ({ name, alias: `dogear_time_${index}`, inUtc: type === 'timestamptz' }));
}

/** An item as a record, as SuiteQL gives it by itself. */
export function plainRecord(item: JsonText, fields: TimeField[]): string {
  return objectText(ownMembers(item, fields));
}

export function recordWithTimes(item: JsonText, fields: TimeField[]): string {
  return objectText(
    ownMembers(item, fields).map(([name, value]) => {
      const field = fields.find((one) => one.name === name);
      const time = field && item.members.get(field.alias)?.scalar;
      return [name, time === undefined ? value : JSON.stringify(time.replace(' ', 'T') + (field?.inUtc ? 'Z' : ''))];
    }),
  );
}

function ownMembers(item: JsonText, fields: TimeField[]): [string, string][] {
  return [...item.members]
    .filter(([name]) => name !== 'links' && !fields.some(({ alias }) => alias === name))
    .map(([name, value]) => [name, value.line]);
}
