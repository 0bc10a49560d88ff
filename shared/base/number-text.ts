// Exact arithmetic on numbers that are text.

interface Decimal {
  digits: bigint;
  scale: number;
}

function parseDecimal(text: string): Decimal | undefined {
  const [, sign, whole, fraction = '', exponent = '0'] =
    /^([+-]?)(\d*)(?:\.(\d+))?(?:e([+-]?\d{1,3}))?$/i.exec(text) ?? [];
  if (whole === undefined || whole + fraction === '') return undefined;
  return { digits: BigInt(`${sign}${whole}${fraction}`), scale: fraction.length - Number(exponent) };
}

function difference(a: string, b: string): Decimal | undefined {
  const [left, right] = [parseDecimal(a), parseDecimal(b)];
  if (left === undefined || right === undefined) return undefined;
  const scale = Math.max(left.scale, right.scale, 0);
  const scaled = (value: Decimal): bigint => value.digits * 10n ** BigInt(scale - value.scale);
  return { digits: scaled(left) - scaled(right), scale };
}

export function isNumberText(text: string): boolean {
  return parseDecimal(text) !== undefined;
}

/** Infinity and NaN sort as they do in PostgreSQL. */
export function compareNumbers(a: string, b: string): number {
  const { digits } = difference(a, b) ?? {};
  if (digits !== undefined) return digits === 0n ? 0 : digits < 0n ? -1 : 1;
  const rank = (text: string): number => (isNumberText(text) ? 0 : text.startsWith('-') ? -1 : text === 'NaN' ? 2 : 1);
  return Math.sign(rank(a) - rank(b));
}

/** Infinity and NaN stay as they are. */
export function subtract(a: string, b: string): string {
  const result = difference(a, b);
  return result === undefined ? a : decimalText(result.digits, result.scale);
}

/** A number that is counted in steps of ten to the power of minus `scale`. */
export function decimalText(units: bigint, scale: number): string {
  if (scale === 0) return String(units);
  const digits = String(units < 0n ? -units : units).padStart(scale + 1, '0');
  return `${units < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}
