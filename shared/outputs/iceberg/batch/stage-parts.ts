import { once } from 'es-toolkit';
import { quoteName } from '../../../formats/duckdb-sql.ts';
import type { ContentFile } from '../../../formats/iceberg/manifests.ts';
import type { Field, PartitionField } from '../../../formats/iceberg/metadata.ts';
import { columnType, icebergType, promotes } from '../../../formats/iceberg/types.ts';
import type { IcebergOutput } from '../../../project/model.ts';
import { named } from '../../../staging/column-types.ts';
import type { BatchContext, OutputColumn, PartWriter } from '../../../staging/staged.ts';
import { explainingFaults, withTable } from '../table/table.ts';
import { writePartitioned } from '../table/write-files.ts';
import { fitTable, type Holds, lossSql, requireValues, valuesSql } from './fit-table.ts';

/** What a part was written for. If the table is still like that, the part goes in as it is. */
export interface PartDetails {
  fields: Field[];
  spec: PartitionField[];
  file: Pick<ContentFile, 'rows' | 'columns' | 'partition'>;
}

/** Stages rows as the data files that they are likely to become. */
export function partWriter(context: BatchContext, output: IcebergOutput): PartWriter['write'] {
  const tableNow = once(() =>
    withTable(context, output, (table) =>
      table.attempt(async ({ version, metadata }) => {
        // So that a table that can't be written to stops the run before it has a batch.
        await (version === undefined ? table.pointer.requireRoom() : table.files(metadata));
        return metadata;
      }),
    ),
  );

  return async (db, { sql, columns }) => {
    const holds: Holds = async ({ name, type }, held) =>
      promotes(icebergType(type), held) ||
      (await db.all(`SELECT 1 FROM (${sql}) WHERE ${lossSql(quoteName(name), type, held)} LIMIT 1`)).length === 0;
    const fit = await explainingFaults(context, output, async () => fitTable(await tableNow(), output, columns, holds));
    const rows = `SELECT ${valuesSql(fit.fields, columns, ({ name }) => quoteName(name))} FROM (${sql})`;
    const { files, superseded } = await writePartitioned({ context, output }, db, rows, fit);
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
