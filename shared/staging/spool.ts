import type { ColumnType } from '../base/columns.ts';
import type { DuckDb } from '../formats/duckdb.ts';
import { duckType, quoteName } from '../formats/duckdb-sql.ts';
import { named, valueAs, widerType } from './column-types.ts';
import { type DuckRelation, relationOf } from './relation.ts';
import type { OutputColumn } from './staged.ts';

/** Rows, and a function that frees what they are read from. */
export interface OwnedRows {
  relation: DuckRelation;
  release(): Promise<void>;
}

/** Does work that reads a relation's rows, and puts any failure into words. */
type Explaining = (relation: DuckRelation, work: () => Promise<void>) => Promise<void>;

/** Gathers small tables in order, so that many of them make one part. */
export class Spool {
  /** The size of the files that the rows came from. */
  bytes = 0;
  readonly #db: DuckDb;
  readonly #explaining: Explaining;
  /** The first table is copied only once another follows it. Most runs have just one. */
  #only: OwnedRows | undefined;
  #columns: OutputColumn[] = [];
  #lineage: boolean | undefined;
  #taken = 0;

  constructor(db: DuckDb, explaining: Explaining) {
    this.#db = db;
    this.#explaining = explaining;
  }

  /** False if no type holds both a column's new values and those already gathered. */
  accepts({ columns, lineage }: DuckRelation): boolean {
    return (this.#lineage ?? lineage) === lineage && columns.every((column) => this.#typeFor(column) !== undefined);
  }

  async add(rows: OwnedRows, bytes: number): Promise<void> {
    this.bytes += bytes;
    if (this.#lineage === undefined) {
      this.#only = rows;
      this.#columns = rows.relation.columns.map((column) => ({ ...column }));
      this.#lineage = rows.relation.lineage;
      return;
    }
    if (this.#only !== undefined) await this.#copy(this.#only, `CREATE TABLE ${this.#table} AS`);
    this.#only = undefined;
    await this.#copy(rows, `INSERT INTO ${this.#table} BY NAME`);
  }

  /** Hands over whatever has been gathered, and starts again. */
  take(): OwnedRows | undefined {
    if (this.#lineage === undefined) return undefined;
    const table = this.#table;
    const gathered = this.#only ?? {
      relation: relationOf(table, this.#columns, { lineage: this.#lineage }),
      release: async () => void (await this.#db.run(`DROP TABLE ${table}`)),
    };
    this.#taken++;
    this.#only = undefined;
    this.#columns = [];
    this.#lineage = undefined;
    this.bytes = 0;
    return gathered;
  }

  async #copy({ relation, release }: OwnedRows, statement: string): Promise<void> {
    await this.#explaining(relation, async () => {
      for (const column of relation.columns) await this.#makeRoomFor(column);
      const values = relation.columns.map((column) => {
        const { name, type } = named(this.#columns, column.name) ?? column;
        return `${valueAs(column, type)} AS ${quoteName(name)}`;
      });
      const lineage = relation.lineage ? ', _file, _line' : '';
      await this.#db.run(`${statement} SELECT ${values.join(', ')}${lineage} FROM (${relation.sql})`);
    });
    await release();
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
