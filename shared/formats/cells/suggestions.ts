import type { ColumnType } from '../../base/columns.ts';
import { digitsOf, MOST_DECIMAL_DIGITS } from './digits.ts';
import { isAmbiguous } from './spelling.ts';
import { type CellSettings, TypedColumn } from './typed-column.ts';

const ANY_DECIMAL: ColumnType = 'decimal(76,38)';
const NARROWEST_FIRST: ColumnType[] = [
  'integer',
  ANY_DECIMAL,
  'double',
  'boolean',
  'date',
  'timestamptz',
  'timestamp',
  'time',
];
const VALUES_PER_COLUMN = 20_000;
/** Codes and phone numbers, which a number would not give back as written. */
const ONLY_LOOKS_NUMERIC = /^\s*(0\d+|\+\d+)\s*$/;

interface Evidence {
  fitting: TypedColumn[];
  values: number;
  whole: number;
  places: number;
}

/** Works out the narrowest type that holds the values seen in each column. */
export class Suggestions {
  readonly #settings: CellSettings;
  readonly #columns = new Map<string, Evidence>();

  constructor(settings: CellSettings) {
    this.#settings = settings;
  }

  see(name: string, cell: string, exact: boolean): void {
    const evidence = this.#evidenceOf(name);
    if (cell.trim() === '' || ++evidence.values > VALUES_PER_COLUMN) return;
    if (ONLY_LOOKS_NUMERIC.test(cell)) evidence.fitting = [];
    evidence.fitting = evidence.fitting.filter((column) => fits(column, cell, exact, evidence));
  }

  get columns(): Record<string, string> {
    return Object.fromEntries([...this.#columns].map(([name, evidence]) => [name, typeOf(evidence)]));
  }

  #evidenceOf(name: string): Evidence {
    const known = this.#columns.get(name);
    if (known !== undefined) return known;
    const fitting = NARROWEST_FIRST.map((type) => new TypedColumn(name, type, this.#settings));
    const fresh = { fitting, values: 0, whole: 0, places: 0 };
    this.#columns.set(name, fresh);
    return fresh;
  }
}

function fits(column: TypedColumn, cell: string, exact: boolean, evidence: Evidence): boolean {
  const spelling = column.spell(cell, exact);
  const writtenPlaces = /[.,](\d+)\D?$/.exec(cell)?.[1]?.length ?? 0;
  if (column.type === 'integer') return typeof spelling === 'string' && writtenPlaces === 0;
  if (column.type === ANY_DECIMAL) {
    evidence.whole = Math.max(evidence.whole, typeof spelling === 'string' ? (digitsOf(spelling)?.point ?? 0) : 0);
    evidence.places = Math.max(evidence.places, writtenPlaces);
    if (/e/i.test(cell)) return false;
  }
  return typeof spelling === 'string' || isAmbiguous(spelling);
}

function typeOf({ fitting, values, whole, places }: Evidence): string {
  const type = values === 0 ? undefined : fitting[0]?.type;
  if (type !== ANY_DECIMAL) return type ?? 'text';
  if (whole + places > MOST_DECIMAL_DIGITS) return 'text';
  return `decimal(${whole + places <= 15 ? 18 : MOST_DECIMAL_DIGITS},${places})`;
}
