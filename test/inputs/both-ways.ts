import { onTestFinished } from 'vitest';
import { openDuckDb } from '../../shared/formats/duckdb.ts';
import { csvQuery } from '../../shared/formats/write/csv-query.ts';
import { RowParts } from '../../shared/staging/row-parts.ts';
import { sourceOf } from '../connectors/databases/reading.ts';
import { temporaryFolder } from '../support/surroundings.ts';

/** Reads a relation in both ways, after `meanwhile`. Gives each way's rows as DuckDB spells them, in order. */
export async function readBothWays(database, relation, meanwhile = async () => {}) {
  const { columns } = await database.describe(relation);
  const source = await sourceOf(database, relation, [columns[0].name]);
  await meanwhile();
  const request = { selection: [], columns: columns.map(({ name }) => name), ordered: true };
  const scratch = temporaryFolder();
  const db = await openDuckDb(scratch);
  onTestFinished(() => db.close());
  const read = { packed: [], csv: [], counted: 0, spelt: undefined };
  let rows = read.packed;
  const add = async (table) => {
    for (const row of await db.all(table.sql ?? csvQuery(table, 2 ** 25))) rows.push(row);
  };
  async function* groups() {
    for await (const group of source.readPacked(request)) {
      read.spelt = group.columns.map(({ isText }) => isText);
      yield group;
    }
  }
  const parts = new RowParts({ expectTable() {}, add }, scratch, columns);
  await parts.addPacked(groups(), (count) => {
    read.counted += count;
  });
  await parts.flush();
  rows = read.csv;
  for await (const bytes of source.read(request).bytes) await parts.addCsv(bytes);
  await parts.flush();
  return read;
}
