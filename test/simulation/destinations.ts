import { Failed } from '../../shared/base/errors.ts';
import { DataRefused } from '../../shared/connectors/databases/table-writer.ts';
import { linesOf } from './staging.ts';
import { passingFault } from './worker.ts';

const COLUMNS = [{ name: 'line', type: 'text', capacity: { kind: 'other' } }];

/** A database and a file store for the outputs, which keep what they are given and are sometimes out of order. */
export class Destinations {
  /** By output: `{ how, until }`. */
  troubles = new Map();
  #receipts = new Map();
  /** By batch and output, then by the file's path or the transaction's number. */
  #held = new Map();
  /** The record of who appends: paths in the file store, and `place/mark` for tables. */
  #marks = new Set<string>();
  #world;

  constructor(world) {
    this.#world = world;
  }

  received(batch, output) {
    return [...(this.#held.get(`${batch}/${output}`)?.values() ?? [])].flat();
  }

  isVoid(batch, output) {
    return this.#receipts.get(`${batch}/${output}`)?.status === 'void';
  }

  tableWriterFor(worker) {
    const idOf = ({ batch, output }) => `${batch}/${output}`;
    const once = (key, receipt, apply) =>
      worker.write(() => {
        if (this.#receipts.has(idOf(key))) return;
        this.#receipts.set(idOf(key), receipt);
        apply?.();
      });
    return {
      columns: async () => COLUMNS,
      receipt: (key) => worker.read(() => this.#receipts.get(idOf(key))),
      // `elsewhere` applies the rows to a table that is kept somewhere else.
      apply: async (key, loads, elsewhere) => {
        const lines = [];
        for (const { rows } of loads) for await (const group of rows) lines.push(...group.flat());
        this.checkTrouble(key.output, true);
        const hold = () => this.#hold(key.batch, key.output, this.#world.tick(), lines);
        await once(key, { status: 'applied' }, elsewhere ?? hold);
      },
      markVoid: (key, reason) => once(key, { status: 'void', reason }),
      marks: (_, place) => worker.read(() => this.#marksUnder(place).map((path) => path.slice(place.length + 1))),
      addMark: (_, place, mark) => worker.write(() => this.#marks.add(`${place}/${mark}`)),
      removeMarks: (_, place, marks) => worker.write(() => marks.map((mark) => this.#marks.delete(`${place}/${mark}`))),
      close: async () => {},
    };
  }

  fileStoreFor(worker) {
    return {
      locate: (path) => path,
      list: (folder) => this.#listMarks(worker, folder),
      remove: (path) => worker.write(() => this.#marks.delete(path)),
      write: async (path, upload) => {
        if (path.includes('_dogear/')) return worker.write(() => this.#marks.add(path));
        const [, batch, output] = /part-(.+)-(\w+)-\d+\.jsonl$/.exec(path);
        const lines = linesOf(Buffer.concat(await upload.open()));
        this.checkTrouble(output, false);
        await worker.write(() => this.#hold(batch, output, path, lines));
      },
      close: async () => {},
    };
  }

  #marksUnder(folder) {
    return [...this.#marks].filter((path) => path.startsWith(`${folder}/`));
  }

  async *#listMarks(worker, folder) {
    yield await worker.read(() => this.#marksUnder(folder).map((path) => ({ path })));
  }

  #hold(batch, output, place, lines) {
    const id = `${batch}/${output}`;
    this.#held.set(id, (this.#held.get(id) ?? new Map()).set(place, lines));
    this.#world.model.outputWritten(batch, output);
  }

  checkTrouble(output, mayRefuse) {
    const { how, until = 0 } = this.troubles.get(output) ?? {};
    if (until <= this.#world.scheduler.now) return;
    const refuses = how === 'refusing' && mayRefuse;
    this.#world.note(refuses ? 'output refused' : 'output down', output);
    if (refuses) throw new DataRefused('a constraint failed');
    throw how === 'flaky' ? passingFault() : new Failed('SIMULATED', 'The output is down');
  }
}
