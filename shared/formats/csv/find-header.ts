import { counted, info } from '../../base/messages.ts';
import { Fault } from '../read/fault.ts';
import type { Reading } from '../read/reading.ts';
import { holdsDeclared, type Sampled } from './find-dialect.ts';
import { filledIn, headsValues, isValue, refuseDoubtful } from './header-doubts.ts';
import type { CsvDialect } from './record-scanner.ts';
import { type SampleRow, usualWidth } from './sample.ts';

/** The row that names the columns. A row above it is passed over only if it can't be a ragged header. */
export function findHeader({ rows, dialect }: Sampled, reading: Reading): SampleRow | undefined {
  const [first] = rows;
  const { header: line } = reading.settings;
  if (first === undefined || line) {
    if (first === undefined || first.line === line) return first;
    throw new Fault({ reason: 'there is no header here', hint: 'Correct `header`.' }, { line: line || 1 });
  }
  const declared = withDeclaredNames(rows, reading);
  const header = declared ?? underTitles(rows, dialect) ?? first;
  if (declared === undefined) refuseDoubtful(header, rows.slice(rows.indexOf(header) + 1), dialect);
  if (header !== first) {
    const text = `took line ${header.line} as the header, under ${counted(rows.indexOf(header), 'title row')}`;
    reading.notice(info('TITLE_ROWS', text, { line: header.line, hint: 'If that is wrong, set `header`.' }));
  }
  return header;
}

/** Unless rows of a table stand above it, as they do where two files were joined. */
function withDeclaredNames(rows: SampleRow[], { declarations }: Reading): SampleRow | undefined {
  const at = rows.findIndex((row) => holdsDeclared([row], declarations));
  const header = rows[at];
  if (header === undefined || at === 0) return header;
  const isRowOfTable = (row: SampleRow): boolean => filledIn(row) > 2 && row.cells().some(isValue);
  const standsOut = filledIn(header) > 1 || header.line !== rows[at - 1]?.nextLine;
  return standsOut && !rows.slice(0, at).some(isRowOfTable) ? header : undefined;
}

function underTitles(rows: SampleRow[], dialect: CsvDialect): SampleRow | undefined {
  const { fromSheet } = dialect;
  const first = rows[0] as SampleRow;
  const { width } = usualWidth(rows);
  if (!fromSheet && first.width >= width && filledIn(first) === first.width) return first;
  const able = rows.filter((row) => (fromSheet || row.width >= width - 1) && !isComment(row));
  const most = Math.max(...able.map(filledIn));
  const names = able.filter((row) => filledIn(row) > 1 && !isValue(row.cells().find(Boolean) ?? ''));
  const header = names.find((row) => filledIn(row) === most && !row.cells().some(isValue)) ?? names[0];
  const wanted = rows.indexOf(header ?? first);
  // Whatever is no title must be the header, since otherwise it would be dropped.
  return rows.find(
    (row, at) => at === wanted || !isTitle(row, rows.slice(at + 1, wanted + 1), rows.slice(wanted + 1), dialect),
  );
}

function isComment(row: SampleRow): boolean {
  return /^(#|\/\/)\s*\S+\s+\S/.test(row.cells()[0] ?? '');
}

/** `below` runs down to the likely header, and `data` is what follows that. */
function isTitle(row: SampleRow, below: SampleRow[], data: SampleRow[], dialect: CsvDialect): boolean {
  const header = below.at(-1) as SampleRow;
  const [label = '', value = ''] = row.cells();
  const filled = filledIn(row);
  if (filled >= filledIn(header)) return false;
  if (isComment(row)) return true;
  const isAllNames = !header.cells().some(isValue);
  const isSetApart = below.some((next, at) => next.line > (below[at - 1] ?? row).nextLine);
  const hasValuesBelow = data.some((each) => each.cells().some(isValue));
  const groupsColumns = row.cells().slice(0, -1).includes('') && filled * 2 <= filledIn(header) && hasValuesBelow;
  if (isAllNames && (isSetApart || groupsColumns)) return true;
  const isLabelAndValue = filled * 2 <= filledIn(header) && headsValues(header, data);
  if (filled === 2) return label.endsWith(':') || (isValue(value) && isAllNames) || isLabelAndValue;
  if (filled > 2 || (label === '' && header.width < 3)) return false;
  // Above rows of nothing but text, it may be the header of a single column of values such as "Lee, Ann".
  return hasValuesBelow || label === '' || (/\s/.test(label) && (row.width > 1 || !dialect.spaced));
}
