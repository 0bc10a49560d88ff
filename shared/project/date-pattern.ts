import { escapeRegExp } from 'es-toolkit';
import { isDate } from './parameters.ts';
import { strftime } from './variables.ts';

const CODES: Record<string, string> = {
  Y: '\\d{4}',
  y: '\\d\\d',
  m: '\\d\\d',
  d: '\\d\\d',
  j: '\\d{3}',
  '-m': '\\d\\d?',
  '-d': '\\d\\d?',
  H: '\\d\\d',
  M: '\\d\\d',
  S: '\\d\\d',
  s: '\\d+',
  '%': '%',
  B: '[A-Z][a-z]+',
  b: '[A-Z][a-z]{2}',
  A: '[A-Z][a-z]+',
  a: '[A-Z][a-z]{2}',
};

function piecesOf(format: string): string[] {
  const expanded = (code: string): string => ({ '%F': '%Y-%m-%d', '%T': '%H:%M:%S' })[code] ?? code;
  return format.replace(/%./g, expanded).match(/%-?.|[^%]+/gs) ?? [];
}

function patternOf(piece: string): string {
  return (piece.startsWith('%') ? CODES[piece.slice(1)] : undefined) ?? escapeRegExp(piece);
}

/** A regular expression, with no groups, for whatever strftime makes of `format`. */
export function datePattern(format: string): string {
  return piecesOf(format).map(patternOf).join('');
}

/** The earliest day that is written in all of these ways. Undefined if there is none, or no year is given. */
export function dateFrom(written: { format: string; text: string }[]): string | undefined {
  const fields = new Map<string, string>();
  for (const { format, text } of written) {
    const pieces = piecesOf(format);
    const match = new RegExp(`^${pieces.map((piece) => `(${patternOf(piece)})`).join('')}$`).exec(text);
    for (const [index, piece] of pieces.entries()) fields.set(piece, match?.[index + 1] ?? '');
  }
  const seconds = fields.get('%s');
  const year =
    fields.get('%Y') ?? (seconds ? new Date(Number(seconds) * 1000).getUTCFullYear() : `20${fields.get('%y')}`);
  const fits = (day: string): boolean => written.every(({ format, text }) => strftime(format, day) === text);
  const plain = `${year}-${fields.get('%m') ?? '01'}-${fields.get('%d') ?? '01'}`;
  if (isDate(plain) && fits(plain)) return plain;
  if (!isDate(`${year}-01-01`)) return undefined;
  const days = Array.from({ length: 366 }, (_, day) => new Date(Date.UTC(Number(year), 0, day + 1)).toISOString());
  return days.map((day) => day.slice(0, 10)).find(fits);
}
