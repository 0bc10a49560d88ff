import type { Column } from '../../base/columns.ts';
import { Refused } from '../../base/errors.ts';
import { own } from '../../base/maps.ts';
import { inputKind } from '../../inputs/kinds.ts';
import { outputKind } from '../../outputs/kinds.ts';
import { traitsOf } from '../../project/input-traits.ts';
import type { Input, Output, Pipeline } from '../../project/model.ts';
import { modeOf } from '../../project/output-place.ts';
import { CHANGE_COLUMN } from '../../staging/column-changes.ts';
import { isAmong, named } from '../../staging/column-types.ts';
import { type CommonColumn, CommonRow, columnsAmong, commonColumns } from '../../staging/compare/common-form.ts';
import { heldRole, ROLE, sameKeySql, saveAllFingerprints } from '../../staging/compare/fingerprints.ts';
import { placeTag } from '../../staging/compare/kept-rows.ts';
import { addedUp, keysNotInSource } from '../../staging/compare/live-keys.ts';
import { type HeldRows, type Piece, storedPiece } from '../../staging/compare/pieces.ts';
import { type OutputIdentity, Tracer } from '../../staging/compare/tracing.ts';
import { LEAVES } from '../../staging/compare/trail-columns.ts';
import { rowsInAll, type StoredFile, type Workbench } from '../../staging/compare/workbench.ts';
import type { OutputColumn, Part, RowIdentity, Trail } from '../../staging/staged.ts';
import { keyHash } from '../../state/stored.ts';
import type { KeyDigests } from '../../state/verdicts.ts';
import { inputContext } from '../contexts.ts';
import { isToldOfDeletes } from './amendments.ts';
import type { OutputComparison } from './compare-output.ts';
import { trailsOf } from './compared.ts';
import { type ComparingRun, identityOf, lastComparison, readsOtherSource, readTrails } from './comparing.ts';
import { refuseMassRemoval, requireOwnRows } from './removal-guards.ts';

/** The keys that have left the source, and are still in an output. */
export interface DeletedKeys {
  keys: Part[];
  held: { name: string }[];
  digests: KeyDigests;
}

/** The source's keys are read after the batch's rows, so a row that is there throughout is never taken for deleted. */
export async function findDeletedKeys(comparing: ComparingRun, input: Input, output: Output): Promise<DeletedKeys> {
  const { bench, loads } = comparing;
  const name = `${output.name}: deletes`;
  await requireOwnRows(comparing, output, 'deletes');
  const identity = identityOf(comparing, input) as RowIdentity;
  const tracer = await Tracer.open(await bench.db(), bench.context, output);
  const { key, order } = tracer.identityIn(identity);
  requireIdentity(output, tracer, identity, { key, order });

  const source = await readKeys(comparing, name, { input, output, tracer, identity, key });
  const batch = trailsOf(loads, output.name);
  const formula = formulaTag(input, tracer, key);
  const ofSource = await digestOfSource(bench, name, { output, key, source });
  const last = await keysLeftIn(comparing, input, output);
  // The output has no key but these, and there is no need to read it.
  if (batch.length === 0 && last?.source === ofSource) return { keys: [], held: [], digests: last };

  const declared = traitsOf(input).castTo ?? {};
  const ordering = order.map((column, index): OutputColumn => {
    const { name: own, type } = named(identity.columns, identity.order[index] ?? '') as Column;
    return { name: column, type: declared[own] ?? type };
  });
  const typed = [...source, ...batch].map(({ columns }) => columns);
  const lists = [
    ...typed,
    ordering,
    key.map((column): OutputColumn => ({ name: column, type: 'text', untyped: true })),
  ];
  const isTold = isToldOfDeletes(input, output);
  const wanted = [...columnsAmong(lists), ...(isTold ? [CHANGE_COLUMN] : [])];
  const held = (await outputKind(output).read?.(bench, output, wanted)) as HeldRows;
  const common = commonColumns(lists, held.columns);
  const pick = (names: string[]): CommonColumn[] => names.flatMap((column) => named(common, column) ?? []);
  const layout = { all: [], key: pick(key), order: pick(order) };

  const pieces = (trails: Trail[]): Piece[] => trails.map((trail) => storedPiece(bench, trail));
  const inBatch = (): string => `CASE WHEN "${LEAVES}" THEN ${ROLE.leaves} ELSE ${ROLE.excused} END`;
  const fingerprints = await saveAllFingerprints(bench, name, layout, [
    { pieces: pieces(source), side: 'source', role: () => `${ROLE.expected}` },
    { pieces: held.pieces, side: 'held', role: heldRole(isTold) },
    { pieces: pieces(batch), side: 'source', role: inBatch },
  ]);
  const { keys, rows, digest, hasStrays } = await keysNotInSource(bench, name, fingerprints, {
    layout,
    merges: !isTold,
  });
  const earlier = own((await lastComparison(comparing, input))?.digests ?? {}, output.name);
  const isAllowed = traitsOf(input).allowsEmpty === true;
  await refuseMassRemoval(comparing, {
    node: output.name,
    removing: rowsInAll(keys),
    held: async () => rows,
    isEmptied: source.length === 0 && !isAllowed,
    isEdited: await readsOtherSource(comparing, input),
    hasOtherKeys: (rowsInAll(keys) === rows && !isAllowed) || formula !== (earlier?.formula ?? formula),
  });
  return { keys, held: held.columns, digests: { held: digest, formula, source: hasStrays ? undefined : ofSource } };
}

function formulaTag(input: Input, tracer: Tracer, key: string[]): string {
  const formulas = tracer.filtersFor(key).flatMap(({ select = [] }) => select.filter((sql) => sql.startsWith('TRY(')));
  const types = (tracer.sourcesOf(key) ?? []).map((name) => own(traitsOf(input).castTo ?? {}, name));
  return keyHash(JSON.stringify([tracer.sourcesOf(key), formulas, types]));
}

/** The same as long as the source has the same keys, and they are those of the same place. */
async function digestOfSource(
  bench: Workbench,
  name: string,
  { output, key, source }: { output: Output; key: string[]; source: Trail[] },
): Promise<string> {
  const common = commonColumns(
    source.map(({ columns }) => columns),
    [],
  ).filter((column) => isAmong(key, column.name));
  const sums: string[] = [];
  for (const [index, trail] of source.entries()) {
    const sum = async (rows: string): Promise<string> => {
      const hash = new CommonRow('source', trail.columns).hash(common);
      return String((await (await bench.db()).all(`SELECT sum(${hash}) FROM ${rows}`))[0]);
    };
    sums.push(await bench.once(`${name}: digest ${index}`, () => bench.withRows([trail], sum)));
  }
  return keyHash(JSON.stringify([placeTag(output), modeOf(output), key, rowsInAll(source), addedUp(sums)]));
}

/** What the last comparison left in the output, unless a batch may have changed that since. */
export async function keysLeftIn(
  comparing: ComparingRun,
  input: Input,
  output: Output,
): Promise<KeyDigests | undefined> {
  const { head } = comparing;
  const last = await lastComparison(comparing, input);
  const isCurrent = last !== undefined && (last.plan === head?.lastPlan || last.turn === head?.turn);
  return isCurrent ? own(last.digests, output.name) : undefined;
}

function requireIdentity(output: Output, tracer: Tracer, source: RowIdentity, { key, order }: OutputIdentity): void {
  const refuse = (text: string, hint: string): Refused =>
    new Refused('CANNOT_REMOVE', `"deletes" can't tell which rows of ${output.name} are gone: ${text}`, {
      hint: `Nothing was changed. ${hint}`,
    });
  if (key.length === 0)
    throw refuse(
      'no primary key of the source reaches it',
      `Name the columns that identify a row, with "key" on ${output.name}.`,
    );
  if (!tracer.sourcesOf(key)?.every((name) => named(source.columns, name)))
    throw refuse(
      `its key (${key.join(', ')}) isn't made from the source's columns alone`,
      'Correct "key", or work it out in the input\'s query.',
    );
  if (modeOf(output) === 'append' && order.length < source.order.length)
    throw refuse(
      `${source.order.join(' and ')} must reach it unchanged, to say which row is the latest`,
      'Pass that on in the filters.',
    );
}

/** The same differences, with `is_deleted` false where the source has the key, though no row with it reaches the output. */
export async function withKeysLookedUp(
  comparing: ComparingRun,
  input: Input,
  output: Output,
  { layout, differences }: OutputComparison,
): Promise<StoredFile[]> {
  const { bench } = comparing;
  const name = `${output.name}: source keys`;
  const identity = identityOf(comparing, input) as RowIdentity;
  const tracer = await Tracer.open(await bench.db(), bench.context, output);
  const trails = await readKeys(comparing, name, {
    input,
    output,
    tracer,
    identity,
    key: tracer.identityIn(identity).key,
  });
  const pieces = trails.map((trail) => storedPiece(bench, trail));
  const keys = await saveAllFingerprints(bench, name, { all: [], key: layout.key, order: [] }, [
    { pieces, side: 'source', role: () => `${ROLE.expected}` },
  ]);
  const lookUp = (rows: string, source: string): Promise<StoredFile[]> =>
    bench.save(`SELECT * REPLACE (gone AND NOT EXISTS (FROM ${source} AS source WHERE ${sameKeySql(layout, 'own', 'source')}) AS is_deleted)
      FROM ${rows} AS own`);
  if (keys.length === 0) return differences.files;
  return bench.once(name, () =>
    bench.withRows(differences.files, (rows) => bench.withRows(keys, (source) => lookUp(rows, source))),
  );
}

/** Reads only the columns that the key is made from, of every row. */
async function readKeys(
  comparing: ComparingRun,
  name: string,
  {
    input,
    output,
    tracer,
    identity,
    key,
  }: { input: Input; output: Output; tracer: Tracer; identity: RowIdentity; key: string[] },
): Promise<Trail[]> {
  const { services, run, plan, bench } = comparing;
  const needed = tracer.sourcesOf(key) ?? [];
  const others = identity.columns.map((column) => column.name).filter((column) => !isAmong(needed, column));
  const keysOnly = {
    ...input,
    bookmark: undefined,
    deletes: undefined,
    exclude: [...input.exclude, ...others],
  } as Input;
  const pipeline: Pipeline = {
    ...comparing.pipeline,
    inputs: { [input.name]: keysOnly },
    filters: Object.fromEntries(tracer.filtersFor(key).map((filter) => [filter.name, filter])),
    // As an appended one it asks for no order.
    outputs: { [output.name]: { ...output, mode: 'append' } as Output },
  };
  const context = inputContext(services, pipeline, run, keysOnly);
  // The run's own position keeps it from a replica that has yet to get the batch's rows.
  const before = inputKind(input).positionRead?.(plan.inputs[input.name]?.work);
  const planned = await bench.once(`${name}: plan`, () => inputKind(input).plan(context, { before }));
  return trailsOf(await readTrails(comparing, name, { pipeline, input: input.name, planned }), output.name);
}
