import { ICEBERG_OUTPUT, MART_OUTPUTS, placeOf } from './deployment.ts';
import { surplus } from './model.ts';
import { keyIn } from './staging.ts';

const [[MERGED], [REPLACED_TABLE, REPLACED_FILES]] = [MART_OUTPUTS.merge, MART_OUTPUTS.replace];

/** The price lists that are always there, though they are rewritten. */
export const STANDING_LISTS = ['prices/a.csv', 'prices/b.csv'];

/** What the outputs that merge or replace should hold, worked out from the sources and the order of the batches. */
export class MartModel {
  /** By batch id: the price lines that it read, if it read any. */
  #prices = new Map();
  /** By table: the lines that it should hold. */
  #tables = new Map();
  /** `batch/output`, for each that a table has taken. */
  #taken = new Set();
  /** By folder: the batch that was sealed for it last. */
  #latest = new Map();
  /** By path: when a file was written for a batch that was already over. */
  #lateFiles = new Map();
  #world;

  constructor(world) {
    this.#world = world;
  }

  /** `since`: when its run took the claim. */
  sealed(id, lines, since) {
    if (lines === undefined) return;
    const world = this.#world;
    const paths = lines.map((line) => line.split('@')[0]);
    const untouched = [...world.prices.files.values()].filter((file) => file.since < since).map(({ line }) => line);
    const lacks = [...surplus(untouched, lines), ...surplus(STANDING_LISTS, paths)];
    world.require(lacks.length === 0, `loss: batch ${id} would replace everything, and lacks ${lacks.join(' ')}`);
    const isSound = new Set(paths).size === paths.length && lines.every((line) => world.prices.everHeld(line));
    world.require(isSound, `duplicate: batch ${id} holds ${lines.join(' ')}`);
    this.#prices.set(id, { lines, since });
    this.#latest.set(placeOf(REPLACED_FILES, this.#batch(id).values), id);
  }

  tableWritten(id, output) {
    const table = placeOf(output, this.#batch(id).values);
    this.requireSame(table, this.#world.mart.linesIn(table), this.taken(id, output, table));
  }

  /** Gives the lines that a table should hold, now that it has taken a batch. */
  taken(id, output, table) {
    const { lines, fate, skipped } = this.#batch(id);
    const isDue = fate === 'sealed' || (fate === 'committed' && skipped.includes(output));
    this.#world.require(
      isDue && !this.#taken.has(`${id}/${output}`),
      `${table} took the ${fate} batch ${id} out of turn`,
    );
    this.#taken.add(`${id}/${output}`);
    const expected = output === REPLACED_TABLE ? this.#prices.get(id).lines : this.#merged(table, lines.rows);
    this.#tables.set(table, expected);
    return expected;
  }

  fileWritten(id, path) {
    const { fate } = this.#batch(id);
    this.#world.require(fate !== 'dropped', `${path} was written for a dropped batch`);
    if (fate === 'committed') this.#lateFiles.set(path, this.#world.tick());
  }

  fileRemoved(id, path) {
    const { values, skipped } = this.#batch(id);
    const isCurrent = this.#latest.get(placeOf(REPLACED_FILES, values)) === id && !skipped.includes(REPLACED_FILES);
    this.#world.require(!isCurrent, `loss: ${path} was removed, and nothing takes its place`);
  }

  committed(id) {
    const world = this.#world;
    const { lines, skipped } = this.#batch(id);
    const { mart } = world.deployment.settings;
    const merges = (mart === 'merge' || mart === 'iceberg') && lines.rows.length > 0;
    const due = [...(merges ? MART_OUTPUTS[mart] : []), ...(this.#prices.has(id) ? MART_OUTPUTS.replace : [])];
    for (const output of due.filter((one) => !skipped.includes(one))) {
      world.count(`${output} checked`);
      if (output === REPLACED_FILES) this.#checkFolder(id);
      else world.require(this.#taken.has(`${id}/${output}`), `loss: ${output} never took the committed batch ${id}`);
    }
  }

  dropped(id) {
    for (const output of [MERGED, ICEBERG_OUTPUT, REPLACED_TABLE])
      this.#world.require(!this.#taken.has(`${id}/${output}`), `${output} took the dropped batch ${id}`);
  }

  /** After a run with nothing going on beside it, the replaced outputs are the source, and hold nothing else. */
  checkCopies(values) {
    const { prices, mart } = this.#world;
    const source = [...prices.files.values()].map(({ line }) => line);
    const [table, folder] = MART_OUTPUTS.replace.map((output) => placeOf(output, values));
    this.requireSame(table, mart.linesIn(table), source);
    this.requireSame(
      folder,
      mart.filesIn(folder).flatMap(({ lines }) => lines),
      source,
    );
  }

  #batch(id) {
    return this.#world.model.batches.get(id);
  }

  /** A batch's rows win over what is there. Among them, the version that was committed last wins. */
  #merged(table, lines) {
    const since = (line) => this.#world.table.committed(line).at(-1).since;
    const all = [...(this.#tables.get(table) ?? []), ...lines.toSorted((a, b) => since(a) - since(b))];
    return [...new Map(all.map((line) => [keyIn(line), line])).values()];
  }

  /** Only a late worker's file, written after the run began, may be left beside the batch's own. */
  #checkFolder(id) {
    const { lines, since } = this.#prices.get(id);
    const folder = placeOf(REPLACED_FILES, this.#batch(id).values);
    const files = this.#world.mart.filesIn(folder).filter(({ path }) => !(this.#lateFiles.get(path) > since));
    this.requireSame(
      folder,
      files.flatMap((file) => file.lines),
      lines,
    );
  }

  requireSame(place, held, expected) {
    const [lacks, extra] = [surplus(expected, held), surplus(held, expected)];
    this.#world.require(lacks.length + extra.length === 0, `${place} lacks [${lacks}] and has [${extra}] too often`);
  }
}
