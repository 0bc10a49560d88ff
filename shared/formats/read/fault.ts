/** What is wrong with a cell, a row or a file, and the fix. It never quotes the data. */
export interface Problem {
  reason: string;
  hint: string;
}

export interface FilePlace {
  line?: number;
  /** The cell's place in its row, from 1. */
  column?: number;
}

/** A problem that makes the whole file bad. The reader adds the file's name. */
export class Fault extends Error {
  readonly hint: string;
  readonly place: FilePlace;

  constructor({ reason, hint }: Problem, place: FilePlace = {}) {
    super(reason);
    this.hint = hint;
    this.place = place;
  }

  describe(label: string): string {
    const { line, column } = this.place;
    const where = [label, line !== undefined && `line ${line}`, column !== undefined && `column ${column}`];
    return `${where.filter(Boolean).join(', ')}: ${this.message}`;
  }
}

export function damaged(what: string, detail: string): Fault {
  return new Fault({
    reason: `the ${what} is damaged or cut short (${detail})`,
    hint: 'Have the file written again. If it is slow to arrive, set `minAge` so that it is read only once whole.',
  });
}
