import type { ColumnType } from '../../base/columns.ts';
import { MOST_COLUMNS, tooManyColumns } from '../read/limits.ts';
import { type Declarations, freeName, nothingLeft, refuseLineageName } from '../read/names.ts';
import { writePart } from '../read/part-table.ts';
import type { Table } from '../table.ts';
import { admit, type JsonShape, NO_VALUES, typeOfShape } from './json-shape.ts';

/** A declared field's value is already spelled for its type. Any other's is JSON text. */
export interface JsonField {
  key: string;
  value: string | null;
  declared?: ColumnType;
}

interface JsonColumn {
  name: string;
  declared: ColumnType | undefined;
  shape: JsonShape;
}

/** Rows from JSON records, whose columns and types are known only once all have been seen. */
export class JsonRows {
  /** About how many characters the rows will take. */
  size = 0;
  readonly #lineage: boolean;
  #columns: JsonColumn[] = [];
  #placeOfKey = new Map<string, number>();
  #lines: string[] = [];
  #widths: number[] = [];
  #origins: string[] = [];
  #committed = { count: 0, size: 0, columns: [] as JsonColumn[] };

  constructor(lineage: boolean) {
    this.#lineage = lineage;
  }

  get count(): number {
    return this.#lines.length;
  }

  /** The keys must differ. `origin` is the cells of `_file` and `_line`, with the comma before them. */
  add(fields: JsonField[], origin = ''): void {
    const cells: string[] = [];
    for (const field of fields) {
      let place = this.#placeOfKey.get(field.key);
      if (place === undefined || cells[place] !== undefined) place = this.#place(field, fields, cells);
      const { shape } = this.#columns[place] as JsonColumn;
      cells[place] = field.value === null ? '' : field.declared ? field.value : admit(shape, field.value);
    }
    const line = cells.join(',');
    this.#lines.push(line);
    this.#widths.push(Math.max(1, cells.length));
    if (this.#lineage) this.#origins.push(origin);
    this.size += line.length + origin.length + this.#columns.length + 32;
  }

  /** Gives a column to each declared name that is not among `keys`, and says which those were. */
  declareMissing(declarations: Declarations, keys: string[]): string[] {
    const missing = declarations.missingFrom(keys);
    for (const key of missing) this.#place({ key, value: null, declared: declarations.typeOf(key) }, [], []);
    return missing;
  }

  /** Marks the point that `rollBack` returns to. */
  commit(): void {
    this.#committed = { count: this.count, size: this.size, columns: copyOf(this.#columns) };
  }

  rollBack(): void {
    this.#drop(this.#committed.count, Number.POSITIVE_INFINITY);
    [this.size, this.#columns] = [this.#committed.size, copyOf(this.#committed.columns)];
    for (const [key, place] of this.#placeOfKey) if (place >= this.#columns.length) this.#placeOfKey.delete(key);
  }

  /** Removes the committed rows, if any, as a table that shows nothing of the later ones. */
  async takeCommitted(scratch: string): Promise<Table | undefined> {
    const { count, columns } = this.#committed;
    this.#committed = { count: 0, size: 0, columns };
    return count === 0 ? undefined : this.take(scratch, count, columns);
  }

  /** Removes rows as a table. The columns stay, so later tables are never narrower. */
  async take(scratch: string, count = this.count, columns = this.#columns): Promise<Table> {
    const width = columns.length;
    if (width === 0) throw nothingLeft();
    const padded = (line: string, row: number): string =>
      `${line}${','.repeat(width - (this.#widths[row] as number))}${this.#origins[row] ?? ''}\n`;
    const text = this.#lines.slice(0, count).map(padded).join('');
    this.#drop(0, count);
    this.size = 0;
    return writePart(scratch, text, {
      columns: columns.map(({ name, declared, shape }) => ({ name, type: declared ?? typeOfShape(shape) })),
      lineage: this.#lineage,
      untyped: columns.filter(({ declared, shape }) => !declared && shape.kind === 'none').map(({ name }) => name),
      spelled: columns.filter(({ shape }) => /^(decimal|double)/.test(typeOfShape(shape))).map(({ name }) => name),
    });
  }

  #drop(start: number, count: number): void {
    for (const list of [this.#lines, this.#widths, this.#origins]) list.splice(start, count);
  }

  /** Keys that differ only in case share a column, as they must in DuckDB, unless one record has both. */
  #place({ key, declared }: JsonField, record: JsonField[], cells: string[]): number {
    const placeOf = (lower: string): number => this.#columns.findIndex(({ name }) => name.toLowerCase() === lower);
    let place = placeOf(key.toLowerCase());
    const isOwned = record.some((other) => other.key !== key && this.#placeOfKey.get(other.key) === place);
    if (place < 0 || isOwned || cells[place] !== undefined || this.#columns[place]?.declared !== declared) {
      if (this.#columns.length === MOST_COLUMNS) throw tooManyColumns();
      if (this.#lineage) refuseLineageName(key);
      const name = freeName(key.replaceAll('\0', '') || 'unnamed', (lower) => placeOf(lower) >= 0);
      place = this.#columns.push({ name, declared, shape: { ...NO_VALUES } }) - 1;
    }
    this.#placeOfKey.set(key, place);
    return place;
  }
}

function copyOf(columns: JsonColumn[]): JsonColumn[] {
  return columns.map((column) => ({ ...column, shape: { ...column.shape } }));
}
