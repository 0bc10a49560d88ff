import type { Message } from '../../base/messages.ts';
import { total } from '../../formats/iceberg/manifests.ts';
import { currentSchema } from '../../formats/iceberg/metadata.ts';
import { columnType, sqlName } from '../../formats/iceberg/types.ts';
import { asTextSql } from '../../formats/write/spelling.ts';
import type { IcebergOutput } from '../../project/model.ts';
import { missingKeyMessages } from '../../staging/column-changes.ts';
import type { BatchContext } from '../../staging/staged.ts';
import { checkFolder } from '../folders/check-folder.ts';
import type { Contents, HeldColumn } from '../output.ts';
import { receiptIn } from './batch/receipts.ts';
import { filesOf, isData, loadDeleted, withLiveRows } from './table/live-rows.ts';
import { withTable } from './table/table.ts';

// Questions about a table. None of them changes it.

export function tableExists(context: BatchContext, output: IcebergOutput): Promise<boolean> {
  return withTable(context, output, async ({ pointer }) => (await pointer.current()) !== undefined);
}

/** It knows only of each head's latest batch. */
export function hasBatch(context: BatchContext, output: IcebergOutput, batch: string): Promise<boolean> {
  return withTable(
    context,
    output,
    async (table) => receiptIn((await table.load()).metadata, batch, output.name)?.status === 'applied',
  );
}

export function tableColumns(context: BatchContext, output: IcebergOutput): Promise<HeldColumn[]> {
  return withTable(context, output, async (table) =>
    currentSchema((await table.load()).metadata).fields.map(({ name, type }) => ({ name, isText: type === 'string' })),
  );
}

export async function checkTable(context: BatchContext, output: IcebergOutput): Promise<Message[]> {
  await checkFolder(context, output);
  return withTable(context, output, async (table) => {
    const { fields } = currentSchema(await table.requireWritable());
    return missingKeyMessages(output, table.folder.location, fields);
  });
}

export function previewTable(context: BatchContext, output: IcebergOutput, limit: number): Promise<Contents> {
  return withTable(context, output, (table) =>
    table.attempt(async ({ metadata }) => {
      const { fields } = currentSchema(metadata);
      const all = (await table.files(metadata)).sort((a, b) => a.sequence - b.sequence);
      const [data, deletes] = [all.filter(isData), all.filter((held) => !isData(held))];
      const db = await table.db();
      await loadDeleted(table, metadata, data, deletes);
      const [[deleted] = []] = await db.all('SELECT count(*) FROM (SELECT DISTINCT * FROM deleted)');
      const texts = fields.map((field) => asTextSql(sqlName(field), columnType(field.type)));
      const rows: Contents['sample']['rows'] = [];
      for (const held of data) {
        if (rows.length >= limit) break;
        const first = (sql: string) =>
          db.all(`SELECT ${texts.join(', ')} FROM (${sql}) ORDER BY pos LIMIT ${limit - rows.length}`);
        rows.push(...(await withLiveRows(table, metadata, { files: [held], deletes, fields }, first)));
      }
      const columns = fields.map(({ name, type }) => ({ name, type: columnType(type) }));
      return { rows: total(filesOf(data), 'rows') - Number(deleted), sample: { columns, rows } };
    }),
  );
}
