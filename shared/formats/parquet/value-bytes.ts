import type { DuckColumn } from '../duckdb.ts';
import { quoteName } from '../duckdb-sql.ts';

/** Counted for each item of a list, on top of its text. */
const ITEM_BYTES = 1;

/** SQL for the bytes of text and binary in a row. It copies no value: a dictionary may repeat a long one many times. */
export function rowBytes(columns: DuckColumn[]): string {
  return sumOf(columns.map(({ name, type }) => valueBytes(quoteName(name), type, 0)));
}

function valueBytes(value: string, type: string, depth: number): string | undefined {
  if (type === 'VARCHAR' || type === 'JSON') return `strlen(${value})`;
  if (type === 'BLOB') return `octet_length(${value})`;
  if (type.endsWith('[]')) return listBytes(value, type.slice(0, -2), depth);
  if (type.startsWith('MAP(')) {
    const [key = '', item = ''] = partsOf(type);
    return sumOf([listBytes(`map_keys(${value})`, key, depth), listBytes(`map_values(${value})`, item, depth)]);
  }
  if (!type.startsWith('STRUCT(')) return undefined;
  const fields = partsOf(type).map((field) => field.replace(/^(("[^"]*")+|\S+) /, ''));
  return sumOf(fields.map((field, at) => valueBytes(`struct_extract_at(${value}, ${at + 1})`, field, depth)));
}

function listBytes(list: string, type: string, depth: number): string {
  const item = valueBytes(`item${depth}`, type, depth + 1);
  return sumOf([
    `len(${list}) * ${ITEM_BYTES}`,
    item && `list_sum(list_transform(${list}, lambda item${depth}: ${item}))`,
  ]);
}

/** Added up by halves, since DuckDB limits how deep an expression may be. */
function sumOf(terms: (string | undefined)[]): string {
  const known = terms.filter((term) => term !== undefined);
  if (known.length < 2) return `coalesce(${known[0] ?? 0}, 0)::BIGINT`;
  const half = known.length >> 1;
  return `(${sumOf(known.slice(0, half))} + ${sumOf(known.slice(half))})`;
}

/** What stands between the commas of a type's outer brackets. */
function partsOf(type: string): string[] {
  const parts = [''];
  let depth = 0;
  for (const [token] of type.slice(type.indexOf('(') + 1, -1).matchAll(/"[^"]*"|./gs)) {
    depth += Number(token === '(') - Number(token === ')');
    if (token === ',' && depth === 0) parts.push('');
    else parts[parts.length - 1] += token;
  }
  return parts.map((part) => part.trim());
}
