import { type ColumnType, decimalSize } from '../../base/columns.ts';
import type { Problem } from '../read/fault.ts';
import { type Digits, digitsOf, fitsDouble, fitsInteger, nearestDouble, placesOf, plainText } from './digits.ts';
import { type Ambiguous, type Convention, notA, type Spelling } from './spelling.ts';

type DecimalMark = '.' | ',';

/** Groups of three, or the groups of two that India puts before the last three. */
const GROUPED = /^[1-9]\d{0,2}([.,'’ \u00A0\u202F\u2009])(?:(?:\d{3}\1){0,20}|(?:\d{2}\1){1,20})\d{3}$/;
const EITHER_WAY = /^[1-9]\d{0,2}[.,]\d{3}$/;
const NOT_FINITE = /^([+-]?)(?:inf|infinity|(nan))$/i;

/** The decimal mark that this number can only have. */
export function markShownBy(text: string): DecimalMark | undefined {
  const { body } = unsigned(text);
  const [point, comma] = [withMark(body, '.'), withMark(body, ',')];
  if ((point === undefined) === (comma === undefined)) return undefined;
  return point === undefined ? ',' : '.';
}

export function spellNumber(text: string, type: ColumnType, mark: Convention | undefined): Spelling {
  const special = type === 'double' && NOT_FINITE.exec(text);
  if (special) return special[2] ? 'NaN' : `${special[1] === '-' ? '-' : ''}Infinity`;
  const { negative, body } = unsigned(text);
  if (mark === undefined && EITHER_WAY.test(body)) return eitherWay(body, type);
  const marks: DecimalMark[] = mark === '.' || mark === ',' ? [mark] : ['.', ','];
  const digits = marks.map((each) => withMark(body, each)).find((found) => found !== undefined);
  if (digits !== undefined) return fitted({ ...digits, negative }, type);
  if (markShownBy(text) === undefined) return notA('a number');
  return { reason: `is not a number with "${mark}" as its decimal mark`, hint: 'Correct the value, or set `decimal`.' };
}

function eitherWay(body: string, type: ColumnType): Ambiguous {
  return {
    ambiguous: true,
    usual: body.includes(type === 'integer' ? ',' : '.') ? '.' : undefined,
    reason: 'is ambiguous: the mark before its last three digits may be a decimal mark or a thousands separator',
    hint: 'Set `decimal: "."` or `decimal: ","`.',
  };
}

/** Accountants also put the minus last, or the number in brackets. */
function unsigned(text: string): { negative: boolean; body: string } {
  const minus = /^[-−](.+)$|^\((.+)\)$|^(.+)-$/.exec(text);
  if (minus === null) return { negative: false, body: text.replace(/^\+/, '') };
  return { negative: true, body: minus[1] ?? minus[2] ?? minus[3] ?? '' };
}

function withMark(body: string, mark: DecimalMark): Digits | undefined {
  if (!/^[\d.,]/.test(body)) return undefined;
  const at = body.indexOf(mark);
  const [whole, fraction] = at < 0 ? [body, ''] : [body.slice(0, at), `.${body.slice(at + 1)}`];
  if (GROUPED.test(whole)) return digitsOf(whole.replace(/\D/g, '') + fraction);
  return whole.includes('.') ? undefined : digitsOf(whole + fraction);
}

function fitted(digits: Digits, type: ColumnType): Spelling {
  const wider = (reason: string, to: string): Problem => ({ reason, hint: `Declare it as ${to} in \`columns\`.` });
  if (type === 'double') {
    if (digits.negative && digits.significant === '') return '-0';
    return fitsDouble(digits)
      ? String(nearestDouble(digits))
      : wider('would be rounded as a double', 'a decimal, or text,');
  }
  if (type === 'integer') {
    if (placesOf(digits) > 0) return wider('has a fraction, which an integer would cut off', 'a decimal');
    return fitsInteger(digits) ? plainText(digits) : wider('is too large for an integer', 'decimal(38,0), or text,');
  }
  const { whole, places } = decimalSize(type);
  if (placesOf(digits) > places) return wider(`would be rounded as ${type}`, 'a decimal with more places');
  return digits.point > whole ? wider(`is too large for ${type}`, 'a decimal with more digits') : plainText(digits);
}
