import type { Column } from '../../base/columns.ts';
import { duckType, quoteName, quoteText } from '../duckdb-sql.ts';
import type { CsvTable } from '../table.ts';
import { fromSpelling } from './spelling.ts';

/** Unless a row is known to need more. */
const LARGEST_BUFFER = 66 * 2 ** 20;
const USUAL_BUFFER = 2 ** 19;

/** A SELECT of a table's rows in their order. `size` is the file's, in bytes. */
export function csvQuery({ path, columns, longestRow }: CsvTable, size: number): string {
  const cells = columns.map(({ type }, index) => `c${index}: '${type === 'binary' ? 'VARCHAR' : duckType(type)}'`);
  // The buffer must hold the longest line. One that is small is used again and again, and stays in the cache.
  const roomy = Math.min(size, 2 * (longestRow ?? size) + USUAL_BUFFER, LARGEST_BUFFER);
  const longest = Math.max(roomy, Math.min(size, longestRow ?? 0)) + 1024;
  // The parallel reader guesses where rows start, and a line break in a cell can mislead it.
  return `SELECT ${columns.map(cellValue).join(', ')} FROM read_csv(${quoteText(path)}, columns = {${cells.join(', ')}},
    auto_detect = false, header = false, delim = ',', quote = '"', escape = '"', allow_quoted_nulls = false,
    new_line = '\\n', hive_partitioning = false, compression = 'none',
    parallel = false, max_line_size = ${longest}, buffer_size = ${longest})`;
}

function cellValue({ name, type }: Column, index: number): string {
  return `${fromSpelling(`c${index}`, type)} AS ${quoteName(name)}`;
}
