import { createReadStream, statSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import type { Column } from '../../base/columns.ts';
import { membersOf, stringOf } from '../../base/split-json.ts';
import type { DuckDb } from '../../formats/duckdb.ts';
import { quoteText } from '../../formats/duckdb-sql.ts';
import type { CsvTable } from '../../formats/table.ts';
import { linesOf } from '../../formats/text-lines.ts';
import { copyStatement } from '../../formats/write/copy-statement.ts';
import { csvQuery } from '../../formats/write/csv-query.ts';
import { type PieceRows, POSITION } from '../../staging/compare/pieces.ts';
import { scanOf } from '../../staging/compare/workbench.ts';
import { outputColumnOf } from '../../staging/filters.ts';
import type { OutputColumn } from '../../staging/staged.ts';

// Reads a file that an output wrote, once it is in the scratch folder under a name with its own extensions.

const LONGEST_LINE = 66_000_000;

export const isJson = (path: string): boolean => /\.jsonl(\.\w+)?$/.test(path);
export const extensionsOf = (path: string): string => /(\.[a-z]+)+$/.exec(path)?.[0] ?? '';
export const compressionOf = (path: string): 'gzip' | 'zstd' | undefined =>
  path.endsWith('.gz') ? 'gzip' : path.endsWith('.zst') ? 'zstd' : undefined;

/** CSV cells come as text, and JSON Lines as one column, `line`. */
export function fileScan(path: string): string {
  if (path.endsWith('.parquet')) return scanOf(path);
  const layout = isJson(path)
    ? `columns = {line: 'VARCHAR'}, auto_detect = false, header = false, delim = '\x01', quote = '', escape = ''`
    : `header = true, all_varchar = true, delim = ',', quote = '"', escape = '"', allow_quoted_nulls = false, skip = 0, comment = ''`;
  // DuckDB's own guess ends at a question mark, even one in a folder's name.
  const compression = compressionOf(path) ?? 'none';
  const longest = compression === 'none' ? Math.min(statSync(path).size + 1024, LONGEST_LINE) : LONGEST_LINE;
  return `read_csv(${quoteText(path)}, ${layout}, compression = '${compression}', hive_partitioning = false,
    parallel = false, max_line_size = ${longest}, buffer_size = ${longest})`;
}

export async function fileColumns(db: DuckDb, path: string): Promise<OutputColumn[]> {
  return (await db.describe(`FROM ${fileScan(path)}`)).map(outputColumnOf);
}

/**
 * The `wanted` members of each line as text, and those of the type json as they are written. DuckDB's own JSON reader
 * would round long numbers.
 */
export async function jsonRows(db: DuckDb, path: string, wanted: OutputColumn[]): Promise<PieceRows> {
  const lines = path.endsWith('.jsonl') ? path : `${path}.lines`;
  if (lines !== path)
    await db.run(copyStatement(`FROM ${fileScan(path)}`, [LINE], { format: 'lines' }), { path: lines });
  const places = new Map(wanted.map(({ name }, place) => [name.toLowerCase(), place]));
  const table: CsvTable = {
    kind: 'csv',
    path: `${path}.csv`,
    columns: [
      { name: POSITION.slice(1, -1), type: 'integer' },
      ...wanted.map(({ name }): Column => ({ name, type: 'text' })),
    ],
    longestRow: 0,
  };
  let number = 0;
  function recordOf(line: string): string {
    number++;
    if (line.trim() === '') return '';
    // Only valid JSON can be taken apart, and a line that was cut short could pass for whole.
    JSON.parse(line);
    const cells = wanted.map(() => '');
    for (const [name, json] of membersOf(line)) {
      const place = places.get(name.toLowerCase());
      if (place === undefined || json === 'null') continue;
      const text = json[0] === '"' && wanted[place]?.type !== 'json' ? stringOf(json) : json;
      cells[place] = `"${text.replaceAll('"', '""')}"`;
    }
    const record = `${number},${cells.join(',')}\n`;
    table.longestRow = Math.max(table.longestRow ?? 0, 3 * record.length);
    return record;
  }
  async function* records(): AsyncIterable<string> {
    for await (const some of linesOf(createReadStream(lines))) yield some.map(recordOf).join('');
  }
  await writeFile(table.path, records());
  const columns = wanted.map(({ name, type }): Column => ({ name, type: type === 'json' ? type : 'text' }));
  return { sql: csvQuery(table, statSync(table.path).size), columns };
}

export const LINE: Column = { name: 'line', type: 'text' };
