import { reasonOf } from '../base/errors.ts';

/** These are about the query or the machine. Any other kind may quote a row. */
const QUOTES_NO_ROW = /^(Binder|Parser|Catalog|IO|Permission|Out of Memory) Error: /;

/** Why DuckDB failed, without the query and without any value from a row. */
export function duckReason(error: unknown): string {
  const text = reasonOf(error);
  if (QUOTES_NO_ROW.test(text)) {
    const [statement = ''] = text.replace(QUOTES_NO_ROW, '').split(/\n\n|\n\s*Candidate|\nLINE/);
    return statement.replaceAll('\n', ' ').trim();
  }
  if (text.startsWith('Conversion Error')) return "a value can't be converted to the type that is asked for";
  if (text.startsWith('Out of Range Error')) return 'a value is out of range';
  return `a value is not accepted (${/^[A-Za-z ]{1,30} Error/.exec(text)?.[0] ?? 'DuckDB error'})`;
}

/** The disk or the memory ran out, so neither the rows nor the query are at fault. */
export function isResourceError(error: unknown): boolean {
  return /^(IO|Out of Memory) Error: /.test(reasonOf(error));
}

export function isDuckError(error: unknown): boolean {
  return /^[A-Za-z ]{1,30} Error: /.test(reasonOf(error));
}
