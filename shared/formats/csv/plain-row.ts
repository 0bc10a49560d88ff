import { type PlainTest, plainPattern } from '../cells/plain-cells.ts';
import { headerProbe } from './layout.ts';
import { titleFirst } from './other-header.ts';
import { LABEL_START } from './total-row.ts';

const ANY_TEXT = String.raw`[^",\r\n]*|"[^"\r\n]*(?:""[^"\r\n]*){0,99}"`;
const NOT_BLANK = String.raw`(?![\0-\t\v- ,]*\n)`;
const NOT_TOTAL = `(?![", ]*${LABEL_START})`;

/**
 * Matches one line that can stand in a `CsvTable` as it is, and isn't a total or a header.
 * Typed cells have `tests`.
 * The engine runs it as machine code, which is several times faster than scanning and testing cell by cell.
 */
export function plainRow(tests: (PlainTest | undefined)[], titles: string[] = []): RegExp {
  const cells = tests.map((test) => {
    if (test === undefined) return ANY_TEXT;
    const pattern = plainPattern(test);
    return pattern === undefined ? '' : `${pattern}|"(?:${pattern})"|`;
  });
  const { probe, title } = headerProbe(titles);
  if (probe in cells) cells[probe] = `(?!"?${title.toString('hex').replace(/../g, '\\x$&')})(?:${cells[probe]})`;
  const notHeader = titles.length > 0 ? `(?!${titleFirst(titles)})` : '';
  return new RegExp(`${NOT_BLANK}${NOT_TOTAL}${notHeader}(?:${cells.join('),(?:')})\\n`, 'y');
}
