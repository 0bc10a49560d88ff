import { isScalar, isSeq, parseDocument } from 'yaml';
import { Refused } from '../../../shared/base/errors.ts';
import type { Tuple } from '../../../shared/bookmarks/position.ts';

// The config diff that Embulk and Treasure Data keep between incremental runs.

const DATE_TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.(\d+))?(Z?)$/;

function badDiff(text: string, hint = 'It should look like: in: { last_record: [17] }'): Refused {
  return new Refused('BAD_IMPORT', text, { hint });
}

/** Every digit is kept, because nothing is read as a number or a date. */
export function readLastRecord(text: string): Tuple {
  const document = parseDocument(text, { schema: 'failsafe' });
  if (document.errors.length > 0) throw badDiff('The config diff is not valid YAML');
  if (document.hasIn(['in', 'last_path']) || document.hasIn(['in', 'last_modified_time'])) {
    const hint = 'For files, use "dogear bookmark set PIPELINE INPUT --modified-before TIME".';
    throw badDiff('The config diff is of a file input, and has no last_record', hint);
  }
  const record = document.getIn(['in', 'last_record'], true) ?? document.get('last_record', true);
  if (!isSeq(record) || record.items.length === 0) throw badDiff('The config diff has no last_record list');
  return record.items.map((item) => {
    if (!isScalar(item) || (item.type === 'PLAIN' && /^(null|~|)$/i.test(String(item.value)))) {
      throw badDiff('last_record holds something other than a value', 'Give one value for each bookmark column.');
    }
    return String(item.value);
  });
}

/** Embulk writes six digits after the seconds, or for SQL Server's datetime2 seven, with a space for the T. */
export function asLastRecord(position: Tuple): Tuple {
  return position.map((value) => {
    const [, day, time, fraction = '', zone] = DATE_TIME.exec(value) ?? [];
    if (day === undefined) return value;
    return `${day}${fraction.length > 6 && zone === '' ? ' ' : 'T'}${time}.${fraction.padEnd(6, '0')}${zone}`;
  });
}

export function configDiff(lastRecord: Tuple): string[] {
  const values = lastRecord.map((value) => (/^-?(0|[1-9]\d*)$/.test(value) ? value : JSON.stringify(value)));
  return ['in:', `  last_record: [${values.join(', ')}]`, 'out: {}'];
}
