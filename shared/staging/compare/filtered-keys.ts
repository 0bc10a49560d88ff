import { Refused } from '../../base/errors.ts';
import type { DuckDb } from '../../formats/duckdb.ts';
import { quoteName } from '../../formats/duckdb-sql.ts';
import { type Input, isBookmarked, type Output } from '../../project/model.ts';
import { declaredKey } from '../../project/output-place.ts';
import { changesByRun, filtersBefore, namesIn } from '../../project/templates.ts';
import { isAmong } from '../column-types.ts';
import type { Conforming } from '../conform.ts';
import { onFilteredOf } from '../flow.ts';
import { POSITION, withPosition } from './pieces.ts';
import { dependsOnClock, type Tracer } from './tracing.ts';
import { FROM_FILE, LEAVES } from './trail-columns.ts';

/**
 * The input's columns that make a merge's key, if a row that a filter leaves out is to take that key out of the
 * output. It isn't where the row may be another one than was merged, or may be another run's to judge.
 */
export function sourcesOfFilteredKeys(
  { context, options }: Conforming,
  output: Output,
  tracer: Tracer,
): string[] | undefined {
  const { pipeline } = context;
  const conditions = filtersBefore(pipeline, output).filter(({ where }) => where !== undefined);
  if (conditions.length === 0 || onFilteredOf(output) === 'keep' || output.alsoWrittenBy !== undefined)
    return undefined;
  const picksByDay = [...namesIn(...conditions.map(({ where }) => where))].some(changesByRun);
  const readsOldRows = !isBookmarked(pipeline.inputs[options.input] as Input);
  if (picksByDay || (readsOldRows && conditions.some(dependsOnClock))) return undefined;
  const sources = tracer.sourcesOf(declaredKey(output));
  return (options.identity?.key ?? []).every((name) => isAmong(sources ?? [], name)) ? sources : undefined;
}

/**
 * With no key in the source, two rows with one key may be two versions of a row, or two records about one thing. Throws
 * if a file or a reading has both a row that passes and a later one that doesn't. `trail` is SQL for its rows, in order.
 */
export async function refuseMixedKeys(db: DuckDb, { name: node }: Output, key: string[], trail: string): Promise<void> {
  const [mixed] = await db.all(`SELECT "${FROM_FILE}" FROM (${withPosition(`FROM ${trail}`)})
    GROUP BY "${FROM_FILE}", ${key.map(quoteName)}
    HAVING arg_max("${LEAVES}", ${POSITION}) AND NOT bool_and("${LEAVES}") LIMIT 1`);
  if (mixed === undefined) return;
  const file = mixed[0] ?? undefined;
  const text = `${file ?? 'The source'} has rows with the same ${key.join(' and ')}, of which one passes the filters before ${node} and a later one doesn't`;
  throw new Refused('FILTER_AMBIGUOUS', text, {
    node,
    file,
    hint: `If the later row is a change that takes the earlier one out, set "onFiltered: remove" on ${node}. If it is another kind of record, set "onFiltered: keep".`,
  });
}
