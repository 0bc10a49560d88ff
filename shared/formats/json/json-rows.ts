import type { ColumnType } from '../../base/columns.ts';
import { scratchPath } from '../read/content.ts';
import { MOST_COLUMNS, tooManyColumns } from '../read/limits.ts';
import { type Declarations, freeName, nothingLeft, refuseLineageName } from '../read/names.ts';
import { partTable } from '../read/part-table.ts';
import { JSON_PART_BYTES, type Table } from '../table.ts';
import { admit, type JsonShape, NO_VALUES, typeOfShape } from './json-shape.ts';
import { RaggedRows } from './ragged-rows.ts';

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

/** What is remembered of each row. */
const ROW_OVERHEAD = 16;

/** Rows from JSON records, whose columns and types are known only once all have been seen. */
export class JsonRows {
  readonly #rows = new RaggedRows();
  /** The rows so far, as CSV. A row's cells are written here, one for each column, and then `endRow` is called. */
  readonly text = this.#rows.text;
  /** Goes up whenever a key is given a column. */
  placings = 0;
  readonly #lineage: boolean;
  #columns: JsonColumn[] = [];
  #placeOfKey = new Map<string, number>();
  #committed = { count: 0, size: 0, columns: [] as JsonColumn[] };

  constructor(lineage: boolean) {
    this.#lineage = lineage;
  }

  get count(): number {
    return this.#rows.count;
  }

  get width(): number {
    return this.#columns.length;
  }

  get isFull(): boolean {
    return this.text.length + this.count * ROW_OVERHEAD >= JSON_PART_BYTES;
  }

  columnOf(key: string): { place: number; shape: JsonShape } | undefined {
    const place = this.#placeOfKey.get(key);
    return place === undefined ? undefined : { place, shape: (this.#columns[place] as JsonColumn).shape };
  }

  /** The keys must differ. */
  add(fields: JsonField[], origin?: string): void {
    const cells: string[] = [];
    for (const field of fields) {
      let place = this.#placeOfKey.get(field.key);
      if (place === undefined || cells[place] !== undefined) place = this.#place(field, fields, cells);
      const { shape } = this.#columns[place] as JsonColumn;
      cells[place] = field.value === null ? '' : field.declared ? field.value : admit(shape, field.value);
    }
    cells.length = this.width;
    this.text.append(cells.join(','));
    this.endRow(origin);
  }

  /** `origin` is the cells of `_file` and `_line`, with the comma before them. */
  endRow(origin?: string): void {
    this.#rows.endRow(this.width, origin);
  }

  /** Gives a column to each declared name that is not among `keys`, and says which those were. */
  declareMissing(declarations: Declarations, keys: string[]): string[] {
    const missing = declarations.missingFrom(keys);
    for (const key of missing) this.#place({ key, value: null, declared: declarations.typeOf(key) }, [], []);
    return missing;
  }

  /** Marks the point that `rollBack` returns to. */
  commit(): void {
    this.#committed = { ...this.#rows.mark, columns: copyOf(this.#columns) };
  }

  rollBack(): void {
    this.#rows.keepOnly(this.#committed);
    this.#columns = copyOf(this.#committed.columns);
    for (const [key, place] of this.#placeOfKey) if (place >= this.#columns.length) this.#placeOfKey.delete(key);
  }

  /** Removes the committed rows, if any, as a table that shows nothing of the later ones. */
  takeCommitted(scratch: string): Table | undefined {
    const committed = this.#committed;
    this.#committed = { ...committed, count: 0, size: 0 };
    return committed.count === 0 ? undefined : this.take(scratch, committed);
  }

  /** Removes rows as a table. The columns stay, so later tables are never narrower. */
  take(scratch: string, { columns, ...first } = { ...this.#rows.mark, columns: this.#columns }): Table {
    if (columns.length === 0) throw nothingLeft();
    const path = scratchPath(scratch, 'csv');
    const written = this.#rows.moveTo(path, first, columns.length);
    return partTable(path, written.size, {
      longestRow: written.longestRow,
      columns: columns.map(({ name, declared, shape }) => ({ name, type: declared ?? typeOfShape(shape) })),
      lineage: this.#lineage,
      untyped: columns.filter(({ declared, shape }) => !declared && shape.kind === 'none').map(({ name }) => name),
      spelled: columns.filter(({ shape }) => /^(decimal|double)/.test(typeOfShape(shape))).map(({ name }) => name),
    });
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
    this.placings++;
    return place;
  }
}

function copyOf(columns: JsonColumn[]): JsonColumn[] {
  return columns.map((column) => ({ ...column, shape: { ...column.shape } }));
}
