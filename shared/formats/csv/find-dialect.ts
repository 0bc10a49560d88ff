import type { ReadSettings } from '../../project/model.ts';
import { Fault } from '../read/fault.ts';
import type { Declarations } from '../read/names.ts';
import type { CsvDialect } from './record-scanner.ts';
import { type FileStart, type SampleRow, sampleRows, usualWidth } from './sample.ts';

export interface Sampled {
  dialect: CsvDialect;
  rows: SampleRow[];
}

/** Commas are the likeliest to stand inside cells, so they lose a tie. */
const DELIMITERS = ['\t', ';', '|', ','];

export function findDialect(
  head: FileStart,
  settings: ReadSettings,
  isTsv: boolean,
  declarations: Declarations,
): Sampled {
  const announced = /^"?sep=(.)"?[,;]*[\r\n]/i.exec(head.bytes.toString('latin1', 0, 64))?.[1];
  const fromLine = settings.header || (announced === undefined ? 1 : 2);
  const sample = (dialect: CsvDialect): Sampled => ({ dialect, rows: sampleRows(head, dialect, fromLine) });
  const given = checked(settings.delimiter) ?? announced ?? (isTsv && head.bytes.includes('\t') ? '\t' : undefined);
  const candidates = given === undefined ? DELIMITERS.filter((each) => head.bytes.includes(each)) : [given];
  const samples = candidates.map((delimiter) => {
    const plain = sample({ delimiter });
    return isSpaced(head, plain, settings) ? sample({ delimiter, spaced: true }) : plain;
  });
  if (given !== undefined) return samples[0] as Sampled;
  return likeliest(samples, declarations) ?? sample({ delimiter: isTsv ? '\t' : ',' });
}

function checked(delimiter: string | undefined): string | undefined {
  if (delimiter === '\\t' || delimiter === 'tab') return '\t';
  if (delimiter === undefined || /^[^"\r\n]+$/.test(delimiter)) return delimiter;
  throw new Fault({ reason: 'the delimiter is empty, a quote or a line break', hint: 'Correct `delimiter`.' });
}

/** As in `id, name`, in the header and in the rows alike. */
function isSpaced(head: FileStart, { dialect, rows }: Sampled, { header }: ReadSettings): boolean {
  const wide = rows.filter((row) => row.width > 1);
  if (header === false || dialect.delimiter === ' ' || wide.length === 0) return false;
  return head.bytes.subarray(0, 4096).includes(`${dialect.delimiter} `) && wide.every((row) => row.spaced());
}

/** The delimiter that gives the most rows one width. It must split most rows, or else the first. */
function likeliest(samples: Sampled[], declarations: Declarations): Sampled | undefined {
  const scored = samples
    .map((sampled) => ({ sampled, ...usualWidth(sampled.rows) }))
    .filter(({ sampled, rows }) => rows * 2 > sampled.rows.length || (rows > 0 && startsOrEndsWide(sampled.rows)))
    .sort((a, b) => b.rows - a.rows || b.width - a.width);
  const [best, rival] = scored;
  if (rival === undefined || best === undefined || rival.rows < best.rows) return best?.sampled;
  const named = scored.find(({ sampled }) => holdsDeclared(sampled.rows, declarations));
  if (named !== undefined || rival.width < best.width) return (named ?? best).sampled;
  if (rival.sampled.dialect.delimiter === ',' && best.sampled.rows[0]?.cells().some((name) => name.includes(', '))) {
    return best.sampled;
  }
  const names = [best, rival].map(({ sampled }) => JSON.stringify(sampled.dialect.delimiter)).join(' or by ');
  throw new Fault({ reason: `its cells may be separated by ${names}`, hint: 'Set `delimiter`.' }, { line: 1 });
}

/** A ragged file starts wide. A short one under many titles ends wide, in a way that one stray delimiter would not. */
function startsOrEndsWide(rows: SampleRow[]): boolean {
  const first = rows.findIndex((row) => row.width > 1);
  const rest = rows.slice(first);
  const standsOut = rest[0]?.line !== rows[first - 1]?.nextLine || rest.length > 1 || (rest[0]?.width ?? 0) > 2;
  return first === 0 || (rest.every((row) => row.width > 1) && standsOut);
}

export function holdsDeclared(rows: SampleRow[], declarations: Declarations): boolean {
  return declarations.names.length > 0 && rows.some((row) => declarations.missingFrom(row.cells()).length === 0);
}
