import { type ColumnType, decimalSize } from '../../base/columns.ts';
import { daysIn } from '../../base/time-text.ts';
import { COLON, MINUS, PLUS, POINT, SPACE, ZERO } from '../read/ascii.ts';
import { MOST_DECIMAL_DIGITS } from './digits.ts';
import type { Convention } from './spelling.ts';

// Nearly every cell of a clean file is already spelled as its type asks. These tests see that from the bytes, without
// making a string. They may say no to a good cell, which then takes the slow way, but never yes to a bad one.

const NEVER = 0;
const NUMBER = 1;
const BOOLEAN = 2;
const DATE = 3;
const TIMESTAMP = 4;
const TIMESTAMPTZ = 5;

const KINDS: Record<string, number> = { boolean: BOOLEAN, date: DATE, timestamp: TIMESTAMP, timestamptz: TIMESTAMPTZ };
const T = 84;
const Z = 90;
const TRUE = Buffer.from('true');
const FALSE = Buffer.from('false');

export interface PlainTest {
  kind: number;
  /** The most digits that a number may have before its point, after it, and in all. */
  whole: number;
  places: number;
  digits: number;
  /** Whether 1.234 is known not to be 1234. */
  pointIsKnown: boolean;
}

export function plainTestFor(type: ColumnType, convention: Convention | undefined): PlainTest {
  const size =
    type === 'integer' ? { whole: 18, places: 0 } : type === 'double' ? { whole: 15, places: 15 } : decimalSize(type);
  return {
    kind: size.whole + size.places > 0 ? NUMBER : (KINDS[type] ?? NEVER),
    whole: size.whole,
    places: convention === ',' ? 0 : size.places,
    digits: type === 'double' ? 15 : MOST_DECIMAL_DIGITS,
    pointIsKnown: convention === '.',
  };
}

export function isPlain(test: PlainTest, bytes: Buffer, start: number, end: number): boolean {
  const { kind } = test;
  if (kind === NUMBER) return isPlainNumber(test, bytes, start, end);
  if (kind === BOOLEAN) return isPlainBoolean(bytes, start, end);
  if (kind === NEVER || end - start < 10 || !isDay(bytes, start)) return false;
  if (kind === DATE) return end - start === 10;
  const after = end - start < 19 ? -1 : afterClock(bytes, start + 10, end);
  return kind === TIMESTAMP ? after === end : after > 0 && isOffset(bytes, after, end);
}

/** From one digit to `most`. The engine runs this a quarter faster than a count in braces. */
const digitsUpTo = (most: number): string => String.raw`(?!${'\\d'.repeat(most + 1)})\d\d*`;

const DAY = String.raw`(?!00)\d\d\d\d-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)`;
const CLOCK = String.raw`[ T](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.${digitsUpTo(6)})?`;
const PATTERNS: Record<number, string> = {
  [BOOLEAN]: 'true|false|[tf01]',
  [DATE]: DAY,
  [TIMESTAMP]: DAY + CLOCK,
  [TIMESTAMPTZ]: String.raw`${DAY}${CLOCK}(?:Z|[-+](?:0\d|1[0-5])(?::[0-5]\d)?)`,
};

/** The commonest of the cells that `isPlain` accepts, as a regular expression, for checking whole rows at once. */
export function plainPattern({ kind, whole, places, digits, pointIsKnown }: PlainTest): string | undefined {
  if (kind !== NUMBER || whole === 0) return PATTERNS[kind];
  const mostPlaces = whole + places <= digits ? places : digits >> 1;
  const integer = `(?:(?!0)${digitsUpTo(Math.min(whole, digits - mostPlaces))}|0)`;
  if (mostPlaces === 0) return `-?${integer}`;
  const unambiguous = pointIsKnown || mostPlaces < 3 ? '' : String.raw`(?![1-9]\d?\d?\.\d\d\d(?!\d))`;
  return String.raw`-?${unambiguous}${integer}(?:\.${digitsUpTo(mostPlaces)})?`;
}

function afterDigits(bytes: Buffer, start: number, end: number): number {
  let at = start;
  while (at < end && ((bytes[at] as number) - ZERO) >>> 0 < 10) at++;
  return at;
}

function isPlainNumber(test: PlainTest, bytes: Buffer, start: number, end: number): boolean {
  const first = bytes[start] === MINUS ? start + 1 : start;
  const point = afterDigits(bytes, first, end);
  const whole = point - first;
  if (whole === 0 || whole > test.whole || (whole > 1 && bytes[first] === ZERO)) return false;
  if (point === end) return true;
  const places = end - point - 1;
  if (bytes[point] !== POINT || places === 0 || places > test.places || whole + places > test.digits) return false;
  if (places === 3 && whole <= 3 && !test.pointIsKnown && bytes[first] !== ZERO) return false;
  return afterDigits(bytes, point + 1, end) === end;
}

function isPlainBoolean(bytes: Buffer, start: number, end: number): boolean {
  const first = bytes[start];
  if (end - start === 1) return first === TRUE[0] || first === FALSE[0] || first === ZERO || first === ZERO + 1;
  const word = first === TRUE[0] ? TRUE : FALSE;
  if (end - start !== word.length) return false;
  for (let at = 0; at < word.length; at++) if (bytes[start + at] !== word[at]) return false;
  return true;
}

/** Two digits as a number, or 100 if they are not digits. */
function pair(bytes: Buffer, at: number): number {
  const tens = (bytes[at] as number) - ZERO;
  const ones = (bytes[at + 1] as number) - ZERO;
  return tens >>> 0 < 10 && ones >>> 0 < 10 ? tens * 10 + ones : 100;
}

function isDay(bytes: Buffer, at: number): boolean {
  const century = pair(bytes, at);
  const year = pair(bytes, at + 2);
  const month = pair(bytes, at + 5);
  const day = pair(bytes, at + 8);
  if (bytes[at + 4] !== MINUS || bytes[at + 7] !== MINUS || century === 0 || century > 99 || year > 99) return false;
  return month >= 1 && month <= 12 && day >= 1 && (day <= 28 || day <= daysIn(century * 100 + year, month));
}

/** Where ` HH:MM:SS.ffffff` ends, or -1. */
function afterClock(bytes: Buffer, at: number, end: number): number {
  if ((bytes[at] !== SPACE && bytes[at] !== T) || bytes[at + 3] !== COLON || bytes[at + 6] !== COLON) return -1;
  if (pair(bytes, at + 1) > 23 || pair(bytes, at + 4) > 59 || pair(bytes, at + 7) > 59) return -1;
  if (at + 9 === end || bytes[at + 9] !== POINT) return at + 9;
  const after = afterDigits(bytes, at + 10, end);
  return after > at + 10 && after <= at + 16 ? after : -1;
}

function isOffset(bytes: Buffer, at: number, end: number): boolean {
  if (end - at === 1) return bytes[at] === Z;
  if ((bytes[at] !== PLUS && bytes[at] !== MINUS) || pair(bytes, at + 1) > 15) return false;
  return end - at === 3 || (end - at === 6 && bytes[at + 3] === COLON && pair(bytes, at + 4) < 60);
}
