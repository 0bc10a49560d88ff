import { hash } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import { Failed, Transient } from '../../../base/errors.ts';
import { inGroups } from '../../../base/in-groups.ts';
import { using } from '../../../connectors/connectors.ts';
import { CORES, type DuckDb, openDuckDb } from '../../../formats/duckdb.ts';
import { isMissingFile, TableFault } from '../../../formats/iceberg/faults.ts';
import { type Entry, type Manifest, parseManifest, parseManifestList } from '../../../formats/iceberg/manifests.ts';
import {
  currentSnapshot,
  emptyMetadata,
  type Metadata,
  parseMetadata,
  type TableSnapshot,
} from '../../../formats/iceberg/metadata.ts';
import type { IcebergOutput } from '../../../project/model.ts';
import { LOAD_AGAIN } from '../../../staging/load-again.ts';
import type { BatchContext } from '../../../staging/staged.ts';
import { catalogEntry } from '../../folders/glue.ts';
import { folderOf, locateFolder } from '../../folders/paths.ts';
import { gluePointer } from './glue-pointer.ts';
import { hintPointer } from './hint-pointer.ts';
import type { Pointer, Version } from './pointer.ts';
import { TableFolder } from './table-folder.ts';

/** A table at one moment. With no `version` it is yet to be made, and has no columns. */
export interface TableState {
  version?: Version;
  metadata: Metadata;
}

export interface ReadManifest {
  manifest: Manifest;
  /** Without those that only record a removal. */
  entries: Entry[];
}

/** What work gives when a rival has committed first. */
export const OVERTAKEN = Symbol('overtaken');

const MOST_ATTEMPTS = 40;

/** An open Iceberg table. It remembers the manifests that it has read, since they never change. */
export class IcebergTable {
  readonly pointer: Pointer;
  readonly #entries = new Map<string, Entry[]>();
  #db: Promise<DuckDb> | undefined;

  constructor(
    readonly context: BatchContext,
    readonly output: IcebergOutput,
    readonly folder: TableFolder,
    /** A DuckDB to work in, which stays its owner's to close. */
    private readonly borrowed?: DuckDb,
  ) {
    const entry = catalogEntry(context, output);
    this.pointer = entry === undefined ? hintPointer(folder) : gluePointer(folder, entry);
  }

  db(): Promise<DuckDb> {
    if (this.borrowed !== undefined) return Promise.resolve(this.borrowed);
    // Its statements never run side by side, so each may have both cores.
    this.#db ??= openDuckDb(this.context.scratch, { cores: CORES });
    return this.#db;
  }

  async close(): Promise<void> {
    await (await this.#db)?.close();
  }

  /** Gives `work` the table as it stands, and again if a rival overtakes it or removes a file that it was reading. */
  async attempt<T>(work: (state: TableState) => Promise<T | typeof OVERTAKEN>): Promise<T> {
    for (let attempt = 1; attempt <= MOST_ATTEMPTS; attempt++) {
      const version = await this.pointer.current();
      try {
        const result = await work({ version, metadata: await this.#metadataOf(version) });
        if (result !== OVERTAKEN) return result;
      } catch (error) {
        if (!isMissingFile(error) || (await this.pointer.current())?.address === version?.address) throw error;
      }
      // Rivals that paused alike would meet again.
      const chance = hash('sha256', this.context.randomId(), 'buffer').readUInt8() / 256;
      await this.context.clock.sleep(Math.round(chance * Math.min(10 * 2 ** attempt, 2000)));
    }
    throw new Transient('TABLE_BUSY', `Other writers kept committing to ${this.folder.location} first`, {
      hint: 'Run again. If this goes on, have them commit less often.',
    });
  }

  load(): Promise<TableState> {
    return this.attempt(async (state) => state);
  }

  /** Gives the current metadata. Throws unless a table can be made here, or the one that is here can be written to. */
  requireWritable(): Promise<Metadata> {
    return this.attempt(async ({ version, metadata }) => {
      await (version === undefined ? this.pointer.requireRoom() : this.files(metadata));
      return metadata;
    });
  }

  async manifestsOf({ 'manifest-list': address }: TableSnapshot): Promise<Manifest[]> {
    return parseManifestList(await this.folder.bytes(address), address);
  }

  async entriesOf(metadata: Metadata, manifest: Manifest): Promise<Entry[]> {
    const entries = await parseManifest(await this.folder.bytes(manifest.manifest_path), manifest, metadata);
    return entries.filter(({ status }) => status !== 'deleted');
  }

  /** The current snapshot's manifests. Throws if they list a file that Dogear can't read. */
  async manifests(metadata: Metadata): Promise<ReadManifest[]> {
    const snapshot = currentSnapshot(metadata);
    const manifests = snapshot === undefined ? [] : await this.manifestsOf(snapshot);
    const unread = manifests.filter(({ manifest_path: address }) => !this.#entries.has(address));
    await inGroups(unread, async (manifest) => {
      const entries = await this.entriesOf(metadata, manifest);
      const reason = entries.find(({ file }) => file.unreadable)?.file.unreadable;
      if (reason !== undefined) throw new TableFault('unsupported', reason);
      this.#entries.set(manifest.manifest_path, entries);
    });
    const read = manifests.map((manifest) => ({ manifest, entries: this.#entries.get(manifest.manifest_path) ?? [] }));
    // An Avro file that ends after a block looks whole.
    const { 'total-data-files': data, 'total-delete-files': deletes = 0 } = snapshot?.summary ?? {};
    if (read.flatMap(({ entries }) => entries).length < Number(data) + Number(deletes))
      throw new TableFault('damaged', `${snapshot?.['manifest-list']} lacks files that its snapshot counts`);
    return read;
  }

  /** The files of rows and of deletes in the current snapshot. */
  async files(metadata: Metadata): Promise<Entry[]> {
    return (await this.manifests(metadata)).flatMap(({ entries }) => entries);
  }

  async #metadataOf(version: Version | undefined): Promise<Metadata> {
    const { folder, context } = this;
    const now = Date.parse(context.clock.now());
    if (version === undefined) return emptyMetadata(folder.location, folder.newId(now), now);
    const bytes = await folder.bytes(version.address);
    const metadata = parseMetadata(
      version.address.endsWith('.gz.metadata.json') ? gunzipSync(bytes) : bytes,
      version.address,
    );
    await folder.requireAt(metadata.location);
    return metadata;
  }
}

export function withTable<T>(
  context: BatchContext,
  output: IcebergOutput,
  work: (table: IcebergTable) => Promise<T>,
  db?: DuckDb,
): Promise<T> {
  const endpoint = context.endpoint(output.connection);
  return explainingFaults(context, output, () =>
    using(context.connectors.files(endpoint), (store) => {
      const folder = new TableFolder(context, store, endpoint, folderOf(context, output));
      return using(Promise.resolve(new IcebergTable(context, output, folder, db)), work);
    }),
  );
}

export function explainingFaults<T>(context: BatchContext, output: IcebergOutput, work: () => Promise<T>): Promise<T> {
  return work().catch((error: unknown) => {
    throw error instanceof TableFault ? explained(error, locateFolder(context, output)) : error;
  });
}

function explained({ kind, message, cause }: TableFault, location: string): Failed {
  if (kind === 'unsupported') {
    return new Failed('TABLE_UNSUPPORTED', `Dogear can't write to the Iceberg table ${location}, which ${message}`, {
      hint: 'The table was left as it was. Change it with the engine that made it so, or give the output another "path".',
    });
  }
  return new Failed('TABLE_DAMAGED', `The Iceberg table ${location} is damaged: ${message}`, {
    cause,
    hint: `The table was left as it was. Restore the file, or delete the table and ${LOAD_AGAIN}.`,
  });
}
