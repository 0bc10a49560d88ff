import type * as Glue from '@aws-sdk/client-glue';
import { Failed } from '../../base/errors.ts';
import { callAws, clientSettings } from '../../connectors/aws-call.ts';
import type { FilesOutput } from '../../project/model.ts';
import { fill } from '../../project/variables.ts';
import type { BatchContext, OutputColumn } from '../../staging/staged.ts';
import { keyHash } from '../../state/stored.ts';
import { folderOf, joinPath } from '../folders/paths.ts';
import type { Delivery } from '../output.ts';
import { partitionValues } from './file-names.ts';
import { glueTable } from './glue-table.ts';

const PARTITIONS_AT_ONCE = 100;
const GRANTS =
  'glue:GetTable, CreateTable, UpdateTable, GetPartitions, BatchCreatePartition, BatchUpdatePartition, UpdatePartition and CreateDatabase';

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
    const found = await glue.getTable({ DatabaseName: database, Name: name }).catch(unless('EntityNotFoundException'));
    wanted(found?.Table);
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
  if (output.catalog === undefined || columns.length === 0) return;
  const endpoint = context.endpoint(output.connection);
  if (endpoint.settings.type !== 's3') return;
  const { bucket, prefix = '', region } = (await context.connectors.resolve(endpoint)) as Record<string, string>;
  const location = `s3://${joinPath(bucket, ...prefix.split('/'), folderOf(context, output))}/`;
  const database = output.catalog.database.toLowerCase();
  const name = fill(output.catalog.table, context.variables).toLowerCase();
  const label = `The Glue table ${database}.${name}`;
  const sdk = await import('@aws-sdk/client-glue');
  const failure = { code: 'CATALOG_FAILED', text: `${label} can't be updated`, grants: GRANTS };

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
  await callAws(new sdk.Glue({ ...clientSettings(), region }), failure, (glue) =>
    work({ glue, database, name, wanted }),
  );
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

function unless(name: string): (error: Error) => undefined {
  return (error) => {
    if (error.name !== name) throw error;
    return undefined;
  };
}

async function tableOrCreate(glue: Glue.Glue, DatabaseName: string, TableInput: Glue.TableInput): Promise<Glue.Table> {
  const get = (): Promise<Glue.GetTableResponse> => glue.getTable({ DatabaseName, Name: TableInput.Name });
  const create = (): Promise<unknown> =>
    glue.createTable({ DatabaseName, TableInput }).catch(unless('AlreadyExistsException'));
  const found = await get().catch(unless('EntityNotFoundException'));
  if (found?.Table !== undefined) return found.Table;
  await create().catch(async (error: Error) => {
    unless('EntityNotFoundException')(error);
    await glue.createDatabase({ DatabaseInput: { Name: DatabaseName } }).catch(unless('AlreadyExistsException'));
    await create();
  });
  return (await get()).Table ?? TableInput;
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
    hint: `Check the right to ${GRANTS}. The next run tries again.`,
  });
}
