import type { Column } from '../../base/columns.ts';
import { ConventionSurvey } from '../cells/survey.ts';
import type { Chunks } from '../read/content.ts';
import { unreadable } from '../read/detect-format.ts';
import { MEGABYTE } from '../read/limits.ts';
import type { Reading } from '../read/reading.ts';
import { CsvParts } from './csv-parts.ts';
import { findDialect, holdsDeclared, type Sampled } from './find-dialect.ts';
import { type CsvLayout, findLayout, headerTest, isDataLine } from './layout.ts';
import { RecordScanner } from './record-scanner.ts';
import { layoutIfAlike, plainRowsIn, type ReusableLayout, reusableLayout } from './reusable-layout.ts';
import { RowCopier } from './row-copier.ts';
import type { FileStart } from './sample.ts';

const ROWS_FOR_SUGGESTIONS = 10_000;

/** Reads delimited text: CSV and TSV, and what sheets and retyped Parquet are turned into. */
export class CsvReader {
  readonly #reading: Reading;
  readonly #parts: CsvParts;
  readonly #store = Buffer.allocUnsafe(2 * MEGABYTE);
  #last: (ReusableLayout & { format: string; plain?: { row: RegExp | undefined; inPartOf: Column[] } }) | undefined;

  constructor(reading: Reading) {
    this.#reading = reading;
    this.#parts = new CsvParts(reading);
  }

  async read(chunks: Chunks, head: FileStart, format: 'csv' | 'tsv' | 'unknown'): Promise<void> {
    const known = this.#last?.format === format ? layoutIfAlike(this.#last, head) : undefined;
    if (known !== undefined) return this.#readAndSuggest(chunks, known);
    const { settings, declarations } = this.#reading;
    const sampled = findDialect(head, settings, format === 'tsv', declarations);
    const { rows } = sampled;
    const isProse = format === 'unknown' && settings.delimiter === undefined && rows.every(({ width }) => width === 1);
    if (isProse && rows.length > 0 && !holdsDeclared(rows, declarations)) throw unreadable('text with no columns');
    const layout = await this.readSampled(chunks, sampled);
    const reusable = layout && reusableLayout(layout, head, rows);
    this.#last = reusable && { ...reusable, format };
  }

  /** Takes a small file in one go, if it begins like the last and all its rows are plain. Says whether it did. */
  async takeIfPlain(bytes: Buffer, format: string): Promise<boolean> {
    const [last, parts] = [this.#last, this.#parts];
    const { settings, suggestions, outbox } = this.#reading;
    const isOrdinary = settings.encoding === undefined && !settings.footer && suggestions === undefined;
    if (last?.format !== format || !isOrdinary || bytes.length > MEGABYTE || parts.isFull) return false;
    if (last.plain?.inPartOf !== parts.columns) {
      await parts.prepareFor(last.layout.columns);
      last.plain = { row: new RowCopier(last.layout, parts, this.#reading).patternOfRows(), inPartOf: parts.columns };
    }
    const rows = last.plain.row && plainRowsIn(bytes, last, last.plain.row);
    if (rows === undefined) return false;
    await outbox.switchTo(parts);
    parts.appendLatin1(rows);
    return true;
  }

  async readSampled(chunks: Chunks, sampled: Sampled): Promise<CsvLayout | undefined> {
    const layout = await findLayout(chunks, sampled, this.#reading);
    if (layout !== undefined && layout.columns.length > 0) await this.#readAndSuggest(chunks, layout);
    return layout;
  }

  async readRows(chunks: Chunks, layout: CsvLayout, firstLine = layout.firstLine): Promise<void> {
    await this.#parts.prepareFor(layout.columns);
    const copier = new RowCopier(
      firstLine === layout.firstLine ? layout : { ...layout, firstLine },
      this.#parts,
      this.#reading,
    );
    const observe = (row: RecordScanner): void => {
      for (const { cell, column } of copier.checks) if (!row.isExact(cell)) column.observe(row.text(cell));
    };
    const survey = new ConventionSurvey(
      () => visitRows(chunks, layout, observe),
      () => copier.checks.map(({ column }) => column),
      layout.dialect.delimiter === ',',
    );
    const scanner = new RecordScanner(layout.dialect, this.#store);
    for await (const _ of scanner.over(chunks)) {
      for (let stop = copier.copy(scanner, false); stop !== undefined; stop = copier.copy(scanner, true)) {
        await (stop === 'full' ? this.#parts.cut() : survey.decide(stop));
      }
      await this.#reading.outbox.flushRejects();
    }
    copier.totals?.finish();
  }

  async #readAndSuggest(chunks: Chunks, layout: CsvLayout): Promise<void> {
    await this.readRows(chunks, layout, await this.#reading.growth?.firstNewRow(chunks, layout));
    const { suggestions, declarations, settings } = this.#reading;
    if (suggestions === undefined) return;
    const undeclared = layout.columns.filter(({ name, declared }) => !declared && !declarations.typeOf(name));
    let rows = 0;
    const see = (row: RecordScanner): void => {
      rows++;
      for (const { name, cell } of undeclared) {
        const text = row.text(cell);
        suggestions.see(name, settings.nullValues?.includes(text) ? '' : text, row.isExact(cell));
      }
    };
    for await (const _ of visitRows(chunks, layout, see)) if (rows >= ROWS_FOR_SUGGESTIONS) return;
  }
}

/** Goes over the well-formed rows, pausing after each chunk. */
async function* visitRows(
  chunks: Chunks,
  layout: CsvLayout,
  visit: (row: RecordScanner) => void,
): AsyncGenerator<void> {
  const isHeader = headerTest(layout);
  const scanner = new RecordScanner(layout.dialect);
  for await (const _ of scanner.over(chunks)) {
    while (scanner.next()) {
      const { line, count, malformedCell } = scanner;
      const isWellFormed = malformedCell === 0 && count >= layout.fewestCells && count <= layout.mostCells;
      if (isWellFormed && isDataLine(layout, line) && !isHeader(scanner)) visit(scanner);
    }
    yield;
  }
}
