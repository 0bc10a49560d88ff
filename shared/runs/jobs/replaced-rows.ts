import { sumBy, uniq } from 'es-toolkit';
import { Refused } from '../../base/errors.ts';
import type { Position } from '../../bookmarks/position.ts';
import { refreshCommand } from '../../bookmarks/refusals.ts';
import { quoteText } from '../../formats/duckdb-sql.ts';
import { FILE_LINEAGE } from '../../formats/table.ts';
import type { Leaving } from '../../inputs/input.ts';
import { inputKind } from '../../inputs/kinds.ts';
import { outputKind } from '../../outputs/kinds.ts';
import type { Input, Output } from '../../project/model.ts';
import { modeOf } from '../../project/output-place.ts';
import { columnsForTable, isLineage } from '../../staging/column-changes.ts';
import { named } from '../../staging/column-types.ts';
import type { Retraction } from '../../staging/compare/find-rows.ts';
import {
  byKeys,
  hasWholeKey,
  keyNames,
  ROLE,
  saveAllFingerprints,
  saveKeys,
  sourceRole,
} from '../../staging/compare/fingerprints.ts';
import { type KeptFile, type KeptTrail, keptTrails } from '../../staging/compare/kept-rows.ts';
import { type Piece, saveRowsAt, storedPiece } from '../../staging/compare/pieces.ts';
import { LEAVES } from '../../staging/compare/trail-columns.ts';
import { countOf, type Workbench } from '../../staging/compare/workbench.ts';
import { BATCH_LINEAGE } from '../../staging/relation.ts';
import type { OutputColumn, Part } from '../../staging/staged.ts';
import { keptIds } from '../../state/ledger/ledger.ts';
import { restage } from './amendments.ts';
import { trailsOf } from './compared.ts';
import { type ComparingRun, keyLayout, subjectOf } from './comparing.ts';
import { countHeld, refuseMassRemoval, requireOwnRows } from './removal-guards.ts';

/** What takes the earlier rows of changed and deleted files out of one output. */
export interface ReplacedRows {
  /** For an appended output: the rows, and the batches that brought them. */
  retraction?: Retraction;
  batches?: string[];
  /** For a merge: the keys that no file gives any more, and the rows of other files that now win. */
  keys?: Part[];
  parts?: Part[];
}

export async function replacedRows(
  comparing: ComparingRun,
  input: Input,
  output: Output,
  leaving: Leaving,
): Promise<ReplacedRows> {
  const { bench } = comparing;
  const name = `${output.name}: files`;
  const trails = await requireKeptRows(comparing, output, leaving.files);
  await refuseMistakenFiles(comparing, input, output, { leaving, trails });
  if (trails.length === 0) return {};
  if (modeOf(output) === 'merge') return newWinners(comparing, input, output, { leaving, trails });

  const parts: Part[] = [];
  for (const [index, kept] of trails.entries())
    parts.push(...(await bench.once(`${name}: rows ${index}`, () => asDelivered(bench, kept))));
  const held = await bench.once(`${name}: columns`, () => outputKind(output).columns(bench.context, output));
  // A renamed output may not know its columns. A repair may have put a row back in a later batch, and it is still the file's.
  const isMatched = ({ name: column }: OutputColumn): boolean =>
    (held.length === 0 || named(held, column) !== undefined) &&
    (!isLineage(output, column) || (column === '_file' && trails.every(({ hadLineage }) => hadLineage)));
  const by = columnsForTable(parts)
    .filter(isMatched)
    .map((column) => column.name);
  return by.length === 0 ? {} : { retraction: { parts, by }, batches: uniq(trails.map(({ batch }) => batch)) };
}

/** A corrected file may well have far fewer rows, but files that leave none at all are more likely a failed export. */
async function refuseMistakenFiles(
  comparing: ComparingRun,
  input: Input,
  output: Output,
  { leaving, trails }: { leaving: Leaving; trails: KeptTrail[] },
): Promise<void> {
  const { bench, loads } = comparing;
  const { name: node } = output;
  const held = (): Promise<number> => countHeld(comparing, output);
  const count = (what: string, some: KeptTrail[]): Promise<number> =>
    bench.once(`${node}: rows of ${what} files`, () => countRowsOf(bench, some));
  const deleted = await requireKeptRows(
    comparing,
    output,
    leaving.files.filter(({ isDeleted }) => isDeleted),
  );
  await refuseMassRemoval(comparing, { ...leaving, node, removing: await count('deleted', deleted), held });

  const coming = sumBy(trailsOf(loads, node), (trail) => trail.rows - trail.leaving);
  const isEmptied = coming === 0 && !(await othersHaveRows(comparing, input, output, leaving));
  if (!isEmptied && !leaving.isEdited) return;
  const removing = Math.max(0, (await count('leaving', trails)) - coming);
  await refuseMassRemoval(comparing, { ...leaving, node, removing, held, isEmptied });
}

async function othersHaveRows(
  comparing: ComparingRun,
  input: Input,
  output: Output,
  leaving: Leaving,
): Promise<boolean> {
  for await (const file of otherFiles(comparing, input, leaving)) {
    const { trails, unknown } = await keptTrails(comparing.bench.context, output, [file]);
    if (unknown.length > 0 || (await countRowsOf(comparing.bench, trails)) > 0) return true;
  }
  return false;
}

async function requireKeptRows(comparing: ComparingRun, output: Output, files: KeptFile[]): Promise<KeptTrail[]> {
  const { trails, unknown } = await keptTrails(comparing.bench.context, output, files);
  const [file] = unknown;
  if (file === undefined) return trails;
  const text = `Dogear has no record of the rows that ${file} delivered to ${output.name}, so it can't tell which should go. It keeps one only with "onChangedFile: replace" or "onDeletedFile: remove", and for the output's place as it was written then`;
  throw new Refused('FILE_ROWS_UNKNOWN', text, {
    file,
    hint: `Nothing was changed. Run "${refreshCommand(subjectOf(comparing))}" once, which loads every file again and keeps that record.`,
  });
}

async function countRowsOf(bench: Workbench, trails: KeptTrail[]): Promise<number> {
  let rows = 0;
  for (const { trail, where } of trails)
    rows += await bench.withRows([trail], async (all) =>
      countOf(await bench.db(), `FROM ${all} WHERE ${where} AND NOT "${LEAVES}"`),
    );
  return rows;
}

/** With the lineage that they were given, so that an undo can put them back as they were. */
function asDelivered(bench: Workbench, { trail, where, batch, at, hadLineage }: KeptTrail): Promise<Part[]> {
  const added = `, ${quoteText(batch)} AS _batch_id, ${quoteText(at)}::TIMESTAMPTZ AS _loaded_at`;
  const columns = hadLineage ? [...trail.columns, ...BATCH_LINEAGE, ...FILE_LINEAGE] : trail.columns;
  return bench.withRows([trail], async (rows) => {
    const files = await bench.save(
      `SELECT *${hadLineage ? added : ''} FROM ${rows} WHERE ${where} AND NOT "${LEAVES}"`,
    );
    return files.map((file) => ({ ...file, columns }));
  });
}

/** Each key of the leaving rows that the batch doesn't bring goes to the last other file that has it, if any does. */
async function newWinners(
  comparing: ComparingRun,
  input: Input,
  output: Output,
  { leaving, trails }: { leaving: Leaving; trails: KeptTrail[] },
): Promise<ReplacedRows> {
  const { bench, loads } = comparing;
  const name = `${output.name}: winners`;
  await requireOwnRows(
    comparing,
    output,
    leaving.files.some(({ isDeleted }) => isDeleted) ? 'onDeletedFile' : 'onChangedFile',
  );
  const others: KeptFile[] = [];
  for await (const file of otherFiles(comparing, input, leaving)) others.push(file);
  const staying = await requireKeptRows(comparing, output, others);
  const batch = trailsOf(loads, output.name);
  const layout = keyLayout(output, [...[...trails, ...staying].map(({ trail }) => trail), ...batch]);
  const piecesOf = (kept: KeptTrail[]): Piece[] => kept.map(({ trail, where }) => storedPiece(bench, trail, where));
  const fingerprints = await saveAllFingerprints(bench, name, layout, [
    { pieces: piecesOf(staying), side: 'source', role: sourceRole },
    { pieces: piecesOf(trails), side: 'source', role: () => `${ROLE.held}` },
    { pieces: batch.map((trail) => storedPiece(bench, trail)), side: 'source', role: () => `${ROLE.excused}` },
  ]);
  const buckets = await byKeys(bench, name, fingerprints, async (bucket) => {
    await (await bench.db()).run(`CREATE OR REPLACE TABLE winners AS
      SELECT ${keyNames(layout)}, max(place) FILTER (role <= ${ROLE.leaves}) AS place,
        coalesce(arg_max(role, place) FILTER (role <= ${ROLE.leaves}) = ${ROLE.expected}, false) AS stays
      FROM (${bucket}) GROUP BY ALL HAVING bool_or(role = ${ROLE.held}) AND NOT bool_or(role = ${ROLE.excused})`);
    return {
      keys: await saveKeys(bench, layout, `FROM winners WHERE NOT stays AND ${hasWholeKey(layout)}`),
      places: await bench.save('SELECT place FROM winners WHERE stays'),
    };
  });
  const keys = buckets.flatMap((bucket) => bucket.keys);
  const rows = await saveRowsAt(bench, name, {
    pieces: piecesOf(staying),
    places: buckets.flatMap(({ places }) => places),
  });
  const parts = await restage(
    comparing,
    name,
    output,
    rows.map((part) => ({ ...part, lineage: true })),
  );
  return { keys, parts };
}

async function* otherFiles({ services, plan }: ComparingRun, input: Input, leaving: Leaving): AsyncIterable<KeptFile> {
  const going = new Set(leaving.files.map(({ path }) => path));
  const position = plan.inputs[input.name]?.standing?.bookmark?.position as Position;
  for await (const versions of inputKind(input).files?.versions(services, position, '') ?? []) {
    const path = versions[0]?.path ?? '';
    if (!going.has(path)) yield { path, kept: keptIds(versions) };
  }
}
