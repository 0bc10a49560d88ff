import type * as Glue from '@aws-sdk/client-glue';
import { Failed } from '../../base/errors.ts';
import type { FilesOutput } from '../../project/model.ts';
import type { BatchContext, OutputColumn } from '../../staging/staged.ts';
import { keyHash } from '../../state/stored.ts';
import { catalogEntry, createTable, findTable, GLUE_GRANTS } from '../folders/glue.ts';
import { folderOf, joinPath } from '../folders/paths.ts';
import type { Delivery } from '../output.ts';
import { partitionValues } from './file-names.ts';
import { glueTable } from './glue-table.ts';

const PARTITIONS_AT_ONCE = 100;

/** The table's parameter that says which columns all of its partitions were last given. */
const PARTITION_COLUMNS = 'dogear.partitionColumns';

interface Catalog {
  glue: Glue.Glue;
  database: string;
  name: string;
  /** The table as it should be. Throws if `existing` is for other files. */
  wanted(existing?: Glue.Table): Glue.TableInput;
}

/** Stops, before a batch is sealed, if its files would not show in the output's Glue table. */
export function checkCatalog(context: BatchContext, output: FilesOutput, columns: OutputColumn[]): Promise<void> {
  return withCatalog(context, output, columns, async ({ glue, database, name, wanted }) => {
    wanted(await findTable(glue, database, name));
  });
}

/** Brings an output's Glue table up to date with a batch. */
export async function updateCatalog(context: BatchContext, output: FilesOutput, delivery: Delivery): Promise<void> {
  await withCatalog(context, output, delivery.columns, async ({ glue, database, wanted }) => {
    const table = await tableOrCreate(glue, database, wanted());
    const next = wanted(table);
    const columns = keyHash(columnsOf(next));
    const stale = next.PartitionKeys?.length !== 0 && table.Parameters?.[PARTITION_COLUMNS] !== columns;
    // The table is changed last, so that an attempt that breaks off is made again.
    if (stale) await updatePartitions(glue, database, next);
    if (stale || columnsOf(table) !== columnsOf(next)) {
      const TableInput = { ...next, Parameters: { ...next.Parameters, [PARTITION_COLUMNS]: columns } };
      await glue.updateTable({ DatabaseName: database, TableInput, VersionId: table.VersionId });
    }
    await addPartitions(glue, database, next, [...new Set(delivery.parts.flatMap(({ place }) => place ?? []))]);
  });
}

/** On any connection but S3 there is nothing to do. */
async function withCatalog(
  context: BatchContext,
  output: FilesOutput,
  columns: OutputColumn[],
  work: (catalog: Catalog) => Promise<void>,
): Promise<void> {
  const entry = catalogEntry(context, output);
  if (entry === undefined || columns.length === 0) return;
  const { database, name, label } = entry;
  const { bucket, prefix = '' } = await entry.settings();
  const location = `s3://${joinPath(bucket, ...prefix.split('/'), folderOf(context, output))}/`;

  function wanted(existing?: Glue.Table): Glue.TableInput {
    const next = glueTable(output, { name, location, columns }, existing);
    if (existing === undefined || layoutOf(existing) === layoutOf(next)) return next;
    throw new Failed('CATALOG_CONFLICT', `${label} is for another folder, format or set of partitions`, {
      node: output.name,
      hint:
        'It would not show these rows. Name another table, or delete this one and have it made again. ' +
        'If the "path" holds a date, use "partitionBy" for that.',
    });
  }
  await entry.call((glue) => work({ glue, database, name, wanted }));
}

function layoutOf({ StorageDescriptor: storage, PartitionKeys = [] }: Glue.TableInput): string {
  return JSON.stringify([
    storage?.Location?.replace(/\/$/, ''),
    storage?.InputFormat,
    PartitionKeys.map(({ Name }) => Name),
  ]);
}

function columnsOf({ StorageDescriptor: storage }: Glue.Partition): string {
  return JSON.stringify(storage?.Columns?.map(({ Name, Type }) => [Name, Type]));
}

async function tableOrCreate(glue: Glue.Glue, database: string, table: Glue.TableInput): Promise<Glue.Table> {
  const found = await findTable(glue, database, table.Name);
  if (found !== undefined) return found;
  await createTable(glue, database, table);
  return (await findTable(glue, database, table.Name)) ?? table;
}

async function addPartitions(
  glue: Glue.Glue,
  database: string,
  table: Glue.TableInput,
  places: string[],
): Promise<void> {
  const storage = table.StorageDescriptor;
  for (let start = 0; start < places.length; start += PARTITIONS_AT_ONCE) {
    const { Errors = [] } = await glue.batchCreatePartition({
      DatabaseName: database,
      TableName: table.Name,
      PartitionInputList: places.slice(start, start + PARTITIONS_AT_ONCE).map((place) => ({
        Values: partitionValues(place),
        StorageDescriptor: { ...storage, Location: `${storage?.Location}${place}/` },
      })),
    });
    refuseErrors(database, table, Errors, 'AlreadyExistsException');
  }
}

/** Each partition has its own list of columns, and Athena refuses to read one whose types aren't the table's. */
async function updatePartitions(glue: Glue.Glue, database: string, table: Glue.TableInput): Promise<void> {
  const about = { DatabaseName: database, TableName: table.Name };
  let NextToken: string | undefined;
  do {
    const page = await glue.getPartitions({ ...about, MaxResults: PARTITIONS_AT_ONCE, NextToken });
    const Entries = (page.Partitions ?? [])
      .filter((partition) => columnsOf(partition) !== columnsOf(table))
      .map(({ Values, Parameters, StorageDescriptor: storage }) => ({
        PartitionValueList: Values,
        PartitionInput: {
          Values,
          Parameters,
          StorageDescriptor: { ...storage, Columns: table.StorageDescriptor?.Columns },
        },
      }));
    if (Entries.length > 0) {
      const { Errors = [] } = await glue.batchUpdatePartition({ ...about, Entries });
      refuseErrors(database, table, Errors, 'EntityNotFoundException');
    }
    NextToken = page.NextToken;
  } while (NextToken);
}

function refuseErrors(database: string, table: Glue.TableInput, errors: Glue.PartitionError[], harmless: string): void {
  const code = errors.map(({ ErrorDetail }) => ErrorDetail?.ErrorCode).find((each) => each !== harmless);
  if (code === undefined) return;
  throw new Failed('CATALOG_FAILED', `Glue refused a partition of ${database}.${table.Name}: ${code}`, {
    hint: `Check the right to ${GLUE_GRANTS}. The next run tries again.`,
  });
}
