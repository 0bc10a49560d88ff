import { mkdir, stat } from 'node:fs/promises';
import { awaitedLater } from '../../base/awaited-later.ts';
import type { Column } from '../../base/columns.ts';
import type { Bound, Tuple } from '../../bookmarks/position.ts';
import { using } from '../../connectors/connectors.ts';
import type { Database, RowSource, SourceRequest } from '../../connectors/databases/database.ts';
import type { TargetColumn } from '../../connectors/databases/table-writer.ts';
import { quoteText } from '../../formats/duckdb-sql.ts';
import type { Table } from '../../formats/table.ts';
import { csvQuery } from '../../formats/write/csv-query.ts';
import type { TableOutput } from '../../project/model.ts';
import { named, plainColumn } from '../../staging/column-types.ts';
import { type HeldRows, type Respelling, withPosition } from '../../staging/compare/pieces.ts';
import type { StoredFile, Workbench } from '../../staging/compare/workbench.ts';
import { RowParts } from '../../staging/row-parts.ts';
import type { OutputColumn } from '../../staging/staged.ts';
import { listColumns, tableOf } from './target.ts';

/** A slice of a table, in the scratch files that it was read into. `sql` names them by the paths that they had then. */
interface StoredTable {
  sql: string;
  files: (StoredFile & { path: string })[];
}

/** A table is read as a source would be: by its primary key a slice at a time, or with none in one go. */
export async function readTable(bench: Workbench, output: TableOutput, wanted: OutputColumn[]): Promise<HeldRows> {
  const { context } = bench;
  const withDatabase = <T>(work: (database: Database) => Promise<T>): Promise<T> =>
    using(context.connectors.database(context.endpoint(output.connection)), work);
  const { schema, name: table } = tableOf(context, output);
  const found = await bench.once(`${output.name}: table`, async () => ({
    description: await withDatabase((database) => database.describe({ schema, table })),
    targets: await listColumns(context, output),
  }));
  const { description, targets } = found;
  if (description === undefined) return { columns: [], pieces: [] };

  const key = description.primaryKey.flatMap((name) => named(description.columns, name) ?? []);
  const request: SourceRequest = {
    relations: [{ relation: { schema, table }, description }],
    columns: description.columns,
    bookmarkColumns: [],
    tieBreakers: key.every(({ kind }) => kind !== undefined) ? key.map(({ name }) => name) : [],
  };
  const chosen = description.columns.filter(({ name }) => named(wanted, name));
  const columns = (chosen.length > 0 ? chosen : description.columns.slice(0, 1)).map(plainColumn);
  const tables: StoredTable[] = [];
  for (let after: Tuple | undefined, number = 0; number === 0 || after !== undefined; number++) {
    const slice = await bench.once(`${output.name}: slice ${number}`, () =>
      withDatabase((database) => readSlice(bench, database.source(request), { request, columns, after })),
    );
    tables.push(...slice.tables);
    after = slice.end;
  }
  return {
    columns: description.columns.map(({ name, type }) => ({
      name,
      type,
      respelling: respellingOf(named(targets, name)),
    })),
    pieces: tables.map(({ sql, files }) => ({
      open: (work) =>
        bench.withFiles(files, (paths) => {
          const now = files.reduce(
            (text, { path }, index) => text.split(quoteText(path)).join(quoteText(paths[index] ?? '')),
            sql,
          );
          return work([{ sql: withPosition(now), columns }]);
        }),
    })),
  };
}

async function readSlice(
  bench: Workbench,
  rows: RowSource,
  { request, columns, after }: { request: SourceRequest; columns: Column[]; after?: Tuple },
): Promise<{ tables: StoredTable[]; end?: Tuple }> {
  const { sliceRows, advance = () => undefined } = bench.options;
  const rest: Bound[] = after === undefined ? [] : [{ op: '>', values: after }];
  const end =
    sliceRows === undefined || request.tieBreakers.length === 0 ? undefined : await rows.nth(rest, sliceRows - 1);
  const selection: Bound[] = end === undefined ? rest : [...rest, { op: '<=', values: end }];

  const stored: Promise<StoredTable>[] = [];
  async function store(table: Table): Promise<StoredTable> {
    const sql = table.kind === 'csv' ? csvQuery(table, (await stat(table.path)).size) : table.sql;
    const paths = table.kind === 'csv' ? [table.path] : table.files;
    return { sql, files: await Promise.all(paths.map(async (path) => ({ ...(await bench.keep(path, 0)), path }))) };
  }
  // One table is stored while the next is read.
  const add = async (table: Table): Promise<void> => void (await stored[stored.push(awaitedLater(store(table))) - 2]);
  const folder = bench.scratchPath('');
  await mkdir(folder);
  const parts = new RowParts({ add, expectTable: () => undefined }, folder, columns);
  try {
    await parts.addAll(rows, { selection, columns: columns.map(({ name }) => name) }, advance);
    await parts.flush();
    return { tables: await Promise.all(stored), end };
  } finally {
    parts.close();
    await Promise.allSettled(stored);
  }
}

function respellingOf(column: TargetColumn | undefined): Respelling | undefined {
  const { type, capacity } = column ?? {};
  if (type === 'uuid') return 'uuid';
  if (capacity?.kind === 'text') return capacity.padded ? 'padded' : undefined;
  if (capacity?.kind === 'float') return capacity.single ? 'single' : undefined;
  return ['parsed-json', 'rounding-json', 'array'].includes(capacity?.kind ?? '') ? 'json' : undefined;
}
