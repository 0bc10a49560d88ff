import type { Surroundings } from '../base/surroundings.ts';
import type { ConnectionSettings, ConnectionType } from '../project/connections/index.ts';
import type { SettingReference } from '../project/connections/setting.ts';
import type { ApiService } from './apis/api-service.ts';
import type { Database } from './databases/database.ts';
import type { TableWriter } from './databases/table-writer.ts';
import type { FileStore } from './files/file-store.ts';

/** A connection as it stands in one environment. Its `{ env }` and `{ secret }` settings are still references. */
export interface Endpoint {
  name: string;
  settings: ConnectionSettings;
}

type Resolved<Settings> = { [Key in keyof Settings]: SettingReference extends Settings[Key] ? string : Settings[Key] };

/** Settings as a connector gets them. The fields of a `credentials` secret have been spread among them. */
export type SettingsOf<Type extends ConnectionType> = Resolved<Extract<ConnectionSettings, { type: Type }>>;

/** What a system's `open` function gets beside its settings. */
export interface OpenContext extends Surroundings {
  /** The connection's name, for messages. */
  name: string;
  /** The folder that relative paths start from. */
  directory: string;
}

/** Opens connections, loading each system's driver on first use. The caller closes what it opens. */
export interface Connectors {
  files(endpoint: Endpoint): Promise<FileStore>;
  database(endpoint: Endpoint): Promise<Database>;
  tableWriter(endpoint: Endpoint): Promise<TableWriter>;
  api(endpoint: Endpoint): Promise<ApiService>;
  /** The settings with each reference replaced by its value, for systems that have no interface here. */
  resolve(endpoint: Endpoint): Promise<Record<string, unknown>>;
}

/** Runs `work`, then closes the connection. A failure to close never hides the outcome. */
export async function using<C extends { close(): Promise<void> }, T>(
  opening: Promise<C>,
  work: (connection: C) => Promise<T>,
): Promise<T> {
  const connection = await opening;
  try {
    return await work(connection);
  } finally {
    await connection.close().catch(() => undefined);
  }
}
