import { isUtf8 } from 'node:buffer';
import { decimalSize } from '../../base/columns.ts';
import { decimalText } from '../../base/number-text.ts';
import { quoteText } from '../duckdb-sql.ts';
import { columnType, isDecimal, storedType } from './types.ts';

// A single value is kept as *plain* text, which JSON holds exactly. Dates are days and times microseconds since 1970,
// a decimal has no point, binary is hex, and a boolean is 0 or 1.

export function isCounted(type: string): boolean {
  return /^(int|long|boolean|date|time|timestamp|timestamptz)$/.test(type) || isDecimal(type);
}

/** The bytes of a bound. */
export function valueBytes(type: string, plain: string): Buffer {
  if (type === 'string') return Buffer.from(plain);
  if (type === 'boolean') return Buffer.of(Number(plain));
  if (isDecimal(type)) return signedBytes(BigInt(plain));
  if (isCounted(type)) return signedBytes(BigInt(plain), type === 'int' || type === 'date' ? 4 : 8).reverse();
  if (type !== 'double' && type !== 'float') return Buffer.from(plain, 'hex');
  const bytes = Buffer.alloc(type === 'double' ? 8 : 4);
  bytes[type === 'double' ? 'writeDoubleLE' : 'writeFloatLE'](Number(plain));
  return bytes;
}

/** Two's complement, highest byte first. Left to itself, it takes as few bytes as it can. */
export function signedBytes(value: bigint, length = 1): Buffer {
  if (BigInt.asIntN(length * 8, value) !== value) return signedBytes(value, length + 1);
  const digits = BigInt.asUintN(length * 8, value).toString(16);
  return Buffer.from(digits.padStart(length * 2, '0'), 'hex');
}

export function signedValue(bytes: Buffer): bigint {
  return BigInt.asIntN(bytes.length * 8, BigInt(`0x0${bytes.toString('hex')}`));
}

/** SQL for a bound, in the types that keys have. It may have been written before its column was promoted. */
export function boundSql(type: string, hex: string | undefined): string | undefined {
  if (hex === undefined) return undefined;
  const bytes = Buffer.from(hex, 'hex');
  if (type === 'string') return isUtf8(bytes) ? quoteText(bytes.toString()) : undefined;
  if (type === 'binary') return `unhex('${hex}')`;
  if (isDecimal(type)) {
    const { places } = decimalSize(columnType(type));
    return `'${decimalText(signedValue(bytes), places)}'::${storedType(type)}`;
  }
  const count = signedValue(bytes.reverse());
  if (type === 'int' || type === 'long') return `'${count}'::BIGINT`;
  // Past this lie DuckDB's infinities, which arithmetic can't give.
  if (type === 'date') return count ** 2n < 10n ** 16n ? `DATE '1970-01-01' + (${count})` : undefined;
  if (!type.startsWith('timestamp') || count ** 2n > 10n ** 36n) return undefined;
  return `make_timestamp('${count}'::BIGINT)::${storedType(type)}`;
}

const MOMENT = /^(?:(\d{4}-\d\d-\d\d) ?)?(?:(\d\d:\d\d:\d\d)(?:\.(\d{1,6}))?(?:\+00)?)?$/;

/** A value as DuckDB's statistics spell it. Undefined for infinities, and for years that haven't four digits. */
export function plainOfStatistic(type: string, text: string): string | undefined {
  if (isDecimal(type)) return String(BigInt(text.replace('.', '')));
  if (type === 'double' || type === 'float') return text.replace('inf', 'Infinity');
  if (type !== 'date' && !type.startsWith('time')) return text;
  const [found, day = '1970-01-01', time = '00:00:00', fraction = ''] = MOMENT.exec(text) ?? [];
  if (found === undefined) return undefined;
  const milliseconds = BigInt(Date.parse(`${day}T${time}Z`));
  return String(type === 'date' ? milliseconds / 86_400_000n : milliseconds * 1000n + BigInt(fraction.padEnd(6, '0')));
}
