import { equal } from 'node:assert/strict';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';

/** Each column's type in DuckDB and PostgreSQL, its type in a project file, and its value in row `n`. */
const COLUMNS = {
  id: ['bigint', 'integer', 'n'],
  customer_id: ['int', 'integer', 'hash(n) % 100000'],
  status: ['text', 'text', "['new', 'paid', 'shipped', 'returned'][1 + (hash(n + 1) % 4)::int]"],
  amount: ['numeric(12,2)', 'decimal(12,2)', '(hash(n + 2) % 1000000)::int * 0.01'],
  note: [
    'text',
    'text',
    "CASE WHEN n % 50 = 0 THEN 'note, \"' || md5(n::text) || '\"' ELSE 'note on ' || md5(n::text) END",
  ],
  paid: ['boolean', 'boolean', 'n % 3 > 0'],
  created_at: ['timestamptz', 'timestamptz', "timestamptz '2024-01-01' + to_microseconds(n * 1000003)"],
  updated_at: ['timestamptz', 'timestamptz', "timestamptz '2024-01-02' + to_microseconds(n * 1000033)"],
};

const columns = Object.entries(COLUMNS);
export const columnNames = Object.keys(COLUMNS);
export const sqlColumns = columns.map(([name, [type]]) => `${name} ${type}`).join(', ');
export const duckColumns = `{${columns.map(([name, [type]]) => `${name}: '${type}'`).join(', ')}}`;
export const projectColumns = Object.fromEntries(columns.map(([name, [, type]]) => [name, type]));

export async function duck(sql) {
  const instance = await DuckDBInstance.create(':memory:');
  const connection = await instance.connect();
  try {
    return (await connection.runAndReadAll(`SET TimeZone = 'UTC'; ${sql}`)).getRows();
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

export function orders(rows) {
  const values = columns.map(([name, [type, , value]]) => `(${value})::${type} AS ${name}`);
  return `(SELECT ${values.join(', ')} FROM range(1, ${rows + 1}) AS numbers(n))`;
}

async function digestOf(relation, names) {
  const values = names.map((name) => `${name}::${COLUMNS[name][0]}`);
  return (await duck(`SELECT count(*), sum(hash(${values.join(', ')})) FROM ${relation}`))[0].join(' rows, digest ');
}

const digests = new Map();

/** Throws unless the relation holds the first `rows` orders, or those of another relation, each once and exact. */
export async function checkOrders(relation, rows, names = columnNames) {
  const key = `${rows} ${names}`;
  if (!digests.has(key)) digests.set(key, await digestOf(typeof rows === 'number' ? orders(rows) : rows, names));
  equal(await digestOf(relation, names), digests.get(key));
}

export async function writeOrders(path, rows, names = columnNames) {
  await duck(`COPY (SELECT ${names} FROM ${orders(rows)}) TO '${path}' (FORMAT csv, HEADER)`);
}

/** Writes the first `paths.length * rowsEach` orders into `folder`, as CSV files with a header each. */
export async function writeOrderFiles(folder, paths, rowsEach, names = columnNames) {
  const whole = `${folder}.csv`;
  await writeOrders(whole, paths.length * rowsEach, names);
  const [header, ...lines] = readFileSync(whole, 'utf8').split('\n');
  rmSync(whole);
  for (const [index, path] of paths.entries()) {
    mkdirSync(join(folder, path, '..'), { recursive: true });
    writeFileSync(
      join(folder, path),
      [header, ...lines.slice(index * rowsEach, (index + 1) * rowsEach), ''].join('\n'),
    );
  }
}

export const fileName = (number) => `orders-${String(number).padStart(7, '0')}.csv`;
export const fileNames = (count) => Array.from({ length: count }, (_, number) => fileName(number));
