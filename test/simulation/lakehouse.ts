import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { parquetReadObjects } from 'hyparquet';
import { using } from '../../shared/connectors/connectors.ts';
import { fileChanged } from '../../shared/connectors/files/store-errors.ts';
import { openDuckDb } from '../../shared/formats/duckdb.ts';
import { quoteText } from '../../shared/formats/duckdb-sql.ts';
import { parseManifest, parseManifestList } from '../../shared/formats/iceberg/manifests.ts';
import { ICEBERG_OUTPUT } from './deployment.ts';

const COLUMNS = ['line', 'key'].map((name) => ({ name, type: 'text' }));
const versionOf = (path) => Number(/\/v(\d+)\.metadata\.json$/.exec(path)?.[1] ?? 0);

/** Stages groups of `[line, key]` with the output's own writer. */
export function stageForIceberg({ scratch }, writer, groups) {
  return using(openDuckDb(scratch), async (db) => {
    const parts = [];
    for (const rows of groups) {
      const sql = `FROM (VALUES ${rows.map((row) => `(${row.map(quoteText)})`)}) AS rows(line, key)`;
      for (const { path, ...part } of await writer.write(db, { sql, columns: COLUMNS })) {
        parts.push({ ...part, bytes: readFileSync(path) });
        rmSync(path);
      }
    }
    return parts;
  });
}

/** The file store that holds the Iceberg table. It reads the table after each commit, and watches each removal. */
export class Lakehouse {
  /** By address. */
  #files = new Map();
  #latest = { number: 0 };
  #expected = [];
  /** What the latest version that has been checked leads to. */
  #needed = new Set();
  #checks = Promise.resolve();
  #root;
  #world;

  constructor(world) {
    this.#world = world;
    this.#root = join(world.scratch.root, 'lakehouse');
  }

  fileStoreFor(worker) {
    const files = this.#files;
    const locate = (path) => join(this.#root, path);
    const entryOf = (address) => ({ path: address.slice(this.#root.length + 1), size: files.get(address).length });
    return {
      locate,
      stat: (path) => worker.read(() => (files.has(locate(path)) ? entryOf(locate(path)) : undefined)),
      async *list(folder) {
        yield await worker.read(() =>
          [...files.keys()].filter((key) => key.startsWith(`${locate(folder)}/`)).map(entryOf),
        );
      },
      async *read({ path }) {
        const bytes = await worker.read(() => files.get(locate(path)));
        if (bytes === undefined) throw fileChanged(path);
        yield bytes;
      },
      write: async (path, upload) => {
        const bytes = await buffer(await upload.open());
        this.#world.destinations.checkTrouble(ICEBERG_OUTPUT, false);
        await worker.write(() => files.set(locate(path), bytes));
      },
      create: (path, bytes) => worker.write(() => this.#create(locate(path), bytes)),
      remove: (path) => worker.write(() => this.#remove(locate(path))),
      close: async () => {},
    };
  }

  /** Writes the table to disk, and has PyIceberg read it. */
  async checkWith(py) {
    if (this.#latest.number === 0) return;
    for (const [address, bytes] of this.#files) {
      mkdirSync(dirname(address), { recursive: true });
      writeFileSync(address, bytes);
    }
    const lines = (await py.rows(this.#latest.address)).map(({ line }) => line);
    rmSync(this.#root, { recursive: true });
    this.#world.martModel.requireSame('the table as PyIceberg reads it', lines, this.#expected);
    this.#world.count('Iceberg table read by PyIceberg');
  }

  #create(address, bytes) {
    const world = this.#world;
    const number = versionOf(address);
    if (this.#files.has(address)) {
      if (number > 0) world.count('Iceberg commit overtaken');
      return false;
    }
    this.#files.set(address, bytes);
    if (number === 0) return true;
    if (number < this.#latest.number) {
      world.count('Iceberg version made again');
      return true;
    }
    const metadata = JSON.parse(bytes.toString());
    const current = metadata.snapshots.at(-1);
    const isNew = current['snapshot-id'] !== this.#latest.snapshot;
    this.#latest = { number, address, snapshot: current['snapshot-id'] };
    const batch = isNew ? current.summary['dogear.batch'] : undefined;
    world.note(batch ? 'Iceberg batch' : isNew ? 'Iceberg compaction' : 'Iceberg sweep', `v${number} ${batch ?? ''}`);
    if (batch) this.#expected = world.martModel.taken(batch, ICEBERG_OUTPUT, ICEBERG_OUTPUT);
    const [files, expected] = [new Map(this.#files), this.#expected];
    this.#later(async () => {
      const { lines, needed } = await readTable(files, metadata);
      this.#needed = needed.add(address);
      world.martModel.requireSame(`version ${number}`, lines, expected);
    });
    return true;
  }

  #remove(address) {
    if (this.#files.delete(address))
      this.#later(() =>
        this.#world.require(!this.#needed.has(address), `loss: ${address} was removed from under the table`),
      );
  }

  #later(check) {
    this.#checks = this.#checks
      .then(check)
      .catch((error) => this.#world.fail(`the table can't be read: ${error.stack}`));
  }
}

/** The current rows, and every file of every snapshot. Throws if one is missing. */
async function readTable(files, metadata) {
  const needed = new Set();
  const bytesOf = (address) => {
    if (!files.has(address)) throw new Error(`${address} is missing`);
    needed.add(address);
    return files.get(address);
  };
  let live = [];
  for (const { 'manifest-list': list } of metadata.snapshots) {
    live = [];
    for (const manifest of await parseManifestList(bytesOf(list), list)) {
      for (const { status, file } of await parseManifest(bytesOf(manifest.manifest_path), manifest, metadata))
        if (status !== 'deleted') live.push({ ...file, bytes: bytesOf(file.address) });
    }
  }
  const [rows, deleted] = [new Map(), []];
  for (const { address, content, bytes } of live) {
    const records = await parquetReadObjects({ file: new Uint8Array(bytes).buffer });
    for (const [position, record] of records.entries()) {
      if (content === 'data') rows.set(`${address} ${position}`, record.line);
      else deleted.push(`${record.file_path} ${record.pos}`);
    }
  }
  for (const place of deleted) rows.delete(place);
  return { lines: [...rows.values()], needed };
}
