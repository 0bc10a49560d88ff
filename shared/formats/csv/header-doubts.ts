import { isDeepStrictEqual } from 'node:util';
import { Fault } from '../read/fault.ts';
import type { CsvDialect } from './record-scanner.ts';
import type { SampleRow } from './sample.ts';

const NUMBER_OR_DATE = /^[-+(]?\d[-+\d.,:/ TZ)]*$/;
const YEAR_OR_MONTH = /^((?:19|20)\d\d)(?:-(0[1-9]|1[0-2]))?$/;
/** Money, a percentage, an email address, a web address and a UUID. */
const OTHER_DATA =
  /^[-(]?\p{Sc} ?-?\d[\d.,)]*$|^-?\d[\d.,]* ?[%\p{Sc}]$|^[^\s@]+@[^\s@.]+\.[^\s@]+$|^https?:\/\/\S+$|^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/iu;

export const isValue = (cell: string): boolean => NUMBER_OR_DATE.test(cell);
export const filledIn = (row: SampleRow): number => row.cells().filter(Boolean).length;
const reachOf = (row: SampleRow): number => row.cells().findLastIndex(Boolean) + 1;

/** Whether a row is all names, and one of them stands over nothing but numbers or dates. */
export function headsValues(row: SampleRow, below: SampleRow[]): boolean {
  return !row.cells().some(isValue) && row.cells().some((name, cell) => name !== '' && holdsValues(below, cell));
}

function holdsValues(rows: SampleRow[], cell: number): boolean {
  const filled = rows.map((row) => row.cells()[cell] ?? '').filter(Boolean);
  return filled.length > 0 && filled.every(isValue);
}

/** Stops at a header that may well be a row of data, or a title above the real one. */
export function refuseDoubtful(header: SampleRow, below: SampleRow[], dialect: CsvDialect): void {
  const { line } = header;
  const cells = header.cells();
  if (cells.some((cell) => OTHER_DATA.test(cell)) || (cells.some(isValue) && !namesPeriods(cells, below))) {
    const hint = `If it is the header, set \`header: ${line}\`. If it is a title, give the header's line in \`header\`. If there is no header, set \`header: false\` and name the cells in \`columns\`.`;
    throw new Fault({ reason: 'the first row looks like data, not a header', hint }, { line });
  }
  const rival = widerTable(header, below, dialect) ?? laterTable(header, below);
  if (rival === undefined) return;
  const hint = `Set \`header: ${rival.line}\` to pass over the rows above that line, or \`header: ${line}\` to load them all.`;
  throw new Fault({ reason: `the header may be on this line or on line ${rival.line}`, hint }, { line });
}

/** Counts years, or months, so that neighbours differ by one. */
function periodOf(cell: string): number | undefined {
  const [, year, month] = YEAR_OR_MONTH.exec(cell) ?? [];
  if (year === undefined) return undefined;
  return month === undefined ? Number(year) : Number(year) * 12 + Number(month);
}

/** Whether a row's values are successive years or months over other things, as in `region,2024,2025`. */
function namesPeriods(cells: string[], below: SampleRow[]): boolean {
  const places = cells.flatMap((cell, place) => (isValue(cell) ? [place] : []));
  const periods = places.map((place) => periodOf(cells[place] as string) ?? Number.NaN);
  const steps = periods.slice(1).map((period, at) => period - (periods[at] as number));
  if (Math.abs(steps[0] ?? 0) !== 1 || steps.some((step) => step !== steps[0])) return false;
  const under = below.flatMap((row) => places.map((place) => row.cells()[place] ?? '')).filter(Boolean);
  return under.filter((cell) => periodOf(cell) !== undefined).length * 4 < under.length;
}

/** The row from which on most rows have cells with no name. In CSV, cells past the header's last make a bad row. */
function widerTable(header: SampleRow, below: SampleRow[], { fromSheet }: CsvDialect): SampleRow | undefined {
  const names = header.cells();
  const isWider = (row: SampleRow): boolean =>
    reachOf(row) > reachOf(header) && (fromSheet || row.width <= header.width);
  const at = below.findIndex(isWider);
  const rest = at < 0 ? [] : below.slice(at);
  const wider = rest.filter(isWider);
  if (wider.length * 2 > rest.length && (wider.length > 1 || reachOf(wider[0] as SampleRow) > reachOf(header) + 1)) {
    return wider[0];
  }
  // A table's first column often has no name, so only a gap further on counts.
  const fillsGap = (row: SampleRow): boolean => names.some((name, cell) => cell > 0 && !name && row.cells()[cell]);
  return below.find((row, place) => fillsGap(row) && startsValues(row, below.slice(0, place), below.slice(place + 1)));
}

/** A row of names after an empty line, where the rows below it follow one another closely. */
function laterTable(header: SampleRow, below: SampleRow[]): SampleRow | undefined {
  return below.find((row, at) => {
    const isSetApart = row.line > (below[at - 1] ?? header).nextLine && below[at + 1]?.line === row.nextLine;
    const isCopy = isDeepStrictEqual(row.cells(), header.cells());
    return (
      isSetApart &&
      !isCopy &&
      filledIn(row) > 1 &&
      filledIn(row) >= filledIn(header) &&
      headsValues(row, below.slice(at + 1))
    );
  });
}

function startsValues(row: SampleRow, above: SampleRow[], below: SampleRow[]): boolean {
  return headsValues(row, below) && above.every((each) => filledIn(each) < filledIn(row));
}
