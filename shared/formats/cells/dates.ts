import { daysIn } from '../../base/time-text.ts';
import type { Problem } from '../read/fault.ts';
import { type Ambiguous, type Convention, notA, type Spelling } from './spelling.ts';

type DateType = 'date' | 'timestamp' | 'timestamptz';

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const CLOCK = String.raw`(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\s?(?:([ap])\.?m\.?)?`;
const ZONE = String.raw`\s?(z|utc|gmt|(?:utc|gmt)?[+-]\d\d(?::?\d\d)?)`;
const TIME = new RegExp(`^${CLOCK}$`, 'i');
const DATE_AND_TIME = new RegExp(String.raw`^(.+?)(?:t|,?\s+)(${CLOCK})(?:${ZONE})?$`, 'i');
const NUMERIC = /^(\d{1,4})([-/.]) ?(\d{1,2})\2 ?(\d{1,4})$/;
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? /i;
const DAY_FIRST = /^(?<day>\d{1,2})(?:st|nd|rd|th|\.)?[-/ ]?(?<month>[a-z]{3,9})\.?,?[-/ ]?(?<year>\d{4}|\d\d)$/i;
const MONTH_FIRST = /^(?<month>[a-z]{3,9})\.?[-/ ](?<day>\d{1,2})(?:st|nd|rd|th)?,?[-/ ](?<year>\d{4})$/i;
const YEAR_FIRST = /^(?<year>\d{4})[-/ ](?<month>[a-z]{3,9})[-/ ](?<day>\d{1,2})$/i;
const LONGEST_DATE = 80;
const MIDNIGHT = '00:00:00';
const NOT_A_DATE = notA('a date');
const SERIAL_NUMBER: Problem = {
  reason: "looks like a spreadsheet's serial number, which may count from 1900 or from 1904",
  hint: 'Have the column exported as dates, or the workbook sent as xlsx.',
};

/** The order that this date can only have. */
export function orderShownBy(text: string): Convention | undefined {
  const [, first = '', , second = '', year = ''] = NUMERIC.exec(apart(text).day) ?? [];
  if (year.length !== 4 || Number(first) > 12 === Number(second) > 12) return undefined;
  return Number(first) > 12 ? 'dmy' : 'mdy';
}

/** Such a date may have its year first, which no date with a full year rules out. */
export function hasShortYear(text: string): boolean {
  const [, first, , , third = ''] = NUMERIC.exec(apart(text).day) ?? [];
  return first !== undefined && first.length < 4 && third.length < 4;
}

export function spellDate(text: string, type: DateType, order: Convention | undefined): Spelling {
  const { day, clock, zone } = apart(text);
  const date = spellDay(day, order);
  if (typeof date !== 'string') return date;
  const time = clock === undefined ? MIDNIGHT : spellTime(clock);
  if (typeof time !== 'string') return time;
  const offset = zone === undefined ? undefined : spellOffset(zone);
  if (offset === null) return notA('a date-time with a real offset');
  if (type === 'timestamptz') return offset ? `${date} ${time}${offset}` : redeclare('has no offset', 'timestamp');
  if (offset && !offset.endsWith('00:00')) return redeclare(`has an offset, which a ${type} would drop`, 'timestamptz');
  if (type === 'timestamp') return `${date} ${time}`;
  return time === MIDNIGHT ? date : redeclare('has a time of day, which a date would cut off', 'timestamp');
}

export function spellTime(text: string): Spelling {
  const [, hours, minutes = '', seconds = '00', fraction = '', half] = TIME.exec(text) ?? [];
  const valid = Number(hours) < (half ? 13 : 24) && Number(minutes) < 60 && Number(seconds) < 60;
  if (!valid) return notA('a time of day');
  if (/[1-9]/.test(fraction.slice(6))) return redeclare('is finer than a microsecond, and would be cut', 'text');
  const hour = half ? (Number(hours) % 12) + (half.toLowerCase() === 'p' ? 12 : 0) : Number(hours);
  return `${padded(hour)}:${minutes}:${seconds}${/[1-9]/.test(fraction) ? `.${fraction.slice(0, 6)}` : ''}`;
}

function redeclare(reason: string, type: string): Problem {
  return { reason, hint: `Declare it as ${type} in \`columns\`.` };
}

function apart(text: string): { day: string; clock?: string; zone?: string } {
  if (text.length > LONGEST_DATE) return { day: '' };
  const match = DATE_AND_TIME.exec(text);
  return match === null ? { day: text } : { day: match[1] ?? '', clock: match[2]?.trim(), zone: match.at(-1) };
}

function spellOffset(zone: string): string | null {
  const [, sign = '+', hours = '00', minutes = '00'] = /([+-])(\d\d):?(\d\d)?$/.exec(zone) ?? [];
  return Number(hours) < 16 && Number(minutes) < 60 ? `${sign}${hours}:${minutes}` : null;
}

function spellDay(text: string, order: Convention | undefined): Spelling {
  const [, first, separator = '', second = '', third = ''] = NUMERIC.exec(text) ?? [];
  if (first === undefined) return spellUnusualDay(text.replace(WEEKDAY, ''));
  if (first.length === 4) return calendarDay(first, second, third);
  const known = order ?? orderShownBy(text) ?? (third.length === 4 && +first === +second ? 'dmy' : undefined);
  if (known === undefined)
    return +first > 12 && +second > 12 && +third > 31 ? NOT_A_DATE : eitherOrder(separator, third);
  const [day, month, year] =
    known === 'ymd' ? [third, second, first] : known === 'dmy' ? [first, second, third] : [second, first, third];
  const spelling = calendarDay(year, month, day);
  if (typeof spelling === 'string' || order === undefined) return spelling;
  return { reason: `is not a date in the order ${order}`, hint: 'Correct the value, or set `dateOrder`.' };
}

function eitherOrder(separator: string, year: string): Ambiguous {
  return {
    ambiguous: true,
    usual: separator === '.' && year.length === 4 ? 'dmy' : undefined,
    reason: 'is ambiguous: the order of its day, month and year could be more than one',
    hint: 'Set `dateOrder` to dmy, mdy or ymd.',
  };
}

function spellUnusualDay(text: string): Spelling {
  if (/^\d{5}([.,]\d+)?$/.test(text)) return SERIAL_NUMBER;
  if (/^(19|20)\d{6}$/.test(text)) return calendarDay(text.slice(0, 4), text.slice(4, 6), text.slice(6));
  const { day, month, year } = (DAY_FIRST.exec(text) ?? MONTH_FIRST.exec(text) ?? YEAR_FIRST.exec(text))?.groups ?? {};
  if (day === undefined || month === undefined || year === undefined) return NOT_A_DATE;
  return calendarDay(year, String(MONTHS.findIndex((name) => name.startsWith(month.toLowerCase())) + 1), day);
}

/** A year of two digits lies between 1969 and 2068, as POSIX has it. */
function calendarDay(yearText: string, monthText: string, dayText: string): Spelling {
  if (yearText.length % 2 === 1) return NOT_A_DATE;
  const century = yearText.length === 4 ? 0 : Number(yearText) < 69 ? 2000 : 1900;
  const [year, month, day] = [century + Number(yearText), Number(monthText), Number(dayText)];
  if (year < 1 || month < 1 || month > 12 || day < 1 || day > daysIn(year, month)) return NOT_A_DATE;
  return `${padded(year, 4)}-${padded(month)}-${padded(day)}`;
}

function padded(number: number, width = 2): string {
  return String(number).padStart(width, '0');
}
