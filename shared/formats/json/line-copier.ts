import { copyBytes, viewOf } from '../../base/bytes.ts';
import { isPlain } from '../cells/plain-cells.ts';
import { COMMA } from '../read/ascii.ts';
import { type Joint, Joints } from './joints.ts';
import type { JsonFields, JsonKey } from './json-fields.ts';
import type { JsonRows } from './json-rows.ts';
import { admit, admitKind, admitShortNumber, type JsonShape } from './json-shape.ts';
import { recordTextProblem } from './json-text.ts';
import type { LineCursor } from './line-cursor.ts';
import { NULL, NUMBER, OTHER, TEXT, ValueScanner } from './value-scanner.ts';

/** A column's value in the last line that had one. */
interface FoundValue {
  line: number;
  kind: number;
  start: number;
  end: number;
  places: number;
  /** For the kind `OTHER`, as `JsonField` has it. */
  value: string;
  /** Undefined for a declared column. */
  shape: JsonShape | undefined;
}

/** An excluded key has no cell. */
type Member = { key: JsonKey; cell?: FoundValue };

/**
 * Turns lines of JSON into rows straight from their bytes, several times faster than `JsonFields` can. It takes only
 * good records whose keys have their columns, and gives what `JsonFields` would. Any other line is left for that.
 */
export class LineCopier {
  readonly #fields: JsonFields;
  readonly #rows: JsonRows;
  readonly #origin: ((line: number) => string) | undefined;
  /** The lengths, with their quotes, of texts that may stand for NULL. */
  readonly #nullLengths: number[];
  #joints: Joints<Member>;
  #cells: (FoundValue | undefined)[] = [];
  #placings = -1;

  constructor(fields: JsonFields, rows: JsonRows, nullValues: string[], origin?: (line: number) => string) {
    this.#fields = fields;
    this.#rows = rows;
    this.#origin = origin;
    this.#nullLengths = nullValues.map((text) => Buffer.byteLength(text) + 2);
    this.#joints = new Joints((key) => this.#memberOf(key));
  }

  /** Goes on until the cursor runs dry, the rows fill a part or a line isn't for it. Says how many it took. */
  copy(cursor: LineCursor): number {
    if (this.#placings !== this.#rows.placings) this.#forgetColumns();
    const { bytes, line: first } = cursor;
    const view = viewOf(bytes);
    const values = new ValueScanner(bytes, view);
    while (cursor.hasMore && !this.#rows.isFull) {
      const end = this.#scanLine(cursor, view, values);
      if (end < 0) break;
      this.#addRow(cursor, view, end - cursor.at);
      cursor.at = end;
      cursor.line++;
    }
    return cursor.line - first;
  }

  #forgetColumns(): void {
    this.#placings = this.#rows.placings;
    this.#joints = new Joints((key) => this.#memberOf(key));
    this.#cells = Array.from({ length: Math.max(1, this.#rows.width) });
  }

  #memberOf(name: string): Member | undefined {
    const key = this.#fields.known(name);
    if (key === undefined || key.excluded) return key && { key };
    const column = this.#rows.columnOf(name);
    if (column === undefined) return undefined;
    const shape = key.typed === undefined ? column.shape : undefined;
    this.#cells[column.place] ??= { line: 0, kind: NULL, start: 0, end: 0, places: 0, value: '', shape };
    return { key, cell: this.#cells[column.place] };
  }

  /** Fills the cells, and says where the line ends, or -1. No column is widened yet, as the line may be a bad one. */
  #scanLine({ bytes, at: lineStart, line }: LineCursor, view: DataView, values: ValueScanner): number {
    const joints = this.#joints;
    let at = lineStart;
    for (let joint: Joint<Member> | undefined = joints.start; ; ) {
      joint = joints.after(joint, bytes, view, at);
      if (joint === undefined) return -1;
      const start = at + joint.bytes.length;
      if (joint.member === undefined) return start;
      const { key, cell } = joint.member;
      at = values.after(start);
      if (at < 0) return -1;
      if (values.kind === OTHER && !isValid(bytes.toString('utf8', start, at))) return -1;
      if (cell === undefined) continue;
      if (cell.line === line) return -1;
      cell.line = line;
      cell.kind = values.kind;
      cell.start = start;
      cell.end = at;
      cell.places = values.places;
      if (!this.#standsAsWritten(key, cell, bytes) && !this.#spell(key, cell, bytes)) return -1;
    }
  }

  #standsAsWritten({ typed }: JsonKey, { kind, start, end }: FoundValue, bytes: Buffer): boolean {
    if (kind === NULL || kind === OTHER) return kind === NULL;
    if (kind === TEXT && this.#nullLengths.length > 0 && this.#nullLengths.includes(end - start)) return false;
    if (typed === undefined || typed.isText) return true;
    const quotes = kind === TEXT ? 1 : 0;
    return isPlain(typed.plainTest, bytes, start + quotes, end - quotes);
  }

  #spell(key: JsonKey, cell: FoundValue, bytes: Buffer): boolean {
    const value = this.#fields.valueOf(key, bytes.toString('utf8', cell.start, cell.end));
    cell.kind = value === null ? NULL : OTHER;
    if (typeof value === 'string') cell.value = value;
    return value === null || typeof value === 'string';
  }

  #addRow({ line }: LineCursor, source: DataView, lineLength: number): void {
    const cells = this.#cells;
    const row = this.#rows.text;
    row.reserve(lineLength + cells.length);
    let { length } = row;
    for (let place = 0; place < cells.length; place++) {
      const cell = cells[place];
      if (cell !== undefined && cell.line === line && cell.kind !== NULL) {
        const { kind, start, end, shape } = cell;
        if (kind === OTHER) {
          row.length = length;
          row.append(shape === undefined ? cell.value : admit(shape, cell.value), lineLength + cells.length);
          length = row.length;
        } else {
          if (shape !== undefined) admitAsWritten(shape, cell);
          length = copyBytes(source, start, end, row.view, length);
        }
      }
      row.view.setUint8(length++, COMMA);
    }
    row.length = length - 1;
    this.#rows.endRow(this.#origin?.(line));
  }
}

/** The brackets stand for the record's own level of nesting. */
function isValid(value: string): boolean {
  return recordTextProblem(`[${value}]`) === undefined;
}

function admitAsWritten(shape: JsonShape, { kind, start, end, places }: FoundValue): void {
  admitKind(shape, kind === TEXT ? 'text' : kind === NUMBER ? 'number' : 'boolean');
  if (kind === NUMBER) admitShortNumber(shape, end - start, places);
}
