import { type ColumnType, decimalSize } from '../../base/columns.ts';
import type { Capacity } from '../../connectors/databases/table-writer.ts';
import { type Digits, digitsOf, fitsDouble, plainText } from '../../formats/cells/digits.ts';
import { arrayText, repeatsKey } from './fit-json.ts';

/** Gives a value as its column is to get it, or nothing if the database would round it, cut it or guess at it. */
export type Fit = (text: string) => string | undefined;

/** A number is written out in full, so a wild exponent is refused first. */
const HUGE_EXPONENT = /e[-+]?\d{4}/i;
const NOT_FINITE = /^(nan|-?infinity)$/i;
const DATE_TIME = /^(\d{4,}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?)(?:\.(\d+))? ?(Z|[-+]\d\d(?::?\d\d)?)?)?$/;
/** As date-times are staged, so that most need no taking apart. A fraction has no zero at its end. */
const STAGED_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{0,5}[1-9])?Z?$/;
const TIME = /^-?\d+:\d\d(?::\d\d(?:\.(\d+))?)?$/;

/** Nothing, where every value can go to the database as it is. */
export function fitFor(type: ColumnType, capacity: Capacity): Fit | undefined {
  switch (capacity.kind) {
    case 'number':
      if (type === 'boolean') return (text) => (text === 'true' ? '1' : '0');
      if (type === 'integer' && (capacity.scale ?? 0) >= 0) return undefined;
      if (type.startsWith('decimal') && decimalSize(type).places <= (capacity.scale ?? 0)) return undefined;
      return capacity.scale === undefined ? undefined : unlessNotFinite((text) => fitScale(text, capacity.scale ?? 0));
    case 'float':
      if (type === 'double' && !capacity.single) return undefined;
      return unlessNotFinite((text) => (floatHolds(text, capacity.single) ? text : undefined));
    case 'date':
      return unlessNotFinite(fitDate);
    case 'date-time':
      return (text) => fitDateTime(text, capacity.digits, capacity.zoned);
    case 'time':
      return (text) => (TIME.test(text) && places(TIME.exec(text)?.[1]) <= capacity.digits ? text : undefined);
    case 'year':
      return fitYear;
    case 'text': {
      const { length = Number.POSITIVE_INFINITY, padded } = capacity;
      if (capacity.length === undefined && !padded) return undefined;
      // A value that is padded to the column's own length comes from a column like it, and loses nothing.
      const keepsEnd = (text: string): boolean => !padded || !text.endsWith(' ') || [...text].length === length;
      return (text) => ((text.length <= length || [...text].length <= length) && keepsEnd(text) ? text : undefined);
    }
    case 'choice': {
      // MySQL lists a member with a question mark for each character of four bytes.
      const listed = (text: string): string => text.replace(/[\u{10000}-\u{10FFFF}]/gu, '?');
      const members = new Set(capacity.members.map(listed));
      const chosen = (text: string): string[] => (capacity.several ? text.split(',').filter(Boolean) : [text]);
      return (text) => (chosen(listed(text)).every((member) => members.has(member)) ? text : undefined);
    }
    case 'binary':
      return (text) => {
        const hex = type === 'binary' ? text : Buffer.from(text).toString('hex');
        return capacity.length === undefined || hex.length === 2 * capacity.length ? hex : undefined;
      };
    case 'parsed-json':
      return (text) => (repeatsKey(text) ? undefined : text);
    case 'rounding-json':
      return (text) => (numbersIn(text).every(jsonHolds) && !repeatsKey(text) ? text : undefined);
    case 'array': {
      // Binary elements are spelled as PostgreSQL reads them already.
      const fit = (capacity.element.kind !== 'binary' && fitFor('text', capacity.element)) || String;
      return (text) => (type !== 'json' && text[0] === '{' ? text : arrayText(text, capacity.json, fit));
    }
    case 'other':
      return undefined;
  }
}

/** The database either has these values or refuses them. */
function unlessNotFinite(fit: Fit): Fit {
  return (text) => (NOT_FINITE.test(text) ? text : fit(text));
}

function places(fraction = ''): number {
  return fraction.replace(/0+$/, '').length;
}

export function numberIn(text: string): Digits | undefined {
  return HUGE_EXPONENT.test(text) ? undefined : digitsOf(text.trim());
}

/** A scale below zero rounds to tens or hundreds. */
function fitScale(text: string, scale: number): string | undefined {
  const digits = numberIn(text);
  if (digits === undefined) return undefined;
  return digits.significant === '' || digits.significant.length - digits.point <= scale ? plainText(digits) : undefined;
}

/** Whether the nearest float, written to as many digits, is the same number. */
export function floatHolds(text: string, single: boolean): boolean {
  const given = numberIn(text);
  if (given === undefined || given.significant.length > 100) return false;
  if (!single) return fitsDouble(given);
  const stored = digitsOf(Math.fround(Number(text)).toPrecision(given.significant.length || 1));
  return stored?.significant === given.significant && stored.point === given.point;
}

function numbersIn(json: string): string[] {
  return (
    json
      .replace(/\\./g, '')
      .replace(/"[^"]*"/g, '')
      .match(/-?\d[\d.eE+-]*/g) ?? []
  );
}

function jsonHolds(number: string): boolean {
  return (/^-?\d+$/.test(number) && BigInt.asIntN(64, BigInt(number)) === BigInt(number)) || floatHolds(number, false);
}

/** MySQL would take 1 to 99 for years near 2000. */
function fitYear(text: string): string | undefined {
  const year = fitScale(text, 0);
  return year === '0' || year?.length === 4 ? year : undefined;
}

export function fitDate(text: string): string | undefined {
  const [, day, ...rest] = DATE_TIME.exec(text) ?? [];
  return /[1-9]/.test(rest.join('')) ? undefined : day;
}

function fitDateTime(text: string, digits: number, zoned: boolean): string | undefined {
  if (digits >= 6 && STAGED_TIME.test(text))
    return `${text.slice(0, 10)} ${text.slice(11, text.endsWith('Z') ? -1 : undefined)}`;
  if (NOT_FINITE.test(text)) return text;
  const [, day, time = '00:00:00', fraction = '', zone = ''] = DATE_TIME.exec(text) ?? [];
  const offset = /[1-9]/.test(zone) ? zone : '';
  if (day === undefined || places(fraction) > digits || (offset !== '' && !zoned)) return undefined;
  return `${day} ${time}${places(fraction) === 0 ? '' : `.${fraction.slice(0, digits)}`}${offset}`;
}
