import { Failed } from '../../base/errors.ts';
import type { CsvStream, Row } from './sql-system.ts';

const CHUNK = 1 << 16;

function csvLine(row: Row): string {
  let line = '';
  for (let index = 0; index < row.length; index++) {
    const cell = row[index] ?? null;
    if (index > 0) line += ',';
    if (cell !== null) line += cell === '' || /[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
  }
  return `${line}\n`;
}

/** CSV from a driver that gives rows. `spell` turns each into exact text. */
export function csvStream<Raw>(batches: AsyncIterable<Iterable<Raw>> | Raw[][], spell: (raw: Raw) => Row): CsvStream {
  let rows = 0;
  async function* bytes(): AsyncIterable<Buffer> {
    let text = '';
    for await (const batch of batches) {
      for (const raw of batch) {
        text += csvLine(spell(raw));
        rows++;
        if (text.length < CHUNK) continue;
        yield Buffer.from(text);
        text = '';
      }
    }
    if (text !== '') yield Buffer.from(text);
  }
  return { bytes: bytes(), rows: () => rows };
}

/** `what` describes the value, and never quotes it. */
export function unfitValue(column: string, what: string, hint: string): Failed {
  return new Failed('VALUE_DOES_NOT_FIT', `The column ${column} holds ${what}`, { hint });
}

export function binaryText(bytes: unknown): string {
  return `\\x${(bytes as Buffer).toString('hex')}`;
}

/** The shortest decimal that means the same 32-bit float: 0.1, and not 0.10000000149011612. */
export function shortestFloat(value: unknown): string {
  const exact = Math.fround(Number(value));
  for (let digits = 1; digits <= 9; digits++) {
    const short = Number(exact.toPrecision(digits));
    if (Math.fround(short) === exact) return String(short);
  }
  return String(value);
}

/** Spells a row that starts with some fingerprints. NULL needs no spelling. */
export function rowSpeller<Value>(
  fingerprints: number,
  spellers: ((value: Value) => string | null)[],
): (row: (Value | null)[]) => Row {
  const all = [...Array<(value: Value) => string>(fingerprints).fill(String), ...spellers];
  return (row) =>
    all.map((spell, place) => {
      const value = row[place];
      return value == null ? null : spell(value);
    });
}
