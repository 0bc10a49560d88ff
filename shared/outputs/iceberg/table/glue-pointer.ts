import type { Column, Table, TableInput } from '@aws-sdk/client-glue';
import { Failed, succeeds } from '../../../base/errors.ts';
import { uploadOf } from '../../../connectors/files/file-store.ts';
import { currentSchema, type Metadata, metadataBytes } from '../../../formats/iceberg/metadata.ts';
import { LOAD_AGAIN } from '../../../staging/load-again.ts';
import { type CatalogEntry, createTable, findTable, isGlueError } from '../../folders/glue.ts';
import { listVersions } from './hint-pointer.ts';
import { type Pointer, requireEmpty, type Version } from './pointer.ts';
import { type TableFolder, timeInName } from './table-folder.ts';

/** With no `table`, it is the last version of a table that had no catalog until now. */
type GlueVersion = Version & { table?: Table };

const GLUE_TYPES: Record<string, string> = { long: 'bigint', time: 'string', timestamptz: 'timestamp' };

/** Laid out as Iceberg's own Glue catalog does it. A commit is an update that names the version that it read. */
export function gluePointer(folder: TableFolder, { database, name, label, call }: CatalogEntry): Pointer<GlueVersion> {
  const conflict = (text: string, hint: string): Failed => new Failed('CATALOG_CONFLICT', `${label} ${text}`, { hint });
  const find = (): Promise<Table | undefined> => call((glue) => findTable(glue, database, name));

  function versionIn(table: Table): GlueVersion {
    const { table_type: type, metadata_location: address = '' } = table.Parameters ?? {};
    const hint = 'Name another table under "catalog", or correct the "path". Nothing was changed.';
    if (type?.toUpperCase() !== 'ICEBERG') throw conflict('is not an Iceberg table', hint);
    if (folder.nameOf(address) === undefined) throw conflict(`is for another folder than ${folder.location}`, hint);
    return { address, number: Number(/\/v?(\d+)[^/]*$/.exec(address)?.[1] ?? 0), table };
  }

  return {
    async current() {
      const table = await find();
      if (table !== undefined) return versionIn(table);
      const { latest, ofCatalogs } = await listVersions(folder);
      const isFirstTry = (file: string): boolean =>
        timeInName(file) !== undefined &&
        Number.parseInt(file.slice('metadata/'.length), 10) === (latest?.number ?? -1) + 1;
      const other = ofCatalogs.findLast((file) => !isFirstTry(file));
      if (other === undefined) return latest;
      const made = await find();
      if (made !== undefined) return versionIn(made);
      throw conflict(
        `doesn't exist, but ${folder.location} holds a catalog's Iceberg table`,
        `Name the Glue table that has it, or register ${other} in Glue again. To start afresh, empty the folder and ${LOAD_AGAIN}.`,
      );
    },

    async swap(base, next) {
      const number = String((base?.number ?? -1) + 1).padStart(5, '0');
      const file = `metadata/${number}-${folder.newId(next['last-updated-ms'])}.metadata.json`;
      const TableInput = tableInput(name, next, await folder.write(file, uploadOf(metadataBytes(next))), base);
      return call((glue) => {
        if (base?.table === undefined) return createTable(glue, database, TableInput);
        // Glue would otherwise keep every version, until the account's limit.
        const update = { DatabaseName: database, TableInput, VersionId: base.table.VersionId, SkipArchive: true };
        return succeeds(glue.updateTable(update), isGlueError('ConcurrentModificationException'));
      });
    },

    requireRoom: () => requireEmpty(folder),
  };
}

function tableInput(Name: string, metadata: Metadata, address: string, base?: GlueVersion): TableInput {
  const { Description, Owner, Parameters, StorageDescriptor: storage } = base?.table ?? {};
  const Columns = currentSchema(metadata).fields.map(
    ({ id, name, type, required }): Column => ({
      Name: name.toLowerCase(),
      Type: GLUE_TYPES[type] ?? type.replace(' ', ''),
      Comment: storage?.Columns?.find((column) => column.Name === name.toLowerCase())?.Comment,
      Parameters: {
        'iceberg.field.id': `${id}`,
        'iceberg.field.optional': `${!required}`,
        'iceberg.field.current': 'true',
      },
    }),
  );
  return {
    Name,
    Description,
    Owner,
    TableType: 'EXTERNAL_TABLE',
    Parameters: {
      ...Parameters,
      table_type: 'ICEBERG',
      metadata_location: address,
      ...(base && { previous_metadata_location: base.address }),
    },
    StorageDescriptor: { ...storage, Location: metadata.location, Columns },
  };
}
