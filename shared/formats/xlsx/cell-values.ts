import { type ColumnType, decimalSize } from '../../base/columns.ts';
import { DAY_MS } from '../../base/scope.ts';
import { digitsOf, fitsDouble, placesOf, plainText } from '../cells/digits.ts';

/** A sheet stores dates as numbers; only a cell's format tells them apart. `zeros` pads a code such as 00123. */
export type CellStyle = 'number' | 'date' | 'datetime' | 'time' | 'duration' | { zeros: number };

/** The serial numbers of 1970-01-01. */
const [UNIX_FROM_1900, UNIX_FROM_1904] = [25_569, 24_107];
const LAST_SERIAL = 2_957_003;
/** All that a spreadsheet shows. */
const SHOWN_DIGITS = 15;

export function styleOf(id: number, code: string | undefined): CellStyle {
  if (code === undefined) return builtInStyle(id);
  if (/^00+$/.test(code)) return { zeros: code.length };
  const unquoted = code.replace(/"[^"]*"|[\\_*]./g, '');
  if (/\[(h+|m+|s+)\]/i.test(unquoted)) return 'duration';
  const letters = unquoted.replace(/\[[^\]]*\]|general|am\/pm/gi, '');
  const hasTime = /[hs]/i.test(letters);
  if (/[dy]/i.test(letters) || (!hasTime && /m/i.test(letters))) return hasTime ? 'datetime' : 'date';
  return hasTime ? 'time' : 'number';
}

function builtInStyle(id: number): CellStyle {
  if (id === 22) return 'datetime';
  if (id === 46) return 'duration';
  if ([18, 19, 20, 21, 32, 33, 45, 47].includes(id)) return 'time';
  return (id >= 14 && id <= 17) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58) ? 'date' : 'number';
}

/** A stored number as the text that it stands for, or undefined if it is no number. */
export function numberText(stored: string, style: CellStyle, countsFrom1904: boolean): string | undefined {
  const plain = shortest(stored);
  if (plain === undefined || style === 'number') return plain;
  if (typeof style === 'object') return /^\d+$/.test(plain) ? plain.padStart(style.zeros, '0') : plain;
  const serial = Number(stored);
  if (serial < 0 || serial > LAST_SERIAL + (countsFrom1904 ? 0 : 1462) + 1) return plain;
  const milliseconds = Math.round(serial * DAY_MS);
  const clock = new Date(milliseconds).toISOString().slice(11, 23).replace('.000', '');
  if (style === 'duration') return `${String(Math.floor(milliseconds / 3_600_000)).padStart(2, '0')}${clock.slice(2)}`;
  if (style === 'time' && serial < 1) return clock;
  // The 1900 system counts a 29 February that never was.
  const unix = countsFrom1904 ? UNIX_FROM_1904 : UNIX_FROM_1900 - (serial < 60 ? 1 : 0);
  const day = new Date(milliseconds - unix * DAY_MS).toISOString().slice(0, 10);
  return style === 'date' && clock === '00:00:00' ? day : `${day} ${clock}`;
}

/** What a cell's text stands for in a column that is declared as `type`. `isExact`: it was stored as a number. */
export function asDeclared(text: string, type: ColumnType, isExact: boolean, countsFrom1904: boolean): string {
  if (type === 'date' || type === 'timestamp' || type === 'timestamptz') {
    // Five digits reach from 1927 to 2173. Any other number is likelier to be a year, or a date without its dashes.
    return (/^[1-9]\d{4}(\.\d+)?$/.test(text) && numberText(text, 'date', countsFrom1904)) || text;
  }
  if (!isExact) return text;
  if (type === 'time') return (/^0(\.\d+)?$/.test(text) && numberText(text, 'time', countsFrom1904)) || text;
  if (type === 'integer') return withoutNoise(text, 0);
  return type.startsWith('decimal') ? withoutNoise(text, decimalSize(type).places) : text;
}

/** 1234.5599999999999 is how 1234.56 is stored. Whole numbers keep every digit, since they may be ids. */
function shortest(stored: string): string | undefined {
  if (/^-?\d+$/.test(stored)) return stored;
  const digits = digitsOf(stored);
  if (digits === undefined || Math.abs(digits.point) > 400) return undefined;
  const isLongForm = digits.significant.length > SHOWN_DIGITS && digits.point <= SHOWN_DIGITS && fitsDouble(digits);
  return plainText((isLongForm && digitsOf(String(Number(stored)))) || digits);
}

/** A sum such as 0.30000000000000004 is shown as 0.3, and is that where the declared places can't hold the rest. */
function withoutNoise(text: string, places: number): string {
  const digits = text.length > SHOWN_DIGITS ? digitsOf(text) : undefined;
  if (digits === undefined || placesOf(digits) <= places || digits.point >= SHOWN_DIGITS - 1) return text;
  const shown = digitsOf(Number(text).toPrecision(SHOWN_DIGITS));
  return shown !== undefined && shown.significant.length < SHOWN_DIGITS ? plainText(shown) : text;
}
