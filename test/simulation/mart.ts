import { linesOf } from './staging.ts';

const COLUMNS = ['line', 'key'].map((name) => ({ name, type: 'text', capacity: { kind: 'other' } }));

/** The tables and folders of the outputs that merge or replace. Each does just what it is told, at the moment of the write. */
export class Mart {
  /** By name: a list of `[line, key]`. */
  #tables = new Map();
  /** By path: `{ batch, lines }`. */
  #files = new Map();
  #world;

  constructor(world) {
    this.#world = world;
  }

  linesIn(table) {
    return (this.#tables.get(table) ?? []).map(([line]) => line);
  }

  filesIn(folder) {
    return [...this.#files]
      .filter(([path]) => path.startsWith(`${folder}/`))
      .map(([path, file]) => ({ path, ...file }));
  }

  tableWriterFor(worker) {
    const writer = this.#world.destinations.tableWriterFor(worker);
    return {
      ...writer,
      columns: async () => COLUMNS,
      apply: async (key, [load]) => {
        const rows = [];
        for await (const group of load.rows) rows.push(...group);
        await writer.apply(key, [], () => this.#apply(key, load, rows));
      },
    };
  }

  fileStoreFor(worker) {
    const { destinations, martModel } = this.#world;
    const filesIn = (folder) => this.filesIn(folder);
    return {
      locate: (path) => path,
      stat: (path) => worker.read(() => this.#files.get(path) && { path }),
      async *list(folder) {
        yield await worker.read(() => filesIn(folder));
      },
      write: async (path, upload) => {
        const [, batch, output] = /part-(.+)-(\w+)-\d+\.jsonl$/.exec(path);
        const lines = linesOf(Buffer.concat(await upload.open()));
        destinations.checkTrouble(output, false);
        await worker.write(() => {
          martModel.fileWritten(batch, path);
          this.#files.set(path, { batch, lines });
        });
      },
      remove: (path) =>
        worker.write(() => {
          if (this.#files.has(path)) martModel.fileRemoved(this.#files.get(path).batch, path);
          this.#files.delete(path);
        }),
      close: async () => {},
    };
  }

  #apply({ batch, output }, { table, mode, key, columns }, rows) {
    const before = mode === 'replace' ? [] : (this.#tables.get(table.name) ?? []);
    const keyOf = (cells) => key.map((name) => cells[columns.findIndex((column) => column.name === name)]).join();
    const all = [...before, ...rows];
    const after = mode === 'merge' ? [...new Map(all.map((cells) => [keyOf(cells), cells])).values()] : all;
    if (after.length < all.length) this.#world.count('row replaced by a merge');
    this.#tables.set(table.name, after);
    this.#world.martModel.tableWritten(batch, output);
  }
}
