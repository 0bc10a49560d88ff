import { Failed } from '../../../base/errors.ts';
import type { Database } from '../../../connectors/databases/database.ts';
import { relationName } from '../../../connectors/databases/relation-sql.ts';
import { hasSameText } from '../edge/edge-shape.ts';
import { namesOf } from '../edge/marked-rows.ts';
import type { RowsWork } from '../rows-work.ts';

/**
 * Values are held in the types that Plan saw, which would round those of a column that has been altered since.
 * Call it after reading, so that no change can slip in between.
 */
export async function checkSameTypes(
  database: Database,
  { request, columns, edge, nullEdge }: RowsWork,
): Promise<void> {
  const compared = new Set([edge, nullEdge].flatMap((old) => namesOf(old?.shape.columns ?? [])));
  const passedOn = new Set(namesOf(columns));
  for (const { relation, description } of request.relations) {
    const planned = new Map(description.columns.map((column) => [column.name, column]));
    for (const now of (await database.describe(relation, []))?.columns ?? []) {
      const then = passedOn.has(now.name) ? planned.get(now.name) : undefined;
      // In SQLite a type can follow the values, which are checked one by one.
      if (then === undefined || then.nativeType === now.nativeType) continue;
      // A row whose values come as different text has another fingerprint, and would pass for a new row.
      if (compared.has(now.name) ? hasSameText(then, now) : then.type === now.type) continue;
      throw new Failed(
        'COLUMN_TYPE_DIFFERS',
        `The column ${now.name} of ${relationName(relation)} changed from ${then.nativeType} to ${now.nativeType} during the run`,
        { hint: 'Nothing was delivered. Run again, to read it with its new type.' },
      );
    }
  }
}
