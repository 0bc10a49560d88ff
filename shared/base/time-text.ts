import { DAY_MS } from './scope.ts';
import { offsetAt } from './zone-offset.ts';

// Arithmetic on date-times that are text. Only whole seconds meet a number; the fraction is carried as written.

export interface ParsedTime {
  /** Since 1970, reading a time with no zone as if it were UTC. */
  seconds: number;
  fraction: string;
  form: 'day' | 'wall' | 'zoned';
}

const TIME =
  /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::(\d\d)(?:\.(\d+))?)? ?(Z|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)?)?$/;

export function parseTime(text: string): ParsedTime | undefined {
  const [, day, clock, second = '00', fraction = '', zone, sign, hours = '0', minutes = '0'] = TIME.exec(text) ?? [];
  const wall = `${day}T${clock ?? '00:00'}:${second}`;
  const seconds = Date.parse(`${wall}Z`) / 1000;
  if (Number.isNaN(seconds) || wallText(seconds) !== wall) return undefined;
  const offset = (sign === '-' ? -60 : 60) * (Number(hours) * 60 + Number(minutes));
  const form = clock === undefined ? 'day' : zone === undefined ? 'wall' : 'zoned';
  return { seconds: seconds - offset, fraction, form };
}

/** A time that a person typed or pasted, as `parseTime` takes it. The console prints " UTC" for "Z". */
export function typedTime(text: string): string {
  return text.trim().replace(/ ?UTC$/i, 'Z');
}

export function timeText({ seconds, fraction, form }: ParsedTime): string {
  if (form === 'day') return wallText(seconds).slice(0, 10);
  return `${wallText(seconds)}${fraction === '' ? '' : `.${fraction}`}${form === 'zoned' ? 'Z' : ''}`;
}

/** The same moment as a day, a time on the zone's wall clocks, or a time in UTC. */
export function convertTime(time: ParsedTime, form: ParsedTime['form'], zone: string): ParsedTime {
  const offset = (at: number): number => offsetAt(zone, at * 1000) / 1000;
  let { seconds } = time;
  if (time.form === 'zoned' && form !== 'zoned') seconds += offset(seconds);
  if (time.form !== 'zoned' && form === 'zoned') seconds -= offset(seconds - offset(seconds));
  if (form === 'day') return { seconds: Math.floor(seconds / 86_400) * 86_400, fraction: '', form };
  return { ...time, seconds, form };
}

/** Text that isn't an ordinary date-time, such as infinity, is returned as it is. */
export function timeAs(text: string, form: ParsedTime['form'], zone: string): string {
  const time = parseTime(text);
  return time === undefined ? text : timeText(convertTime(time, form, zone));
}

/** Moves by whole seconds, rounding towards the past. */
export function shiftTime(text: string, milliseconds: number): string {
  const time = parseTime(text);
  if (time === undefined) return text;
  return timeText({ ...time, seconds: Math.max(FIRST_SECOND, time.seconds + Math.floor(milliseconds / 1000)) });
}

export function compareTimes(a: string, b: string): number {
  const [left, right] = [parseTime(a), parseTime(b)];
  if (left === undefined || right === undefined) return Math.sign(era(a, left) - era(b, right));
  const width = Math.max(left.fraction.length, right.fraction.length);
  const [x, y] = [left.fraction.padEnd(width, '0'), right.fraction.padEnd(width, '0')];
  return Math.sign(left.seconds - right.seconds) || (x === y ? 0 : x < y ? -1 : 1);
}

export function addDays(day: string, days: number): string {
  return shiftTime(day, days * DAY_MS);
}

const FIRST_SECOND = Date.parse('0001-01-01T00:00:00Z') / 1000;

/** Whether a value lies before, among or after the years 1 to 9999. */
function era(text: string, parsed: ParsedTime | undefined): number {
  if (parsed !== undefined) return 0;
  return /^-|^0000|-00|BC/.test(text) ? -1 : 1;
}

function wallText(seconds: number): string {
  return new Date(seconds * 1000).toISOString().slice(0, 19);
}

export function daysIn(year: number, month: number): number {
  if (month === 2) return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 29 : 28;
  return month === 4 || month === 6 || month === 9 || month === 11 ? 30 : 31;
}
