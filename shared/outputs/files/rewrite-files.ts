import { partition } from 'es-toolkit';
import { copyStatement, type FileFormat } from '../../formats/write/copy-statement.ts';
import type { FilesOutput } from '../../project/model.ts';
import { columnsForTable } from '../../staging/column-changes.ts';
import { named } from '../../staging/column-types.ts';
import { findRows, type Retraction } from '../../staging/compare/find-rows.ts';
import {
  FILE_OF_PLACE,
  inReadableGroups,
  PIECE_OF_PLACE,
  POSITION,
  POSITION_OF_PLACE,
  piecesAmong,
  withPosition,
} from '../../staging/compare/pieces.ts';
import { rowsInAll, type StoredFile, type Workbench } from '../../staging/compare/workbench.ts';
import { runOfBatch, undoPrefix } from '../../state/keys.ts';
import { knownColumns } from '../known-columns.ts';
import type { Amendment } from '../output.ts';
import { rewrittenPath } from './file-names.ts';
import { compressionOf, extensionsOf, fileColumns, fileScan, isJson } from './file-scan.ts';
import type { HeldDataFile } from './held-files.ts';
import { comparedColumns, filesPiece, listOnce, withCopies } from './read-files.ts';

/** Stages the files that hold retracted rows again, without them. Files that Dogear didn't write are left alone. */
export async function rewriteFiles(
  bench: Workbench,
  output: FilesOutput,
  [retraction]: Retraction[],
  batches: string[],
): Promise<Amendment> {
  if (retraction === undefined) return {};
  const name = `${output.name}: rewrite`;
  const own = (await listOnce(bench, output)).filter(({ isOwn }) => isOwn);
  const [likely = [], others = []] = partition(own, ({ path }) =>
    batches.some((id) => path.includes(`part-${id}-`)),
  ).map((files) => inReadableGroups(files, ({ size }) => size));
  const groups = [...likely, ...others];
  const given = columnsForTable(retraction.parts);
  const known = (await knownColumns(bench.context, output)) ?? [];
  const wanted = [...given, ...known.filter(({ name }) => !named(given, name))];
  const places = await findRows(bench, name, retraction, {
    columns: await comparedColumns(bench.context, output, wanted),
    pieces: groups.map((files) => filesPiece(bench, output, files, wanted)),
    likely: likely.length,
  });

  const cuts: Cut[] = [];
  for (const piece of await piecesAmong(bench, name, places)) {
    const cutPiece = (chosen: string): Promise<Cut[]> =>
      cutFiles(bench, output, groups[piece] ?? [], `FROM ${chosen} WHERE ${PIECE_OF_PLACE} = ${piece}`);
    cuts.push(...(await bench.once(`${name} ${piece}`, () => bench.withRows(places, cutPiece))));
  }
  return {
    removed: rowsInAll(places),
    remove: cuts.map(({ path }) => path),
    rewritten: cuts.flatMap(({ path, rest }, index) =>
      rest.map((file) => ({ ...file, path: rewrittenPath(bench.context, path, index) })),
    ),
    saved: cuts.map(({ path, whole }) => ({ ...whole, path })),
  };
}

/** A file as it is, and the rows that stay of it, if any do. */
interface Cut {
  path: string;
  whole: StoredFile;
  rest: StoredFile[];
}

/** `places` is a query for the rows that go. */
async function cutFiles(bench: Workbench, output: FilesOutput, files: HeldDataFile[], places: string): Promise<Cut[]> {
  const { context } = bench;
  const db = await bench.db();
  const cuts: Cut[] = [];
  for (const [index, count] of await db.all(`SELECT ${FILE_OF_PLACE}, count(*) ${places} GROUP BY 1 ORDER BY 1`)) {
    const file = files[Number(index)] as HeldDataFile;
    await withCopies(bench, output, [file], async ([copy]) => {
      if (copy === undefined) return;
      const rest = `FROM (${withPosition(`FROM ${fileScan(copy)}`)})
        WHERE ${POSITION} NOT IN (SELECT ${POSITION_OF_PLACE} ${places} AND ${FILE_OF_PLACE} = ${index}) ORDER BY ${POSITION}`;
      const path = bench.scratchPath(extensionsOf(copy));
      const rows = await db.run(copyStatement(rest, await fileColumns(db, copy), formatOf(output, copy)), { path });
      const whole = await bench.keep(
        copy,
        rows + Number(count),
        undoPrefix(context.scope, runOfBatch(context.batchId)),
      );
      cuts.push({ path: file.path, whole, rest: rows === 0 ? [] : [await bench.keep(path, rows)] });
    });
  }
  return cuts;
}

/** The output's format may have been changed since the file was written. */
function formatOf({ compression }: FilesOutput, path: string): FileFormat {
  if (path.endsWith('.parquet')) return { format: 'parquet', compression };
  const packed = compressionOf(path);
  return { format: isJson(path) ? 'lines' : 'csv', compression: packed };
}
