import { rm, writeFile } from 'node:fs/promises';
import { inGroups } from '../../../base/in-groups.ts';
import { scanById } from '../../../formats/iceberg/data-file.ts';
import { haveSameRules } from '../../../formats/iceberg/evolution.ts';
import type { ContentFile } from '../../../formats/iceberg/manifests.ts';
import type { Field } from '../../../formats/iceberg/metadata.ts';
import { columnType, promotes, sqlName } from '../../../formats/iceberg/types.ts';
import { named } from '../../../staging/column-types.ts';
import { hasRowWhere } from '../../../staging/relation.ts';
import type { OutputColumn, Part } from '../../../staging/staged.ts';
import { scratchFile } from '../table/live-rows.ts';
import type { IcebergTable } from '../table/table.ts';
import { storeFile, writePartitioned } from '../table/write-files.ts';
import { type Holds, lossSql, requireValues, type TableFit, valuesSql } from './fit-table.ts';
import type { PartDetails } from './stage-parts.ts';

const detailsOf = (part: Part): PartDetails => part.details as PartDetails;

/** The columns in which a part has values, as its file holds them. */
function filledColumns(part: Part): (OutputColumn & { field: Field })[] {
  const filled = detailsOf(part).fields.filter(({ name }) => !named(part.columns, name)?.untyped);
  return filled.map((field) => ({ name: field.name, type: columnType(field.type), field }));
}

async function withPart<T>(table: IcebergTable, part: Part, work: (sql: string) => Promise<T>): Promise<T> {
  const path = scratchFile(table);
  try {
    await writeFile(path, await table.context.objects.upload(part.object, part.size).open());
    return await work(scanById(path, detailsOf(part).fields));
  } finally {
    await rm(path, { force: true });
  }
}

/** It reads only the parts that were staged in another type. */
export function partsHold(table: IcebergTable, parts: Part[]): Holds {
  return async ({ name }, type) => {
    for (const part of parts) {
      const column = named(filledColumns(part), name);
      if (column === undefined || promotes(column.field.type, type)) continue;
      const loss = lossSql(sqlName(column.field), column.type, type);
      if (await withPart(table, part, async (sql) => hasRowWhere(await table.db(), sql, loss))) return false;
    }
    return true;
  };
}

function suits(part: Part, fit: TableFit): boolean {
  const { fields, spec } = detailsOf(part);
  const isAlike = ({ id, name, type }: Field): boolean => {
    const field = named(fit.fields, name);
    return field?.id === id && promotes(type, field.type);
  };
  return fields.every(isAlike) && haveSameRules(spec, fit.spec.fields);
}

/** Puts parts into the table's folder, in their order. One that no longer suits the table is written again. */
export async function placeParts(
  table: IcebergTable,
  fit: TableFit,
  parts: Part[],
  time: number,
): Promise<ContentFile[]> {
  const { context, folder } = table;
  const placed = new Map<Part, ContentFile[]>();
  const suited = parts.filter((part) => suits(part, fit));
  for (const part of suited) requireValues(table.output, fit.fields, detailsOf(part).file);
  await inGroups(suited, async (part) => {
    const address = await folder.write(
      `data/${folder.newId(time)}.parquet`,
      context.objects.upload(part.object, part.size),
    );
    placed.set(part, [
      { ...detailsOf(part).file, content: 'data', address, size: part.size, specId: fit.spec['spec-id'] },
    ]);
  });
  for (const part of parts.filter((one) => !placed.has(one))) {
    const columns = filledColumns(part);
    const values = valuesSql(fit.fields, columns, ({ name }) => sqlName(named(columns, name)?.field as Field));
    placed.set(
      part,
      await withPart(table, part, (sql) => storeFitted(table, fit, `SELECT ${values} FROM (${sql})`, time)),
    );
  }
  return parts.flatMap((part) => placed.get(part) ?? []);
}

/** Stores a query's rows as data files, one for each partition. */
export async function storeFitted(
  table: IcebergTable,
  fit: TableFit,
  sql: string,
  time: number,
): Promise<ContentFile[]> {
  const { files } = await writePartitioned(table, await table.db(), sql, fit);
  const stored: ContentFile[] = [];
  for (const file of files) requireValues(table.output, fit.fields, file);
  for (const file of files)
    stored.push(await storeFile(table, file, { content: 'data', specId: fit.spec['spec-id'], time }));
  return stored;
}
