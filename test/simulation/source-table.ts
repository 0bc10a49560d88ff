import { createHash } from 'node:crypto';
import { sqlSyntax } from '../../shared/project/sql/syntax.ts';
import { SECOND } from './scheduler.ts';

const COLUMNS = {
  id: { name: 'id', type: 'integer', nativeType: 'bigint', nullable: false, kind: 'number' },
  at: {
    name: 'at',
    type: 'timestamptz',
    nativeType: 'timestamptz(0)',
    nullable: true,
    kind: 'date-time',
    time: 'zoned',
  },
  note: { name: 'note', type: 'text', nativeType: 'text', nullable: false, kind: 'text' },
};

/** The kinds of table that a seed may have. */
export const LAYOUTS = {
  ids: { columns: ['id', 'note'], bookmark: ['id'] },
  keyless: { columns: ['at', 'note'], bookmark: ['at'] },
  keyed: { columns: ['id', 'at', 'note'], bookmark: ['at'] },
  tuple: { columns: ['id', 'at', 'note'], bookmark: ['at', 'id'] },
};

export const wholeSecond = (time) => time - (time % SECOND);

/** A row holds numbers, and a time is in milliseconds. */
export function cellText(name, value) {
  if (value === null) return '';
  return name === 'at' ? new Date(value).toISOString().replace('.000', '') : String(value);
}

export function compareLists(values, limits) {
  const index = limits.findIndex((limit, at) => values[at] !== limit);
  return index < 0 ? 0 : values[index] - limits[index];
}

/** A table in a database with transactions: a row is stamped when its transaction begins, and seen once it commits. */
export class SourceTable {
  /** What a reader sees. */
  rows = [];
  open = [];
  lastId = 0;
  #serial = 0;
  #committed = new Map();
  #world;

  constructor(world, layout) {
    this.#world = world;
    this.layout = layout;
    this.bookmark = LAYOUTS[layout].bookmark;
  }

  /** Every row with this line that was ever committed. */
  committed(line) {
    return this.#committed.get(line) ?? [];
  }

  begin() {
    const transaction = { id: String(++this.#serial), began: this.#world.scheduler.now, rows: [] };
    this.open.push(transaction);
    return transaction;
  }

  /** `replaces`: the row that this is an update of. `mayBeMissed`: it is backdated further than a lookback reaches. */
  write(transaction, { at = wholeSecond(transaction.began), note = `n${++this.#serial}`, replaces, mayBeMissed } = {}) {
    const row = { id: replaces?.id ?? ++this.lastId, at, note, replaces, mayBeMissed, fingerprints: {} };
    row.cells = { id: String(row.id), at: cellText('at', at), note };
    row.line = LAYOUTS[this.layout].columns.map((name) => row.cells[name]).join();
    row.position = this.bookmark.some((name) => row[name] === null) ? null : this.bookmark.map((name) => row[name]);
    transaction.rows.push(row);
    return row;
  }

  end(transaction, commits) {
    this.open = this.open.filter((other) => other !== transaction);
    for (const row of commits ? transaction.rows : []) {
      row.since = this.#world.tick();
      this.rows = [...this.rows.filter((other) => other !== row.replaces), row];
      this.#committed.set(row.line, [...this.committed(row.line), row]);
    }
  }

  openFor(worker) {
    const { columns } = LAYOUTS[this.layout];
    const primaryKey = columns.filter((name) => name === 'id');
    const description = { columns: columns.map((name) => COLUMNS[name]), primaryKey, autoIncrement: primaryKey[0] };
    return {
      syntax: sqlSyntax.postgres,
      describe: () => worker.read(() => description),
      source: (request) => this.#source(worker, request),
      close: async () => {},
    };
  }

  #source(worker, { bookmarkColumns, tieBreakers }) {
    const order = [...bookmarkColumns, ...tieBreakers];
    const query = (selection, answer) => worker.read(() => answer(this.#select(order, selection)));
    const cells = (row, names) => row && names.map((name) => row.cells[name]);
    return {
      now: () => worker.read(() => this.#world.scheduler.instant()),
      ceiling: async () => undefined,
      largest: (bounds) => query(bounds, (rows) => cells(rows.at(-1), bookmarkColumns)),
      nth: (bounds, skip) => query(bounds, (rows) => cells(rows[skip], order)),
      nthLast: (bounds, skip) => query(bounds, (rows) => cells(rows.at(-1 - skip), bookmarkColumns)),
      blindSpot: async () => (this.layout === 'ids' ? undefined : { reason: 'an application may stamp the column' }),
      counter: () => worker.read(() => ({ next: String(this.lastId + 1) })),
      count: (selection) => query(selection, (rows) => rows.length),
      digest: (selection, columns) => query(selection, (rows) => digestOf(rows, columns)),
      read({ selection, columns, fingerprints = [] }) {
        let count = 0;
        const line = (row) => `${[...fingerprints.map((names) => fingerprint(row, names)), ...cells(row, columns)]}\n`;
        async function* bytes() {
          const rows = await query(selection, (found) => found);
          const half = rows.length >> 1;
          for (const some of [rows.slice(0, half), rows.slice(half)]) yield Buffer.from(some.map(line).join(''));
          count = rows.length;
        }
        return { bytes: bytes(), rows: () => count };
      },
      openTransactions: () => worker.read(() => this.#openTransactions()),
      advise: async () => [],
    };
  }

  #select(order, selection) {
    if (selection === 'nulls') return this.rows.filter(({ position }) => position === null);
    const key = (row) => order.map((name) => row[name]);
    const tests = selection.map(({ op, values }) => {
      const limits = values.map((text, index) => (order[index] === 'at' ? Date.parse(text) : Number(text)));
      return (row) => {
        const sign = compareLists(key(row), limits);
        return sign === 0 ? op.endsWith('=') : op.startsWith(sign > 0 ? '>' : '<');
      };
    });
    return this.rows
      .filter((row) => row.position !== null && tests.every((holds) => holds(row)))
      .sort((a, b) => compareLists(key(a), key(b)));
  }

  #openTransactions() {
    const idle = this.open.find(({ rows }) => rows.length === 0);
    const writers = this.open.filter(({ rows }) => rows.length > 0).map(({ id }) => id);
    if (writers.length > 0) this.#world.count('read beside an open transaction');
    return { writers, since: idle && new Date(idle.began).toISOString() };
  }
}

function fingerprint(row, names) {
  row.fingerprints[names] ??= createHash('md5')
    .update(names.map((name) => row.cells[name]).join())
    .digest('hex');
  return row.fingerprints[names];
}

function digestOf(rows, names) {
  const sum = rows.reduce((total, row) => total + BigInt(`0x${fingerprint(row, names).slice(0, 15)}`), 0n);
  return { rows: rows.length, sum: String(sum) };
}
