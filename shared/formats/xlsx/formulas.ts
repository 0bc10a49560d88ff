import { Fault, type FilePlace } from '../read/fault.ts';

/** A sum of a range within one column: its letters, and the range's last row. */
const COLUMN_SUM = /^(?:SUM\(|SUBTOTAL\(\d+,)\$?([A-Z]+)\$?\d+:\$?\1\$?(\d+)\)$/;
/** The same for a column of a named table, as its total row has it. */
const TABLE_SUM = /^SUBTOTAL\(\d+,[^,[]*\[.*\]\)$/;

/** What the formulas of a sheet tell about its values. */
export class Formulas {
  /** The last row that adds up the cells above it. */
  totalRow: number | undefined;
  #first: FilePlace | undefined;
  #hasResult = false;

  /** `letters` name the cell's column. */
  see(formula: string, result: string, letters: string, place: Required<FilePlace>): void {
    this.#first ??= place;
    this.#hasResult ||= result !== '0' && result !== '';
    const [, summed, lastRow] = COLUMN_SUM.exec(formula) ?? [];
    if ((summed === letters && Number(lastRow) < place.line) || TABLE_SUM.test(formula)) this.totalRow = place.line;
  }

  /** Some writers that can't calculate store 0 as every result. */
  refusePlaceholders(): void {
    if (this.#first !== undefined && !this.#hasResult) throw notCalculated(this.#first);
  }
}

export function notCalculated(place: FilePlace): Fault {
  const hint = 'Open and save the workbook in a spreadsheet program, or have values written in place of formulas.';
  return new Fault({ reason: 'a formula has no stored result', hint }, place);
}
