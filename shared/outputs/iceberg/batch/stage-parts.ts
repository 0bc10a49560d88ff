import { memoize, once } from 'es-toolkit';
import { decimalSize } from '../../../base/columns.ts';
import { INTEGER_DIGITS } from '../../../formats/cells/digits.ts';
import type { DuckDb } from '../../../formats/duckdb.ts';
import { quoteName } from '../../../formats/duckdb-sql.ts';
import type { ContentFile } from '../../../formats/iceberg/manifests.ts';
import { currentSchema, type Field, type PartitionField } from '../../../formats/iceberg/metadata.ts';
import { columnType, icebergType, promotes } from '../../../formats/iceberg/types.ts';
import { DictionaryWatch } from '../../../formats/write/dictionaries.ts';
import { traitsOf } from '../../../project/input-traits.ts';
import type { IcebergOutput } from '../../../project/model.ts';
import { sourceOf } from '../../../project/templates.ts';
import { isAmong, named } from '../../../staging/column-types.ts';
import { hasRowWhere } from '../../../staging/relation.ts';
import type { BatchContext, OutputColumn, PartWriter } from '../../../staging/staged.ts';
import { isReplaced } from '../../output.ts';
import { explainingFaults, withTable } from '../table/table.ts';
import { writePartitioned } from '../table/write-files.ts';
import { fitTable, type Holds, lossSql, requireValues, valuesSql } from './fit-table.ts';

/** What a part was written for. If the table is still like that, the part goes in as it is. */
export interface PartDetails {
  fields: Field[];
  spec: PartitionField[];
  file: Pick<ContentFile, 'rows' | 'columns' | 'partition'>;
}

/** Iceberg can never give a decimal more places, so one whose places were inferred from today's values gets plenty. */
function withRoom({ pipeline }: BatchContext, output: IcebergOutput, column: OutputColumn): OutputColumn {
  const input = sourceOf(pipeline, output.from);
  const { whole, places } = decimalSize(column.type);
  const types = input && traitsOf(input).readAs;
  if (types === undefined || whole !== INTEGER_DIGITS || places >= 18) return column;
  return isAmong(Object.keys(types), column.name) ? column : { ...column, type: 'decimal(38,18)' };
}

/** Stages rows as the data files that they are likely to become. */
export function partWriter(context: BatchContext, output: IcebergOutput): PartWriter['write'] {
  // So that a table that can't be written to stops the run before it has a batch.
  const tableNow = once(() => withTable(context, output, (table) => table.requireWritable()));
  const watchOf = memoize((db: DuckDb) => new DictionaryWatch(db));

  return async (db, { sql, columns }) => {
    const holds: Holds = async ({ name, type }, held) =>
      promotes(icebergType(type), held) || !(await hasRowWhere(db, sql, lossSql(quoteName(name), type, held)));
    const fit = await explainingFaults(context, output, async () => {
      const metadata = await tableNow();
      const isNew = ({ name }: OutputColumn): boolean => !named(currentSchema(metadata).fields, name);
      const wanted = columns.map((column) => (isNew(column) ? withRoom(context, output, column) : column));
      return fitTable(metadata, output, wanted, holds, isReplaced(context, output));
    });
    const rows = `SELECT ${valuesSql(fit.fields, columns, ({ name }) => quoteName(name))} FROM (${sql})`;
    const { files, superseded } = await writePartitioned({ context, output }, db, rows, fit, watchOf(db));
    const staged = columns.map((column): OutputColumn => {
      const type = named(fit.fields, column.name)?.type;
      return type === undefined || type === icebergType(column.type) ? column : { ...column, type: columnType(type) };
    });
    return files.map(({ path, size: _, ...file }, index) => {
      requireValues(output, fit.fields, file);
      const details: PartDetails = { fields: fit.fields, spec: fit.spec.fields, file };
      // A run counts the rows that it delivered, though later ones took their place.
      return { path, rows: file.rows + (index === 0 ? superseded : 0), columns: staged, details };
    });
  };
}
