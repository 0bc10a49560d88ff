import type { Chunks } from '../read/content.ts';
import { damaged } from '../read/fault.ts';
import { MEGABYTE, MOST_COLUMNS, MOST_ROW_BYTES, rowTooLong, tooManyColumns, unpacksTooFar } from '../read/limits.ts';
import { quoteCell } from '../read/part-table.ts';
import { numberText } from './cell-values.ts';
import { Formulas, notCalculated } from './formulas.ts';
import type { Sheet, Workbook } from './workbook.ts';
import { RichText, unescaped, walkXml, type XmlAttributes, type XmlVisitor } from './xml.ts';

const LAST_ROW = 1_048_576;

/** A sheet as CSV with one record for each of its rows. Text is quoted; numbers, dates and booleans are bare. */
export function sheetText(sheet: Sheet, workbook: Workbook, formulas = new Formulas()): Chunks {
  return async function* () {
    const rows = new SheetRows(workbook, formulas);
    for await (const _ of walkXml(sheet.part, rows)) yield* rows.take();
  };
}

class SheetRows implements XmlVisitor {
  readonly #workbook: Workbook;
  readonly #formulas: Formulas;
  readonly #inline = new RichText();
  #finished: { skipped: number; cells: string[] }[] = [];
  #row = 0;
  #skipped = 0;
  #cells: string[] = [];
  #size = 0;
  #sizeOfSheet = 0;
  #column = -1;
  #cell: XmlAttributes = {};
  #value = '';
  #inValue = false;
  #formula: string | undefined;
  #inFormula = false;

  constructor(workbook: Workbook, formulas: Formulas) {
    this.#formulas = formulas;
    this.#workbook = workbook;
  }

  /** Shared strings can make a little XML into a lot of text, so it is put together a piece at a time. */
  *take(): Generator<Buffer> {
    let text = '';
    for (const { skipped, cells } of this.#finished.splice(0)) {
      text += `${'\n'.repeat(skipped)}${cells.join(',')}\n`;
      if (text.length < MEGABYTE) continue;
      yield Buffer.from(text);
      text = '';
    }
    if (text !== '') yield Buffer.from(text);
  }

  open(tag: string, attributes: XmlAttributes): void {
    if (tag === 'row') this.#startRow(attributes);
    else if (tag === 'c') this.#startCell(attributes);
    else if (tag === 'v') this.#inValue = true;
    else if (tag === 'f') [this.#formula, this.#inFormula] = ['', true];
    else this.#inline.at(tag, true);
  }

  text(text: string): void {
    if (this.#inValue) this.#value += text;
    else if (this.#inFormula) this.#formula += text;
    else this.#inline.add(text);
  }

  close(tag: string): void {
    if (tag === 'row') this.#finished.push({ skipped: this.#skipped, cells: this.#cells });
    else if (tag === 'c') this.#endCell();
    else if (tag === 'v') this.#inValue = false;
    else if (tag === 'f') this.#inFormula = false;
    else this.#inline.at(tag, false);
  }

  #startRow({ r }: XmlAttributes): void {
    const row = r === undefined ? this.#row + 1 : Number(r);
    if (!(row > this.#row && row <= LAST_ROW)) throw damaged('workbook', 'its rows are out of order');
    [this.#skipped, this.#row, this.#cells, this.#column, this.#size] = [row - this.#row - 1, row, [], -1, 0];
  }

  #startCell(attributes: XmlAttributes): void {
    this.#formula = undefined;
    const letters = [...(/^[A-Z]+/.exec(attributes.r ?? '')?.[0] ?? '')];
    const place = letters.reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0);
    [this.#column, this.#cell, this.#value] = [place > 0 ? place - 1 : this.#column + 1, attributes, ''];
  }

  #endCell(): void {
    if (this.#formula !== undefined) this.#seeFormula(this.#formula);
    const spelling = this.#spelling();
    if (spelling === '' || spelling === '""') return;
    if (this.#column >= MOST_COLUMNS) throw tooManyColumns({ line: this.#row });
    this.#size += spelling.length;
    if (this.#size > MOST_ROW_BYTES) throw rowTooLong(this.#row, 'Have its cells shortened.');
    this.#sizeOfSheet += spelling.length;
    if (this.#sizeOfSheet > this.#workbook.mostBytes) throw unpacksTooFar(this.#workbook.mostBytes);
    this.#cells[this.#column] = spelling;
  }

  #seeFormula(formula: string): void {
    const { t: type = 'n', r: address = '' } = this.#cell;
    const place = { line: this.#row, column: this.#column + 1 };
    if (this.#value === '' && type === 'n') throw notCalculated(place);
    this.#formulas.see(formula, this.#value, address.replace(/\d+$/, ''), place);
  }

  #spelling(): string {
    const { strings, styles, countsFrom1904 } = this.#workbook;
    const { t: type = 'n', s: style = '0' } = this.#cell;
    const value = this.#value;
    if (type === 'inlineStr') return quoteCell(this.#inline.take() || value);
    if (value === '') return '';
    if (type === 'b') return value === '1' || value === 'true' ? 'true' : 'false';
    if (type !== 'n' && type !== 's') return quoteCell(unescaped(value));
    const text =
      type === 's'
        ? strings[Number(value)]
        : numberText(value.trim(), styles[Number(style)] ?? 'number', countsFrom1904);
    if (text === undefined) throw damaged('workbook', `a cell in row ${this.#row} has no proper value`);
    return type === 's' ? quoteCell(text) : text;
  }
}
