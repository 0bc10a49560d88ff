/** What is wrong with a table. Whoever knows where the table is turns it into an error for a person. */
export class TableFault extends Error {
  override readonly name = 'TableFault';
  /** `missing`: a file is gone, which is damage unless the table has moved on since it was read. */
  readonly kind: 'damaged' | 'missing' | 'unsupported';

  constructor(kind: TableFault['kind'], text: string, cause?: unknown) {
    super(text, { cause });
    this.kind = kind;
  }
}

export function isMissingFile(error: unknown): boolean {
  return error instanceof TableFault && error.kind === 'missing';
}
