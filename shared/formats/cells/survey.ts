import type { Convention } from './spelling.ts';
import type { TypedColumn } from './typed-column.ts';

/** Reads a file from its start, has its columns `observe` their cells, and pauses after each chunk. */
export type Pass = () => AsyncIterable<unknown>;

/** Decides an ambiguous value from the other values of its column or, failing that, of the file's like columns. */
export class ConventionSurvey {
  readonly #pass: Pass;
  readonly #columns: () => TypedColumn[];
  readonly #pointIsUsual: boolean;
  #complete = false;

  /** `pointIsUsual`: where decimal commas are written, files are not separated by commas. */
  constructor(pass: Pass, columns: () => TypedColumn[], pointIsUsual: boolean) {
    this.#pass = pass;
    this.#columns = columns;
    this.#pointIsUsual = pointIsUsual;
  }

  async decide(column: TypedColumn): Promise<void> {
    if (!this.#complete && column.shown.size === 0) await this.#readUntilShown(column);
    const shown = column.shown.size > 0 ? [...column.shown] : this.#shownByLike(column);
    const hasUsual = column.setting === 'dateOrder' || this.#pointIsUsual;
    column.decide(shown.length === 1 ? shown[0] : undefined, shown.length === 0 && hasUsual);
  }

  async #readUntilShown(column: TypedColumn): Promise<void> {
    for await (const _chunk of this.#pass()) if (column.shown.size > 0) return;
    this.#complete = true;
  }

  #shownByLike({ setting }: TypedColumn): Convention[] {
    const like = this.#columns().filter((other) => other.setting === setting);
    return [...new Set(like.flatMap((other) => [...other.shown]))];
  }
}
