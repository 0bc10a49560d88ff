import { expect, it, onTestFinished } from 'vitest';
import { Random } from '../simulation/random.ts';
import { jsonl, scenario } from '../support/scenario.ts';
import { withTestClock } from '../support/scenario-clock.ts';
import { freshMysql } from '../support/servers/mysql.ts';
import { needs } from '../support/servers/needs.ts';
import { freshPostgres } from '../support/servers/postgres.ts';

const SEEDS = Array.from({ length: Number(process.env.DOGEAR_SEEDS ?? 3) }, (_, index) => index + 1);
const STEPS = 60;

/** Each kind of column, from its narrowest type to its widest, and a value for it. */
const KINDS = [
  { types: ['smallint', 'int', 'bigint'], value: (n) => n },
  { types: ['decimal(8,2)', 'decimal(12,2)', 'decimal(16,4)'], value: (n) => `${n}.25` },
  { types: ['varchar(10)', 'varchar(40)', 'text'], value: (n) => `'v${n}'` },
];

const SYSTEMS = {
  postgres: {
    fresh: freshPostgres,
    time: 'timestamptz',
    stamps: ['now()', "now() - interval '5 minutes'"],
    retype: (name, type) => `alter ${name} type ${type}`,
    rewrites: ['alter table orders alter id type bigint', 'cluster orders using orders_pkey', 'vacuum full orders'],
  },
  mysqld: {
    fresh: freshMysql,
    time: 'datetime(6)',
    stamps: ['now(6)', 'now(6) - interval 5 minute'],
    retype: (name, type) => `modify ${name} ${type}`,
    rewrites: ['alter table orders modify id bigint', 'alter table orders force'],
  },
};

/** Writes and migrates a table at random. Every write gives its row a new `version`. */
class Shop {
  columns = [];
  #open = [];
  #committed = [];
  #count = 0;

  constructor(system, database, random) {
    Object.assign(this, { system, database, random });
  }

  async create() {
    await this.database.query(`create table orders (id int primary key, version int, at ${this.system.time} null)`);
    for (const _ of KINDS) await this.#addColumn();
  }

  /** Inserts or updates a row, in a transaction that is left open if it is to be committed late. */
  async write(late) {
    const { random, system } = this;
    const version = ++this.#count;
    const isUpdate = this.#committed.length > 0 && random.chance(0.4);
    const id = isUpdate ? this.#committed.splice(random.below(this.#committed.length), 1)[0] : version;
    const at = random.pick(isUpdate ? system.stamps : [...system.stamps, 'null']);
    const cells = [
      ['version', version],
      ['at', at],
      ...this.columns.map(({ name, kind }) => [name, kind.value(version)]),
    ];
    const sql = isUpdate
      ? `update orders set ${cells.map((cell) => cell.join(' = '))} where id = ${id}`
      : `insert into orders (id, ${cells.map(([name]) => name)}) values (${id}, ${cells.map(([, value]) => value)})`;
    const session = late ? await this.database.session() : this.database.query;
    await session(late ? `begin; ${sql}` : sql);
    if (late) this.#open.push({ session, id });
    else this.#committed.push(id);
  }

  async commit(count = this.#open.length) {
    for (const { session, id } of this.#open.splice(0, count)) {
      await session('commit');
      this.#committed.push(id);
    }
  }

  /** A migration waits for open transactions, so they commit first. */
  async migrate() {
    await this.commit();
    const { random, system, database } = this;
    const column = random.pick(this.columns);
    const alter = (sql) => database.query(`alter table orders ${sql}`);
    const change = column === undefined ? 'add' : random.pick(['add', 'drop', 'rename', 'widen', 'rewrite']);
    if (change === 'add') await this.#addColumn();
    if (change === 'rewrite') await database.query(random.pick(system.rewrites));
    if (change === 'drop') {
      await alter(`drop ${column.name}`);
      this.columns = this.columns.filter((other) => other !== column);
    }
    if (change === 'rename') {
      const name = `c${++this.#count}`;
      await alter(`rename column ${column.name} to ${name}`);
      Object.assign(column, { name, since: this.#count });
    }
    if (change === 'widen' && column.width < 2)
      await alter(system.retype(column.name, column.kind.types[++column.width]));
  }

  async #addColumn() {
    const kind = this.random.pick(KINDS);
    const name = `c${++this.#count}`;
    await this.database.query(`alter table orders add ${name} ${kind.types[0]} default ${kind.value(0)}`);
    this.columns.push({ name, kind, width: 0, since: this.#count });
  }

  /** What must be right of each row: its version, and the columns that had their names when it was written. */
  essentials(rows) {
    const plain = (value) => String(value).replace(/(\.\d*[1-9])0+$/, '$1');
    return rows
      .map((row) => {
        const columns = this.columns.filter(({ since }) => since < Number(row.version));
        return [row.id, row.version, ...columns.map(({ name }) => row[name])].map(plain).join();
      })
      .sort();
  }
}

for (const [program, system] of Object.entries(SYSTEMS)) {
  needs(program)(`writers, late commits, runs and migrations together, on ${program}`, () => {
    it.each(SEEDS)('leave the outputs equal to the source, with seed %i', async (seed) => {
      const random = new Random(seed);
      const database = await system.fresh();
      onTestFinished(database.close);
      const shop = new Shop(system, database, random);
      await shop.create();
      const bookmark = random.pick([{ column: 'at' }, { columns: ['at', 'id'] }]);
      const pipeline = {
        inputs: { rows: { connection: 'shop', table: 'orders', bookmark } },
        outputs: { log: jsonl('log'), copy: { connection: 'shop', table: 'copy', mode: 'merge', key: ['id'] } },
      };
      const type = program === 'mysqld' ? 'mysql' : program;
      const app = withTestClock(await scenario(pipeline, { shop: { type, url: database.url } }));

      // A migration in the middle of a run may fail that run, which then moves nothing.
      const migrateDuringRun = async () => {
        const { reached, release } = app.holdNext('Load');
        const ended = app.run();
        await Promise.race([reached, ended]);
        await shop.migrate();
        release();
        await ended;
      };
      const steps = [
        ...Array(6).fill(() => shop.write(false)),
        ...Array(3).fill(() => shop.write(true)),
        ...Array(3).fill(() => app.load()),
        ...Array(2).fill(() => shop.migrate()),
        () => shop.commit(1),
        migrateDuringRun,
      ];
      await shop.write(false);
      for (let step = 0; step < STEPS; step++) await random.pick(steps)();
      await shop.commit();
      await app.load();
      expect((await app.load()).inputs.rows.rows).toBe(0);

      const source = shop.essentials(await database.query('select * from orders'));
      expect(shop.essentials(await database.query('select * from copy'))).toEqual(source);
      const log = app.rows('log').sort((a, b) => a.version - b.version);
      expect(log.filter(({ version }, index) => version === log[index - 1]?.version)).toEqual([]);
      expect(shop.essentials([...new Map(log.map((row) => [row.id, row])).values()])).toEqual(source);
    });
  });
}
