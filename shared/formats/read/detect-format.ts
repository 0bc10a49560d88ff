import type { ReadSettings } from '../../project/model.ts';
import { ENCODING_HINT } from './decode.ts';
import { damaged, Fault } from './fault.ts';

/** `unknown` is text that its name says nothing about. It is read as CSV only if it turns out to have columns. */
export type TextFormat = 'csv' | 'tsv' | 'json' | 'jsonl' | 'unknown';

const BY_EXTENSION = new Map<string, ReadSettings['format']>([
  ['csv', 'csv'],
  ['psv', 'csv'],
  ['tsv', 'tsv'],
  ['tab', 'tsv'],
  ['json', 'json'],
  ['jsonl', 'jsonl'],
  ['ndjson', 'jsonl'],
  ['parquet', 'parquet'],
  ['pq', 'parquet'],
  ['xlsx', 'xlsx'],
  ['xlsm', 'xlsx'],
]);

const OTHER_FORMATS: [start: string, what: string][] = [
  ['%PDF-', 'a PDF'],
  ['\xD0\xCF\x11\xE0', 'an old .xls workbook, or one with a password'],
  ['\x89PNG', 'an image'],
  ['\xFF\xD8\xFF', 'an image'],
  ['\x28\xB5\x2F\xFD', 'packed with Zstandard'],
  ['\xFD7zXZ', 'packed with xz'],
  ['7z\xBC\xAF', 'packed with 7-Zip'],
  ['BZh91AY', 'packed with bzip2'],
  ['Obj\x01', 'an Avro file'],
  ['SQLite format 3', 'a SQLite database'],
  ['-----BEGIN PGP', 'encrypted with PGP'],
  ['\xFF\xFE\0\0', 'text in UTF-32'],
];

export function unreadable(what: string): Fault {
  return new Fault({
    reason: `it is ${what}, which can't be read as rows`,
    hint:
      'Have it sent as CSV, JSON, Parquet or xlsx, or name one of these in `format`. ' +
      'To leave such files out, narrow `pattern`; to copy them unchanged, set `format: raw`.',
  });
}

export function namedFormat(name: string, settings: ReadSettings): ReadSettings['format'] {
  return settings.format ?? BY_EXTENSION.get(name.slice(name.lastIndexOf('.') + 1).toLowerCase());
}

/** Tells Parquet from text, and refuses the binary formats that it knows. */
export function isParquet(name: string, head: Buffer, settings: ReadSettings): boolean {
  const start = head.toString('latin1', 0, 16);
  if (start.startsWith('PAR1') && (head[4] ?? 0) < 0x20) return true;
  const other = OTHER_FORMATS.find(([magic]) => start.startsWith(magic));
  if (other !== undefined) throw unreadable(other[1]);
  const format = namedFormat(name, settings);
  if (format === 'parquet' || format === 'xlsx') throw damaged(`${format} file`, 'it does not begin as one');
  return false;
}

/** `head` is the start of the content, decoded. */
export function textFormatOf(name: string, head: Buffer, settings: ReadSettings): TextFormat {
  const start = head.toString('utf8', 0, 512).trimStart();
  if (settings.format === undefined && /^<(\?xml|!doctype|html)/i.test(start)) throw unreadable('XML or HTML');
  const format = namedFormat(name, settings);
  if (format === 'csv' || format === 'tsv' || format === 'json' || format === 'jsonl') return format;
  return /^(\{\s*["}]|\[\s*[{\]])/.test(start) ? 'json' : 'unknown';
}

/** Text may hold a stray control character, but not many. */
export function refuseBinary(head: Buffer, { delimiter = '' }: ReadSettings): void {
  const length = Math.min(head.length, 1024);
  let controls = 0;
  for (let at = 0; at < length; at++) {
    const byte = head[at] as number;
    if ((byte < 9 || (byte > 13 && byte < 26)) && !delimiter.includes(String.fromCharCode(byte))) controls++;
  }
  if (controls <= Math.max(2, length / 50)) return;
  const hint = `${ENCODING_HINT} If it isn't text, narrow \`pattern\` to leave it out, or set \`format: raw\` to copy it.`;
  throw new Fault({ reason: 'it is binary data, or text that is not UTF-8', hint });
}
