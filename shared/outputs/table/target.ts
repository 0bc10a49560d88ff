import { using } from '../../connectors/connectors.ts';
import type { TableName, TableWriter, TargetColumn } from '../../connectors/databases/table-writer.ts';
import { marksKey } from '../../connectors/databases/writer-marks.ts';
import { placeText } from '../../project/connection-place.ts';
import type { TableOutput } from '../../project/model.ts';
import { fill } from '../../project/variables.ts';
import type { BatchContext } from '../../staging/staged.ts';
import { ANY_TIME, type Destination, undated } from '../destinations/destination.ts';
import { tag } from '../destinations/marks.ts';

// Names and opens the table that an output writes to.

export function tableOf({ variables }: BatchContext, { schema, table }: TableOutput): TableName {
  return { schema: schema === undefined ? undefined : fill(schema, variables), name: fill(table, variables) };
}

export function tableLabel({ schema, name }: TableName): string {
  return schema === undefined ? name : `${schema}.${name}`;
}

export function locateTable(context: BatchContext, output: TableOutput): string {
  return `${output.connection}:${tableLabel(tableOf(context, output))}`;
}

export function withWriter<T>(
  context: BatchContext,
  output: TableOutput,
  work: (writer: TableWriter) => Promise<T>,
): Promise<T> {
  return using(context.connectors.tableWriter(context.endpoint(output.connection)), work);
}

/** None if the table isn't there. */
export function listColumns(context: BatchContext, output: TableOutput): Promise<TargetColumn[]> {
  return withWriter(context, output, (writer) => writer.columns(tableOf(context, output)));
}

/** Marks are rows in the schema's table of receipts. */
export function tableDestination(context: BatchContext, output: TableOutput): Destination {
  const table = tableOf(context, output);
  const name = undated(context, output.table);
  const place = tag(name);
  const server = placeText(context.endpoint(output.connection).settings);
  const open: Destination['open'] = (work) =>
    withWriter(context, output, (writer) =>
      work({
        marks: () => writer.marks(table, place),
        addMark: (mark) => writer.addMark(table, place, mark),
        removeMarks: (marks) => writer.removeMarks(table, place, marks),
        howToRemove: (text) =>
          `run DELETE FROM _dogear_batches WHERE batch_id = '${marksKey(place)}' AND output LIKE '${text}%' in its schema`,
        table: {
          exists: async () => (await writer.columns(table)).length > 0,
          isDated: name.includes(ANY_TIME),
          hasBatch: async (batch) =>
            (await writer.receipt({ table, batch, output: output.name }))?.status === 'applied',
        },
      }),
    );
  const tableId = JSON.stringify([server, undated(context, output.schema ?? ''), name]);
  return { location: locateTable(context, output), tableId, open };
}
