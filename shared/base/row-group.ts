import { viewOf } from './bytes.ts';
import { ColumnValues } from './column-values.ts';
import type { PackedRows } from './columns.ts';

const GROUP_BYTES = 4 << 20;
/** A quarter of a row group as DuckDB writes them. */
const GROUP_ROWS = 30_720;
/** Few enough that their bytes stay in the cache while each column is packed. */
const ROWS_AT_ONCE = 1024;

/** Where one column's cells lie in some rows that a server sent. Those that are NULL are left out. */
export class ColumnCells {
  bytes: Buffer = Buffer.alloc(0);
  view: DataView = viewOf(this.bytes);
  count = 0;
  readonly starts = new Int32Array(ROWS_AT_ONCE);
  readonly ends = new Int32Array(ROWS_AT_ONCE);
  /** Each one's row in the group. */
  readonly rows = new Int32Array(ROWS_AT_ONCE);

  constructor(readonly values: ColumnValues) {}

  add(row: number, start: number, end: number): void {
    const cell = this.count++;
    this.starts[cell] = start;
    this.ends[cell] = end;
    this.rows[cell] = row;
  }
}

/** Adds the cells to their column's values. A loop for one type is faster than one for whole rows. */
export type CellPacker = (cells: ColumnCells) => void;

/** How one server sends rows. */
export interface RowFormat {
  /** Adds the cells of a run's rows until the group has `most`, and says where it stopped. */
  findCells(run: Buffer, most: number): number;
  /** One for each column. */
  packers: CellPacker[];
}

/** Packs the rows that a server sends, a group at a time. */
export class RowGroup {
  /** How many rows it has, which is also the number of the next. */
  count = 0;
  readonly columns: ColumnCells[];
  readonly #mostRows: number;
  #bytes = 0;

  constructor(width: number) {
    this.#mostRows = Math.min(GROUP_ROWS, Math.ceil(GROUP_BYTES / 8 / width));
    this.columns = Array.from({ length: width }, () => new ColumnCells(new ColumnValues(this.#mostRows)));
  }

  /** Takes lists of runs of whole rows. */
  async *packAll(lists: AsyncIterable<Buffer[]>, format: RowFormat): AsyncIterable<PackedRows> {
    for await (const runs of lists) {
      while (this.#fill(runs, format)) {
        yield this.#packed();
        for (const { values } of this.columns) values.clear();
        [this.count, this.#bytes] = [0, 0];
      }
    }
    if (this.count > 0) yield this.#packed();
  }

  /** Takes rows out of `runs` until none is left, or the group is full. Says whether it is. */
  #fill(runs: Buffer[], format: RowFormat): boolean {
    for (let run = runs[0]; run !== undefined; run = runs[0]) {
      const end = format.findCells(run, Math.min(this.count + ROWS_AT_ONCE, this.#mostRows));
      this.#pack(run, format.packers);
      this.#bytes += end;
      if (end < run.length) runs[0] = run.subarray(end);
      else runs.shift();
      if (this.count === this.#mostRows || this.#bytes >= GROUP_BYTES) return true;
    }
    return false;
  }

  #pack(run: Buffer, packers: CellPacker[]): void {
    const view = viewOf(run);
    this.columns.forEach((cells, place) => {
      cells.bytes = run;
      cells.view = view;
      (packers[place] as CellPacker)(cells);
      cells.count = 0;
    });
  }

  #packed(): PackedRows {
    return { rows: this.count, columns: this.columns.map(({ values }) => values.packed(this.count)) };
  }
}

/** For text and binary, which every server sends as they are. */
export function packBytes({ view, starts, ends, count, values }: ColumnCells): void {
  for (let cell = 0; cell < count; cell++) values.addBytes(view, starts[cell] as number, ends[cell] as number);
}
