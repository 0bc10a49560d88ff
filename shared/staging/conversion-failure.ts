import { asDogearError, DogearError, Failed, isDiskFull } from '../base/errors.ts';
import { own } from '../base/maps.ts';
import type { DuckDb } from '../formats/duckdb.ts';
import { duckReason, isDuckError, isResourceError } from '../formats/duckdb-reason.ts';
import { quoteName } from '../formats/duckdb-sql.ts';
import type { Pipeline } from '../project/model.ts';
import { countRows, type DuckRelation } from './relation.ts';

/**
 * What to throw for an error from converting `relations`, the rows that leave each node. One query spans several
 * nodes, so each is tried alone to find the one at fault.
 */
export async function conversionFailure(
  db: DuckDb,
  pipeline: Pipeline,
  relations: Map<string, DuckRelation>,
  error: unknown,
): Promise<unknown> {
  if (error instanceof DogearError || !isDuckError(error)) return error;
  if (isResourceError(error)) return isDiskFull(error) ? asDogearError(error) : outOfRoom(error);
  for (const [node, relation] of relations) {
    try {
      await countRows(db, relation, true);
    } catch (itsOwn) {
      return badValue(node, (await failingColumn(db, relation)) ?? clauseOf(pipeline, node), itsOwn);
    }
  }
  return badValue([...relations.keys()].at(-1) ?? '', undefined, error);
}

async function failingColumn(db: DuckDb, relation: DuckRelation): Promise<string | undefined> {
  const fails = (value: string): Promise<boolean> =>
    db.all(`SELECT max(hash(${value})) FROM (${relation.sql})`).then(
      () => false,
      () => true,
    );
  if (await fails('1')) return undefined;
  for (const { name } of relation.columns) if (await fails(quoteName(name))) return `column ${name}`;
  return undefined;
}

/** What else a node works out, besides its columns. */
function clauseOf({ filters, outputs }: Pipeline, node: string): string | undefined {
  if (own(filters, node)?.where !== undefined) return '"where"';
  const output = own(outputs, node);
  return output && 'partitionBy' in output && Object.keys(output.partitionBy).length > 0 ? '"partitionBy"' : undefined;
}

/** DuckDB's error is not kept as the cause, because it may quote a row. */
function badValue(node: string, part: string | undefined, error: unknown): Failed {
  const place = part === undefined ? node : `${part} of ${node}`;
  return new Failed('BAD_VALUE', `In ${place}, ${duckReason(error)}`, {
    node,
    hint: 'Nothing was delivered. Correct the source, or in a filter use TRY_CAST(… AS …), which gives NULL instead.',
  });
}

function outOfRoom(error: unknown): Failed {
  return new Failed('STAGING_FAILED', `The rows can't be staged: ${duckReason(error)}`, {
    hint: 'Check the free space in the temporary folder. "maxRows" or "maxFiles" makes each run smaller.',
  });
}
