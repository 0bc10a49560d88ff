import { info, warning } from '../../base/messages.ts';
import type { CsvReader } from '../csv/csv-reader.ts';
import { holdsDeclared, type Sampled } from '../csv/find-dialect.ts';
import type { CsvDialect } from '../csv/record-scanner.ts';
import { sampleRows, textHead, usualWidth } from '../csv/sample.ts';
import { looksLikeTotal } from '../csv/total-row.ts';
import { Fault } from '../read/fault.ts';
import type { Reading } from '../read/reading.ts';
import type { ZipMember } from '../read/zip.ts';
import { asDeclared } from './cell-values.ts';
import { Formulas } from './formulas.ts';
import { sheetText } from './sheet-text.ts';
import { openWorkbook, type Sheet, type Workbook } from './workbook.ts';

interface SampledSheet extends Sampled {
  sheet: Sheet;
}

const ONE_EACH = 'Set `sheet`, with an input for each sheet to load.';

/** Reads one sheet as if it were CSV, so titles, headers and declared types follow the same rules. */
export async function readWorkbook(members: ZipMember[], reading: Reading, csv: CsvReader): Promise<void> {
  const workbook = await openWorkbook(members);
  const dialect: CsvDialect = {
    delimiter: ',',
    fromCells: true,
    fromSheet: true,
    asDeclared: (text, type, isExact) => asDeclared(text, type, isExact, workbook.countsFrom1904),
  };
  const sample = async (sheets: Sheet[]): Promise<SampledSheet[]> => {
    const found: SampledSheet[] = [];
    for (const sheet of sheets) {
      const rows = sampleRows(await textHead(sheetText(sheet, workbook)), dialect, reading.settings.header || 1);
      found.push({ sheet, dialect, rows });
    }
    return found;
  };
  const sampled = await sample(candidates(workbook, reading));
  const hidden = reading.settings.sheet === undefined ? workbook.sheets.filter((sheet) => sheet.hidden) : [];
  if (!sampled.some((each) => isTable(each, reading))) refuseHiddenTables(await sample(hidden), reading);
  if (hidden.length > 0) {
    reading.notice(info('HIDDEN_SHEETS', `passed over what is hidden: ${namesOf(hidden)}`, { hint: ONE_EACH }));
  }
  const chosen =
    choose(
      sampled.filter(({ rows }) => rows.length > 0),
      reading,
    ) ?? sampled[0];
  if (chosen === undefined) return;
  const formulas = new Formulas();
  const layout = await csv.readSampled(sheetText(chosen.sheet, workbook, formulas), chosen);
  if (workbook.awaitsCalculation) formulas.refusePlaceholders();
  const { totalRow } = formulas;
  if (layout === undefined || totalRow === undefined || reading.settings.footer !== undefined) return;
  if (totalRow > layout.firstLine) throw looksLikeTotal(totalRow);
}

function candidates({ sheets }: Workbook, { settings }: Reading): Sheet[] {
  const wanted = settings.sheet?.trim().toLowerCase();
  if (wanted === undefined) return sheets.filter(({ hidden }) => !hidden);
  const named = sheets.filter(({ name }) => name.trim().toLowerCase() === wanted);
  if (named.length > 0) return named;
  throw new Fault({
    reason: `it has no sheet "${settings.sheet}"`,
    hint: `Set \`sheet\` to one of ${namesOf(sheets)}.`,
  });
}

function isTable({ rows }: SampledSheet, { settings }: Reading): boolean {
  return rows.length > (settings.header === false ? 0 : 1);
}

function refuseHiddenTables(hidden: SampledSheet[], reading: Reading): void {
  const tables = hidden.filter((each) => isTable(each, reading)).map(({ sheet }) => sheet);
  if (tables.length > 0) throw new Fault({ reason: `its only rows are hidden, on ${namesOf(tables)}`, hint: ONE_EACH });
}

/** The one sheet with the declared columns, or else the one with rows under a header. */
function choose(filled: SampledSheet[], reading: Reading): SampledSheet | undefined {
  const declared = filled.filter(({ rows }) => holdsDeclared(rows, reading.declarations));
  const tables = filled.filter((each) => isTable(each, reading));
  const chosen = declared[0] ?? tables[0] ?? filled[0];
  if (chosen === undefined) return undefined;
  // A table as wide as the declared one may be the rest of it, under no header or a misspelt one.
  const isRival = (other: SampledSheet): boolean =>
    declared.length === 0 || declared.includes(other) || usualWidth(other.rows).width === usualWidth(chosen.rows).width;
  const rivals = tables.filter((other) => other !== chosen && isRival(other));
  if (rivals.length > 0) {
    const reason = `it has rows on more than one sheet: ${namesOf([chosen, ...rivals].map(({ sheet }) => sheet))}`;
    throw new Fault({ reason, hint: ONE_EACH });
  }
  const others = filled.filter((each) => each !== chosen).map(({ sheet }) => sheet);
  if (others.length > 0) {
    reading.notice(
      warning('SHEETS_NOT_READ', `read the sheet "${chosen.sheet.name}", and not ${namesOf(others)}`, {
        hint: ONE_EACH,
      }),
    );
  }
  return chosen;
}

function namesOf(sheets: Sheet[]): string {
  return sheets.map(({ name }) => `"${name}"`).join(', ');
}
