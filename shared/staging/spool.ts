import type { ColumnType } from '../base/columns.ts';
import type { DuckDb } from '../formats/duckdb.ts';
import { duckType, quoteName } from '../formats/duckdb-sql.ts';
import { named, valueAs, widerType } from './column-types.ts';
import { type DuckRelation, relationOf } from './relation.ts';
import type { OutputColumn } from './staged.ts';

/** Gathers small tables in order, so that many of them make one part. */
export class Spool {
  /** The size of the files that the rows came from. */
  bytes = 0;
  readonly #db: DuckDb;
  #columns: OutputColumn[] = [];
  #lineage: boolean | undefined;
  #taken = 0;

  constructor(db: DuckDb) {
    this.#db = db;
  }

  get isEmpty(): boolean {
    return this.#lineage === undefined;
  }

  /** False if no type holds both a column's new values and those already gathered. */
  accepts({ columns, lineage }: DuckRelation): boolean {
    return (this.#lineage ?? lineage) === lineage && columns.every((column) => this.#typeFor(column) !== undefined);
  }

  async add(relation: DuckRelation, bytes: number): Promise<void> {
    const first = this.isEmpty;
    if (first) this.#columns = relation.columns.map((column) => ({ ...column }));
    else for (const column of relation.columns) await this.#makeRoomFor(column);
    const values = relation.columns.map((column) => {
      const { name, type } = named(this.#columns, column.name) ?? column;
      return `${valueAs(column, type)} AS ${quoteName(name)}`;
    });
    const rows = `SELECT ${values.join(', ')}${relation.lineage ? ', _file, _line' : ''} FROM (${relation.sql})`;
    await this.#db.run(first ? `CREATE TABLE ${this.#table} AS ${rows}` : `INSERT INTO ${this.#table} BY NAME ${rows}`);
    this.#lineage = relation.lineage;
    this.bytes += bytes;
  }

  /** Hands over whatever has been gathered, and starts again. */
  take(): { relation: DuckRelation; release(): Promise<void> } | undefined {
    if (this.#lineage === undefined) return undefined;
    const table = this.#table;
    const relation = relationOf(table, this.#columns, { lineage: this.#lineage });
    this.#taken++;
    this.#columns = [];
    this.#lineage = undefined;
    this.bytes = 0;
    return { relation, release: async () => void (await this.#db.run(`DROP TABLE ${table}`)) };
  }

  get #table(): string {
    return `spool_${this.#taken}`;
  }

  #typeFor({ name, type, untyped }: OutputColumn): ColumnType | undefined {
    const held = named(this.#columns, name);
    if (held === undefined || held.untyped || held.type === type) return type;
    if (untyped) return held.type;
    const both = [held.type, type];
    if (both.includes('text') && !both.includes('binary')) return 'text';
    return both.includes('double') ? undefined : widerType(held.type, type);
  }

  async #makeRoomFor(column: OutputColumn): Promise<void> {
    const held = named(this.#columns, column.name);
    const name = quoteName((held ?? column).name);
    const type = this.#typeFor(column) ?? column.type;
    if (held === undefined) {
      await this.#db.run(`ALTER TABLE ${this.#table} ADD COLUMN ${name} ${duckType(type)}`);
      this.#columns.push({ ...column });
    } else if (!column.untyped) {
      const value = valueAs(held, type);
      if (type !== held.type)
        await this.#db.run(`ALTER TABLE ${this.#table} ALTER ${name} TYPE ${duckType(type)} USING ${value}`);
      this.#columns[this.#columns.indexOf(held)] = { name: held.name, type };
    }
  }
}
