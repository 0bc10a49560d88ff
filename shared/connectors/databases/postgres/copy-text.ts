import type { Cells, TableLoad } from '../table-writer.ts';

const SPECIAL = /[\\\t\n\r]/g;
const ORDINARY = String.raw`[^\\\t\n\r]*`;
const ESCAPES: Record<string, string> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };

/** The rows in COPY's text form. The server reads a row's number sooner than it draws one from a sequence. */
export async function* copyText({ columns, rows }: TableLoad, isNumbered: boolean): AsyncIterable<string> {
  const prefixes = columns.map(({ capacity }) => (capacity.kind === 'binary' ? '\\\\x' : ''));
  const cell = (text: string | null, index: number): string =>
    text === null ? '\\N' : prefixes[index] + text.replace(SPECIAL, (character) => ESCAPES[character] ?? '');
  const hasBinary = prefixes.some((prefix) => prefix !== '');
  // Most rows need no escape, which one look at the whole line can tell: its only tabs are those between cells.
  const plain = new RegExp(`^${ORDINARY}(?:\\t${ORDINARY}){${columns.length - 1}}$`);
  function lineOf(cells: Cells): string {
    const line = hasBinary ? undefined : cells.join('\t');
    if (line === undefined || !plain.test(line)) return cells.map(cell).join('\t');
    return cells.includes(null) ? cells.map((text) => text ?? '\\N').join('\t') : line;
  }
  let count = 0;
  for await (const page of rows) {
    let text = '';
    for (const cells of page) text += isNumbered ? `${lineOf(cells)}\t${++count}\n` : `${lineOf(cells)}\n`;
    if (text !== '') yield text;
  }
}
