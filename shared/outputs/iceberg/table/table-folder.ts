import { hash } from 'node:crypto';
import { realpath } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { Failed } from '../../../base/errors.ts';
import type { Endpoint } from '../../../connectors/connectors.ts';
import type { FileEntry, FileStore, Upload } from '../../../connectors/files/file-store.ts';
import { TableFault } from '../../../formats/iceberg/faults.ts';
import { LOAD_AGAIN } from '../../../staging/load-again.ts';
import type { BatchContext } from '../../../staging/staged.ts';
import { copyOut, joinPath, pathsBelow, withEntry } from '../../folders/paths.ts';

/** Some engines insist on a UUID in a name. Dogear's start alike, and hold the time at which their work began. */
const OWN_ID = /(?:^|[/-])d09ea2ed-([\da-f]{4})-([\da-f]{4})-([\da-f]{4})-[\da-f]{12}\.[\w.]+$/;

/** Undefined for a file that Dogear didn't name. */
export function timeInName(name: string): number | undefined {
  const digits = OWN_ID.exec(name)?.slice(1).join('');
  return digits === undefined ? undefined : Number.parseInt(digits, 16);
}

const plainAddress = (address: string): string =>
  address
    .replace(/^s3[an]:/, 's3:')
    .replace(/^file:(\/\/)?/, '')
    .replace(/\/$/, '');

/** A table's files. A *name* is a path below the table's folder, and an *address* is what its metadata holds. */
export class TableFolder {
  /** The folder's own address. */
  location: string;

  constructor(
    private readonly context: BatchContext,
    private readonly store: FileStore,
    private readonly endpoint: Endpoint,
    private readonly path: string,
  ) {
    this.location = plainAddress(store.locate(path));
  }

  /** Throws unless the metadata's `location` is this folder, since its addresses would lead to another's files. */
  async requireAt(location: string): Promise<void> {
    const stated = plainAddress(location);
    if (stated === this.location) return;
    const real = this.store.isLocal && (await realpath(stated).catch(() => undefined));
    if (!real || real !== (await this.store.realPath?.(this.path))) {
      throw new Failed('TABLE_MOVED', `The Iceberg table in ${this.location} was made at ${stated}`, {
        hint: `Iceberg names files by their full addresses. Move the table back, or delete it and ${LOAD_AGAIN}.`,
      });
    }
    this.location = stated;
  }

  newId(time: number): string {
    const digits = time.toString(16).padStart(12, '0').replace(/.{4}/g, '$&-');
    return `d09ea2ed-${digits}${hash('sha256', this.context.randomId()).slice(0, 12)}`;
  }

  addressOf(name: string): string {
    return `${this.location}/${name}`;
  }

  /** Undefined for a file outside the folder. */
  nameOf(address: string): string | undefined {
    const plain = plainAddress(address);
    return plain.startsWith(`${this.location}/`) ? plain.slice(this.location.length + 1) : undefined;
  }

  async *names(folder = ''): AsyncGenerator<string> {
    for await (const path of pathsBelow(this.store, this.endpoint, joinPath(this.path, folder)))
      yield joinPath(folder, path);
  }

  bytes(address: string): Promise<Buffer> {
    return this.#withFile(address, (entry) => buffer(this.store.read(entry)));
  }

  copyTo(address: string, path: string): Promise<void> {
    return this.#withFile(address, (entry) => copyOut(this.store, entry, path));
  }

  /** Throws the fault `missing` if the file isn't there. */
  #withFile<T>(address: string, work: (entry: FileEntry) => Promise<T>): Promise<T> {
    const name = this.nameOf(address);
    if (name === undefined) throw new TableFault('unsupported', `has a file outside its folder, ${address}`);
    return withEntry(this.context, this.store, joinPath(this.path, name), async (entry) => {
      if (entry === undefined) throw new TableFault('missing', `${address} is missing`);
      return work(entry);
    });
  }

  /** Gives the file's address. */
  async write(name: string, upload: Upload): Promise<string> {
    await this.store.write(joinPath(this.path, name), upload);
    return this.addressOf(name);
  }

  /** False if the name is taken. */
  async create(name: string, bytes: Buffer): Promise<boolean> {
    return (await this.store.create?.(joinPath(this.path, name), bytes)) ?? false;
  }

  /** Files outside the folder may be another table's too, and stay. */
  async remove(address: string): Promise<void> {
    const name = this.nameOf(address);
    if (name !== undefined) await this.store.remove(joinPath(this.path, name));
  }
}
