import { Failed } from '../../base/errors.ts';
import { quoteName } from '../../formats/duckdb-sql.ts';
import { followsLog, traitsOf } from '../../project/input-traits.ts';
import type { Input, Output } from '../../project/model.ts';
import { modeOf } from '../../project/output-place.ts';
import { filtersBefore } from '../../project/templates.ts';
import { CHANGE_COLUMN, CHANGE_ORDER, LOGGED } from '../column-changes.ts';
import { isAmong, named } from '../column-types.ts';
import type { Conforming } from '../conform.ts';
import { compileFilter } from '../filters.ts';
import { leavesByDefault } from '../flow.ts';
import type { PartStore } from '../part-store.ts';
import { type DuckRelation, heldValue, hiddenNames } from '../relation.ts';
import type { OutputColumn, RowIdentity, Trail } from '../staged.ts';
import { refuseMixedKeys, sourcesOfFilteredKeys } from './filtered-keys.ts';
import { requireLoggedKey } from './logged-keys.ts';
import { Tracer } from './tracing.ts';
import { FROM_FILE, LEAVES } from './trail-columns.ts';
import { countOf, parquetOf, scanOf } from './workbench.ts';

const ORDER = 'dogear order';
const [LOGGED_CHANGE, ...LOGGED_ORDER] = LOGGED.map(({ name }) => quoteName(name));
const UNSET = "('', '0', 'f', 'false', 'n', 'no')";

/** The input's rows with their order, their file and whether they are marked as deleted, for filters to pass on. */
export function withCarried(from: DuckRelation, input: Input): DuckRelation {
  const carried = {
    [ORDER]: 'row_number() OVER ()',
    [FROM_FILE]: from.lineage ? '_file::VARCHAR' : 'NULL::VARCHAR',
    [LEAVES]: isMarkedDeleted(from, input),
  };
  const values = Object.entries(carried).map(([name, sql]) => `${sql} AS ${quoteName(name)}`);
  const logged = followsLog(input) ? LOGGED.map(({ name }) => name) : [];
  return {
    ...from,
    sql: `SELECT *, ${values.join(', ')} FROM (${from.sql})`,
    columns: from.columns.filter(({ name }) => !logged.includes(name)),
    carried: [...logged, ...Object.keys(carried)],
  };
}

function isMarkedDeleted({ columns }: DuckRelation, input: Input): string {
  if (followsLog(input)) return `${LOGGED_CHANGE} = 'delete'`;
  const { deletes } = traitsOf(input);
  if (deletes === undefined || !('column' in deletes)) return 'false';
  const column = named(columns, deletes.column);
  if (column !== undefined) return `coalesce(lower(${quoteName(column.name)}::VARCHAR) NOT IN ${UNSET}, false)`;
  throw new Failed('COLUMN_MISSING', `The rows have no column "${deletes.column}", which "deletes" names`, {
    node: input.name,
    hint: `Name one that isn't excluded: ${columns.map(({ name }) => name).join(', ')}.`,
  });
}

/** One table's rows on their way to an output. */
interface Passage {
  /** As they left the input, and the last filter. */
  source: DuckRelation;
  passed: DuckRelation;
  /** Without those that the output rejected. */
  taken: DuckRelation;
}

/** What one output is to be told besides its new rows. */
export interface TrailStage {
  needsCarried: boolean;
  prepare(passage: Passage): Promise<{
    /** The rows as the output gets them: a merge without those marked as deleted, and any other with `_change`. */
    delivered: DuckRelation;
    /** Writes the trail, if there is to be one. */
    write(): Promise<Trail | undefined>;
  }>;
}

export async function openTrailStage(work: Conforming, store: PartStore, output: Output): Promise<TrailStage> {
  const { context, options, db } = work;
  const input = context.pipeline.inputs[options.input] as Input;
  const { deletes, keepsRows } = options.isRestaging ? { deletes: undefined, keepsRows: false } : traitsOf(input);
  const merges = modeOf(output) === 'merge';
  const isLogged = deletes !== undefined && 'log' in deletes;
  const isMarked = isLogged || (deletes !== undefined && 'column' in deletes);
  const tracer = await Tracer.open(db, context, output);
  const { key, order } = tracer.identityIn(options.identity);
  if (isLogged) requireLoggedKey(output, tracer, options.identity as RowIdentity);
  const ofFiltered = merges ? sourcesOfFilteredKeys(work, output, tracer) : undefined;
  // A log's delete has only its key, so no filter can judge it.
  const passesDeletes =
    isLogged && options.identity?.key.length !== 0 && filtersBefore(context.pipeline, output).length > 0;
  const sources = passesDeletes ? tracer.sourcesOf(key) : ofFiltered;
  const leavingChanges = merges && ofFiltered === undefined ? "'delete'" : "'delete', 'update'";
  const keyFilters = await Promise.all(
    (sources ? tracer.filtersFor(key) : []).map((filter) => compileFilter(db, context.variables, filter)),
  );
  const isGuessing =
    sources !== undefined && !isMarked && !options.identity?.key.length && leavesByDefault(context.pipeline, output);
  const wanted = options.test
    ? undefined
    : (options.trails?.of ?? (merges && (sources || isMarked) ? 'keys' : undefined));

  /** The keys of the rows that a filter left out. */
  async function filteredOut({ source, passed }: Passage, columns: OutputColumn[]): Promise<string[]> {
    if (!sources?.every((name) => named(source.columns, name))) return [];
    let keys = source;
    for (const apply of keyFilters) keys = await apply(keys);
    const values = key.flatMap((name) => named(columns, name) ?? []).map(heldValue);
    if (values.length < key.length) return [];
    const list = key.map((name, index) => `${values[index]} AS ${quoteName(named(columns, name)?.name ?? name)}`);
    const logged = isLogged ? [`'delete' AS ${LOGGED_CHANGE}`, ...LOGGED_ORDER] : [];
    return [
      `SELECT ${[...list, ...logged].join(', ')}, "${ORDER}", "${FROM_FILE}", true AS "${LEAVES}" FROM (${keys.sql})
       WHERE "${ORDER}" NOT IN (SELECT "${ORDER}" FROM (${passed.sql}))${isLogged ? ` AND ${LOGGED_CHANGE} IN (${leavingChanges})` : ''}`,
    ];
  }

  async function write(sql: string, columns: OutputColumn[], lineage: boolean): Promise<Trail | undefined> {
    const found: Pick<Trail, 'leaving' | 'files'> = { leaving: 0 };
    const stored = await store.stage(
      '.parquet',
      async (path) => {
        const rows = await db.runBeside(parquetOf(sql, path));
        if (sources || isMarked) found.leaving = await countOf(db, `FROM ${scanOf(path)} WHERE "${LEAVES}"`);
        if (isGuessing && found.leaving > 0) await refuseMixedKeys(db, output, key, scanOf(path));
        if (keepsRows) found.files = (await db.all(`SELECT DISTINCT "${FROM_FILE}" FROM ${scanOf(path)}`)).map(String);
        return rows === 0 ? undefined : rows;
      },
      options.trails?.prefix,
    );
    return stored && { ...stored, ...found, columns, lineage };
  }

  async function delivered(passage: Passage): Promise<DuckRelation> {
    const { taken } = passage;
    const appends = modeOf(output) === 'append';
    if (appends ? deletes === undefined : !isMarked) return taken;
    if (!appends) return { ...taken, sql: `SELECT * FROM (${taken.sql}) WHERE NOT "${LEAVES}"` };
    const change = isMarked ? `CASE WHEN "${LEAVES}" THEN 'delete' ELSE 'read' END` : "'read'";
    const added = isLogged ? [CHANGE_COLUMN, ...CHANGE_ORDER] : [CHANGE_COLUMN];
    const values = (isLogged ? [LOGGED_CHANGE, ...LOGGED_ORDER] : [change]).map(
      (sql, place) => `${sql} AS ${added[place]?.name}`,
    );
    const rows = inOrder('*', taken, await filteredOut(passage, taken.columns));
    return { ...taken, sql: `SELECT *, ${values.join(', ')} FROM (${rows})`, columns: [...taken.columns, ...added] };
  }

  async function trailWriter(passage: Passage): Promise<() => Promise<Trail | undefined>> {
    const { taken } = passage;
    const columns = taken.columns.filter(({ name }) => wanted === 'rows' || isAmong([...key, ...order], name));
    if (wanted === undefined || columns.length === 0) return async () => undefined;
    const lineage = wanted === 'rows' && taken.lineage;
    const values = [
      ...columns.map((column) => `${heldValue(column)} AS ${quoteName(column.name)}`),
      ...hiddenNames({ lineage }),
      taken.carried ? `"${FROM_FILE}", "${LEAVES}"` : `NULL::VARCHAR AS "${FROM_FILE}", false AS "${LEAVES}"`,
    ].join(', ');
    const sql = inOrder(values, taken, await filteredOut(passage, columns));
    return () => write(sql, columns, lineage);
  }

  return {
    needsCarried: isMarked || (wanted !== undefined && (sources !== undefined || keepsRows === true)),
    prepare: async (passage) => ({ delivered: await delivered(passage), write: await trailWriter(passage) }),
  };
}

/** Some `values` of the rows that were taken, with any `others` in their places among them. */
function inOrder(values: string, taken: DuckRelation, [others]: string[]): string {
  if (others === undefined) return `SELECT ${values} FROM (${taken.sql})`;
  const rows = `SELECT ${values}, "${ORDER}" AS "dogear turn", row_number() OVER () AS "dogear tie" FROM (${taken.sql})`;
  const leaving = `SELECT * EXCLUDE ("${ORDER}"), "${ORDER}" AS "dogear turn" FROM (${others})`;
  return `SELECT * EXCLUDE ("dogear turn", "dogear tie") FROM (${rows} UNION ALL BY NAME ${leaving})
    ORDER BY "dogear turn", "dogear tie"`;
}
