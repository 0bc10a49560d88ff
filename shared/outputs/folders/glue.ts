import type * as Glue from '@aws-sdk/client-glue';
import { once } from 'es-toolkit';
import { ifPossible, succeeds } from '../../base/errors.ts';
import { callAws, clientSettings } from '../../connectors/aws-call.ts';
import type { Template } from '../../project/model.ts';
import { fill } from '../../project/variables.ts';
import type { BatchContext } from '../../staging/staged.ts';
import type { InFolder } from './paths.ts';

export const GLUE_GRANTS =
  'glue:GetTable, CreateTable, UpdateTable, GetPartitions, BatchCreatePartition, BatchUpdatePartition, UpdatePartition and CreateDatabase';

/** An output's table in the Glue catalog. */
export interface CatalogEntry {
  database: string;
  name: string;
  label: string;
  /** The connection's settings. Its secrets are read once. */
  settings(): Promise<Record<string, string>>;
  call<T>(work: (glue: Glue.Glue) => Promise<T>): Promise<T>;
}

/** There is none on any connection but S3. */
export function catalogEntry(
  context: BatchContext,
  { connection, catalog }: InFolder & { catalog?: { database: string; table: Template } },
): CatalogEntry | undefined {
  const endpoint = context.endpoint(connection);
  if (catalog === undefined || endpoint.settings.type !== 's3') return undefined;
  const database = catalog.database.toLowerCase();
  const name = fill(catalog.table, context.variables).toLowerCase();
  const label = `The Glue table ${database}.${name}`;
  const failure = { code: 'CATALOG_FAILED', text: `${label} can't be updated`, grants: GLUE_GRANTS };
  const settings = once(() => context.connectors.resolve(endpoint) as Promise<Record<string, string>>);
  return {
    settings,
    database,
    name,
    label,
    async call(work) {
      const { region } = await settings();
      const sdk = await import('@aws-sdk/client-glue');
      return callAws(new sdk.Glue({ ...clientSettings(), region }), failure, work);
    },
  };
}

export function isGlueError(...names: string[]): (error: unknown) => boolean {
  return (error) => names.includes((error as Error).name);
}

export async function findTable(glue: Glue.Glue, DatabaseName: string, Name?: string): Promise<Glue.Table | undefined> {
  return (await ifPossible(glue.getTable({ DatabaseName, Name }), isGlueError('EntityNotFoundException')))?.Table;
}

/** Makes the database too, if need be. False if the table was there. */
export async function createTable(
  glue: Glue.Glue,
  DatabaseName: string,
  TableInput: Glue.TableInput,
): Promise<boolean> {
  const isThere = isGlueError('AlreadyExistsException');
  const create = (): Promise<boolean> => succeeds(glue.createTable({ DatabaseName, TableInput }), isThere);
  const made = await ifPossible(create(), isGlueError('EntityNotFoundException'));
  if (made !== undefined) return made;
  await ifPossible(glue.createDatabase({ DatabaseInput: { Name: DatabaseName } }), isThere);
  return create();
}
