import { Refused } from '../base/errors.ts';
import type { Surroundings } from '../base/surroundings.ts';
import type { ConnectionType } from '../project/connections/index.ts';
import type { ApiService } from './apis/api-service.ts';
import type { Connectors, Endpoint, OpenContext } from './connectors.ts';
import type { Database } from './databases/database.ts';
import type { TableWriter } from './databases/table-writer.ts';
import type { FileStore } from './files/file-store.ts';
import { resolveSettings, type SettingSources } from './resolve-settings.ts';

type Open<Connection> = (settings: never, context: OpenContext) => Promise<Connection>;

/** Each system is imported on first use, so a run loads only the drivers that it needs. */
type Systems<Connection> = Partial<Record<ConnectionType, () => Promise<Open<Connection>>>>;

const fileStores: Systems<FileStore> = {
  folder: async () => (await import('./files/folder/store.ts')).openFolder,
  s3: async () => (await import('./files/s3/store.ts')).openS3,
  azure: async () => (await import('./files/azure/store.ts')).openAzure,
  gcs: async () => (await import('./files/gcs/store.ts')).openGcs,
  sftp: async () => (await import('./files/sftp/store.ts')).openSftp,
  smb: async () => (await import('./files/smb/store.ts')).openSmb,
};

const databases: Systems<Database> = {
  postgres: async () => (await import('./databases/postgres/database.ts')).openPostgres,
  mysql: async () => (await import('./databases/mysql/database.ts')).openMysql,
  sqlserver: async () => (await import('./databases/sqlserver/database.ts')).openSqlServer,
  bigquery: async () => (await import('./databases/bigquery/database.ts')).openBigQuery,
  sqlite: async () => (await import('./databases/sqlite/database.ts')).openSqlite,
};

const tableWriters: Systems<TableWriter> = {
  postgres: async () => (await import('./databases/postgres/writer.ts')).openPostgresWriter,
  mysql: async () => (await import('./databases/mysql/writer.ts')).openMysqlWriter,
};

export const apis: Systems<ApiService> = {
  http: async () => (await import('./apis/http/http.ts')).openHttp,
  'marketing-cloud': async () => (await import('./apis/marketing-cloud/marketing-cloud.ts')).openMarketingCloud,
  netsuite: async () => (await import('./apis/netsuite/netsuite.ts')).openNetSuite,
};

export function createConnectors(surroundings: Surroundings, directory: string, sources: SettingSources): Connectors {
  const { clock, randomId, log } = surroundings;
  const resolve = (endpoint: Endpoint): Promise<Record<string, unknown>> => resolveSettings(endpoint, sources);

  const opener =
    <Connection>(systems: Systems<Connection>, role: string) =>
    async (endpoint: Endpoint): Promise<Connection> => {
      const { name, settings } = endpoint;
      const load = systems[settings.type];
      if (load === undefined) {
        throw new Refused('WRONG_CONNECTION_TYPE', `Connection ${name} is of type ${settings.type}, not ${role}`, {
          hint: `Use a connection of type ${Object.keys(systems).join(', ')}.`,
        });
      }
      const [open, resolved] = await Promise.all([load(), resolve(endpoint)]);
      return open(resolved as never, { clock, randomId, log, name, directory });
    };

  return {
    files: opener(fileStores, 'a file store'),
    database: opener(databases, 'a database'),
    tableWriter: opener(tableWriters, 'a database that Dogear writes to'),
    api: opener(apis, 'an API'),
    resolve,
  };
}
