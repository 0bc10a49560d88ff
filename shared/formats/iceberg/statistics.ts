import { plainOfStatistic, valueBytes } from './values.ts';

/** What a manifest says of one column of a file. Bounds are in hex. Readers assume nothing of what is left out. */
export interface ColumnStatistics {
  size?: number;
  values?: number;
  nulls?: number;
  nans?: number;
  lower?: string;
  upper?: string;
}

const LONGEST_BOUND = 64;

/** From what DuckDB reports of a column that it wrote. `whole` keeps long bounds from being cut. */
export function statisticsOf(type: string, reported: Record<string, string>, whole: boolean): ColumnStatistics {
  const count = (name: string): number | undefined => (name in reported ? Number(reported[name]) : undefined);
  const counts = { size: count('column_size_bytes'), values: count('num_values'), nulls: count('null_count') };
  const nans = count('nan_count');

  function bound(side: 'min' | 'max'): string | undefined {
    const text = reported[side];
    if (text === undefined || reported[`${side}_is_exact`] === 'false' || reported.has_nan === 'true') return undefined;
    const plain = plainOfStatistic(type, text);
    const loose = plain === undefined || whole ? plain : loosened(type, plain, side);
    return loose === undefined ? undefined : valueBytes(type, loose).toString('hex');
  }
  const [lower, upper] = [bound('min'), bound('max')];
  // Some readers take one bound to mean that the other is there.
  return lower === undefined || upper === undefined ? { ...counts, nans } : { ...counts, nans, lower, upper };
}

function loosened(type: string, plain: string, side: 'min' | 'max'): string | undefined {
  // Iceberg puts -0 before 0, where DuckDB finds them equal.
  if ((type === 'double' || type === 'float') && Number(plain) === 0) return side === 'min' ? '-0' : '0';
  if (type === 'binary') return plain.length > 2 * LONGEST_BOUND ? undefined : plain;
  const characters = [...plain];
  if (type !== 'string' || characters.length <= LONGEST_BOUND) return plain;
  const start = characters.slice(0, LONGEST_BOUND).map((character) => character.codePointAt(0) ?? 0);
  if (side === 'min') return String.fromCodePoint(...start);
  const last = start.findLastIndex((point) => point !== 0xd7ff && point !== 0x10ffff);
  return last < 0 ? undefined : String.fromCodePoint(...start.slice(0, last), (start[last] ?? 0) + 1);
}
