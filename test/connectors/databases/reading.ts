import { surroundings } from '../../support/surroundings.ts';

export const context = { ...surroundings, name: 'shop', directory: '/' };

/** Rows of text, with null for an empty cell that has no quotes. */
export function parseCsv(text) {
  const rows = [];
  let row = [];
  for (const [, quoted, bare, end] of text.matchAll(/(?:"((?:[^"]|"")*)"|([^",\n]*))([,\n])/gy)) {
    row.push(quoted?.replaceAll('""', '"') ?? (bare || null));
    if (end === ',') continue;
    rows.push(row);
    row = [];
  }
  return rows;
}

export async function readAll(source, request) {
  const stream = source.read({ selection: [], ordered: true, ...request });
  const chunks = [];
  for await (const chunk of stream.bytes) chunks.push(chunk);
  const rows = parseCsv(Buffer.concat(chunks).toString());
  if (stream.rows() !== rows.length) throw new Error(`${rows.length} rows came, but ${stream.rows()} were counted`);
  return rows;
}

export async function idsIn(source, selection, where) {
  return (await readAll(source, { selection, columns: ['id'], where })).map(([id]) => Number(id));
}

/** A source over tables, given by name, or other relations. A later one's columns replace an earlier one's. */
export async function sourceOf(database, names, bookmarkColumns = [], tieBreakers = []) {
  const relations = [];
  for (const name of [names].flat()) {
    const relation = typeof name === 'string' ? { table: name } : name;
    relations.push({ relation, description: await database.describe(relation) });
  }
  const byName = new Map(relations.flatMap(({ description }) => description.columns.map((c) => [c.name, c])));
  return database.source({ relations, columns: [...byName.values()], bookmarkColumns, tieBreakers });
}

export const bound = (op, ...values) => ({ op, values });

/** Each column's type and value in a relation of one row. */
export async function typesAndValues(database, relation) {
  const { columns } = await database.describe(relation);
  const [row] = await readAll(await sourceOf(database, relation), { columns: columns.map(({ name }) => name) });
  return Object.fromEntries(columns.map(({ name, type }, place) => [name, [type, row[place]]]));
}

export async function sightOf(database, relation, column) {
  const source = await sourceOf(database, relation, [column]);
  return { blindSpot: await source.blindSpot(), counter: await source.counter() };
}
