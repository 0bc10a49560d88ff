import { type PlainTest, plainPattern } from '../cells/plain-cells.ts';
import { headerProbe } from './layout.ts';
import { titleFirst } from './other-header.ts';
import { LABEL_START } from './total-row.ts';

const ANY_TEXT = String.raw`[^",\r\n]*|"[^"\r\n]*(?:""[^"\r\n]*){0,99}"`;
const NOT_BLANK = String.raw`(?![\0-\t\v- ,]*\n)`;
const NOT_TOTAL = `(?![", ]*${LABEL_START})`;
/** The engine remembers each cell of a match, in case it has to go back. */
const MOST_ROWS = 32;

/**
 * Matches a run of lines that can stand in a `CsvTable` as they are, but for a CR at the end, and aren't totals or
 * headers. Typed cells have `tests`. The engine runs it as machine code, several times faster than cell by cell.
 */
export function plainRows(tests: (PlainTest | undefined)[], titles: string[] = []): RegExp {
  const cells = tests.map((test) => {
    if (test === undefined) return ANY_TEXT;
    const pattern = plainPattern(test);
    return pattern === undefined ? '' : `${pattern}|"(?:${pattern})"|`;
  });
  const { probe, title } = headerProbe(titles);
  if (probe in cells) cells[probe] = `(?!"?${title.toString('hex').replace(/../g, '\\x$&')})(?:${cells[probe]})`;
  const notHeader = titles.length > 0 ? `(?!${titleFirst(titles)})` : '';
  const row = `${NOT_BLANK}${NOT_TOTAL}${notHeader}(?:${cells.join('),(?:')})\\r?\\n`;
  return new RegExp(`(?:${row}){1,${MOST_ROWS}}`, 'y');
}
