import type { ColumnType } from '../../base/columns.ts';
import type { ReadSettings } from '../../project/model.ts';
import { jsonProblem } from '../json/json-text.ts';
import { quoteCell } from '../read/part-table.ts';
import { hasShortYear, orderShownBy, spellDate, spellTime } from './dates.ts';
import { markShownBy, spellNumber } from './numbers.ts';
import { type PlainTest, plainTestFor } from './plain-cells.ts';
import { type Convention, isAmbiguous, notA, type Spelling } from './spelling.ts';

export type CellSettings = Pick<ReadSettings, 'decimal' | 'dateOrder'>;

/** What a spreadsheet leaves of a long id: 1.23457E+15. */
const SHORTENED = /^\d[.,]\d{1,5}E\+(1[1-9]|[2-9]\d)$/;

/** Reads the cells of one declared column of one file. */
export class TypedColumn {
  readonly name: string;
  readonly type: ColumnType;
  readonly isText: boolean;
  /** The setting that says how its values are written. */
  readonly setting: keyof CellSettings | undefined;
  /** The conventions that its unambiguous values have shown. */
  readonly shown = new Set<Convention>();
  plainTest: PlainTest;
  /** Whether the file's other values have been consulted. */
  decided = false;
  #convention: Convention | undefined;
  #assumesUsual = false;

  constructor(name: string, type: ColumnType, settings: CellSettings) {
    this.name = name;
    this.type = type;
    this.isText = type === 'text';
    if (/^(integer|double|decimal)/.test(type)) this.setting = 'decimal';
    else if (/^(date|timestamp)/.test(type)) this.setting = 'dateOrder';
    this.#convention = this.setting && settings[this.setting];
    this.plainTest = plainTestFor(type, this.#convention);
  }

  /** Null for a blank. An `exact` value was stored as a number, so no convention applies to it. */
  spell(cell: string, exact: boolean): Spelling | null {
    if (this.isText) return quoteCell(cell);
    const text = cell.trim();
    if (text === '') return null;
    let spelling = this.#spell(text, exact && this.setting === 'decimal' ? '.' : this.#convention, exact);
    if (this.#assumesUsual && isAmbiguous(spelling) && spelling.usual)
      spelling = this.#spell(text, spelling.usual, exact);
    return typeof spelling === 'string'
      ? spelling
      : { ...spelling, reason: `the value of "${this.name}" ${spelling.reason}` };
  }

  observe(cell: string): void {
    if (this.setting === undefined) return;
    const shown = (this.setting === 'decimal' ? markShownBy : orderShownBy)(cell.trim());
    if (shown !== undefined) this.shown.add(shown);
  }

  decide(convention: Convention | undefined, assumesUsual: boolean): void {
    this.decided = true;
    this.#convention = convention;
    this.#assumesUsual = assumesUsual;
    this.plainTest = plainTestFor(this.type, assumesUsual ? '.' : convention);
  }

  #spell(text: string, convention: Convention | undefined, exact: boolean): Spelling {
    const { type } = this;
    if (type === 'date' || type === 'timestamp' || type === 'timestamptz') {
      return spellDate(text, type, this.decided && hasShortYear(text) ? undefined : convention);
    }
    if (type === 'time') return spellTime(text);
    if (type === 'boolean') return spellBoolean(text);
    if (type === 'binary') return spellBinary(text);
    if (type === 'json') return jsonProblem(text) ?? quoteCell(text);
    if (type !== 'integer' || exact || !SHORTENED.test(text)) return spellNumber(text, type, convention);
    return { reason: 'has lost its last digits in a spreadsheet', hint: 'Export it as text, or declare it a double.' };
  }
}

function spellBoolean(text: string): Spelling {
  if (/^(t|true|y|yes|1)$/i.test(text)) return 'true';
  return /^(f|false|n|no|0)$/i.test(text) ? 'false' : notA('true or false');
}

function spellBinary(text: string): Spelling {
  const digits = text.replace(/^[\\0]x/, '');
  return digits.length % 2 === 0 && !/[^0-9a-f]/i.test(digits) ? `\\x${digits}` : notA('hex digits');
}
