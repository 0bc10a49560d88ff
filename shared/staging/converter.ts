import { sumBy } from 'es-toolkit';
import { awaitedLater } from '../base/awaited-later.ts';
import { atNode } from '../base/errors.ts';
import { CORES, type DuckDb } from '../formats/duckdb.ts';
import { quoteName } from '../formats/duckdb-sql.ts';
import { PART_BYTES, SMALL_TABLE, type Table } from '../formats/table.ts';
import { csvQuery } from '../formats/write/csv-query.ts';
import { asTextSql } from '../formats/write/spelling.ts';
import type { Filter, Input, Output } from '../project/model.ts';
import { BadRows } from './bad-rows.ts';
import { named, plainColumn } from './column-types.ts';
import { openTrailStage, type TrailStage, withCarried } from './compare/trail.ts';
import type { Conforming } from './conform.ts';
import { conversionFailure } from './conversion-failure.ts';
import { withDeclaredTypes } from './declared-types.ts';
import { type ApplyFilter, compileFilter } from './filters.ts';
import { nodesBelow } from './flow.ts';
import { type OutputStage, openOutputStage } from './output-stage.ts';
import type { PartStore } from './part-store.ts';
import { countRows, type DuckRelation, heldValue, refuseClashes, relationOf } from './relation.ts';
import { type OwnedRows, Spool } from './spool.ts';
import type { OutputColumn, Part, PartRules, Staged, Trail } from './staged.ts';

const SAMPLE_ROWS = 20;

interface OutputWork {
  output: Output;
  stage: OutputStage;
  trail: TrailStage;
}

/** What one table gave one output. There are no `parts` if only trails are wanted. */
interface WrittenTable {
  output: Output;
  parts?: Part[];
  trail?: Trail;
}

/** A table whose parts are being written. */
interface Conversion {
  /** The rows that leave each node. */
  relations: Map<string, DuckRelation>;
  written: Promise<WrittenTable[]>;
  /** Frees what the rows are read from. */
  release(): Promise<void>;
}

/**
 * Takes tables through the filters to each output's parts, and keeps the tally in `staged`. Tables are shaped and
 * tallied in their order, and written side by side. Each call must end before the next.
 */
export class Converter {
  readonly #work: Conforming;
  readonly #db: DuckDb;
  readonly #staged: Staged;
  readonly #spool: Spool;
  readonly #badRows: BadRows;
  readonly #filters: [Filter, ApplyFilter][] = [];
  readonly #outputs: OutputWork[] = [];
  /** Every column that the input has had, so that a filter still works on a file that lacks one. */
  readonly #seen: OutputColumn[] = [];
  readonly #started: Conversion[] = [];
  /** Freeing a table's files can take long, and the next needn't wait for it. */
  #releasing: Promise<void> = Promise.resolve();

  private constructor(work: Conforming, store: PartStore, staged: Staged) {
    this.#badRows = new BadRows(work, store, staged, () => this.#waitUntilFewerThan(1));
    this.#work = work;
    this.#db = work.db;
    this.#staged = staged;
    this.#spool = new Spool(work.db, (rows, copy) => this.#explaining(new Map([[work.options.input, rows]]), copy));
  }

  static async open(work: Conforming, store: PartStore, staged: Staged): Promise<Converter> {
    const { context, options, db } = work;
    const converter = new Converter(work, store, staged);
    const { filters, outputs } = nodesBelow(context.pipeline, options.input);
    for (const filter of filters) {
      converter.#filters.push([filter, await atNode(filter.name, () => compileFilter(db, context.variables, filter))]);
    }
    for (const output of outputs) {
      const rules = options.outputs[output.name] as PartRules | 'copies';
      if (rules === 'copies') continue;
      await atNode(output.name, async () => {
        const stage = await openOutputStage(work, store, output, rules);
        converter.#outputs.push({ output, stage, trail: await openTrailStage(work, store, output) });
      });
    }
    return converter;
  }

  /** `size` is that of the table's files. `release` is called once they are no longer needed. */
  async add(table: Table, size: number, release: () => Promise<void>): Promise<void> {
    const { input } = this.#work.options;
    if (table.columns.length === 0) return release();
    refuseClashes(table.columns, input);
    const relation = relationOfTable(await this.#keepingSpelling(table), size);
    const rows = { relation, release };
    const small = size < SMALL_TABLE;
    if (!small || !this.#spool.accepts(relation)) await this.#startSpooled();
    const takesEveryCore = table.kind === 'query' && table.takesEveryCore === true;
    if (!small) return takesEveryCore ? this.#convertOnEveryCore(rows) : this.#start(rows);
    await this.#spool.add(rows, size);
    if (this.#spool.bytes >= PART_BYTES) await this.#startSpooled();
  }

  async finish(): Promise<void> {
    await this.#startSpooled();
    await this.#waitUntilFewerThan(1);
    await this.#releasing;
  }

  /** Resolves once nothing is being written, whether or not it worked. */
  async idle(): Promise<void> {
    await Promise.allSettled([...this.#started.map(({ written }) => written), this.#releasing]);
  }

  /** Where an output holds a column as text, its numbers must stay as they were written. */
  async #keepingSpelling(table: Table): Promise<Table> {
    if (table.kind === 'csv' || table.spelled === undefined || this.#work.options.test) return table;
    const texts: { name: string }[] = [];
    for (const { output, stage } of this.#outputs)
      texts.push(...(await atNode(output.name, async () => (await stage.rules.textColumns?.()) ?? [])));
    const kept = table.spelled.names.filter((name) => named(texts, name));
    return {
      ...table,
      sql: table.spelled.sql,
      columns: table.columns.map(({ name, type }) => ({ name, type: kept.includes(name) ? 'numeric' : type })),
    };
  }

  async #convertOnEveryCore(rows: OwnedRows): Promise<void> {
    await this.#waitUntilFewerThan(1);
    await this.#db.withCores(CORES, () => this.#start(rows).then(() => this.#waitUntilFewerThan(1)));
  }

  async #startSpooled(): Promise<void> {
    const gathered = this.#spool.take();
    if (gathered !== undefined) await this.#start(gathered);
  }

  async #start({ relation: source, release }: OwnedRows): Promise<void> {
    await this.#waitUntilFewerThan(CORES);
    const { input, test, isRestaging } = this.#work.options;
    const { context } = this.#work;
    const relations = new Map([[input, source]]);
    const rowsOf = (node: string): DuckRelation => relations.get(node) ?? source;
    const trails = new Map<string, () => Promise<Trail | undefined>>();
    await this.#explaining(relations, async () => {
      const typed = await withDeclaredTypes(
        isRestaging ? undefined : context.pipeline.inputs[input],
        source,
        this.#badRows,
      );
      const seen = this.#withSeenColumns(typed);
      const isTraced = this.#outputs.some(({ trail }) => trail.needsCarried);
      relations.set(input, isTraced ? withCarried(seen, context.pipeline.inputs[input] as Input) : seen);
      for (const [{ name, from }, apply] of this.#filters) relations.set(name, await apply(rowsOf(from)));
      for (const { output, stage, trail } of this.#outputs) {
        const from = rowsOf(output.from);
        const taken = await this.#badRows.without(output.name, from, stage.rules.valueRules?.(from.columns) ?? []);
        const { delivered, write } = await trail.prepare({ source: rowsOf(input), passed: from, taken });
        trails.set(output.name, write);
        relations.set(output.name, this.#writesParts ? await stage.shape(delivered) : taken);
      }
    });
    const written = test ? Promise.resolve([]) : awaitedLater(this.#write(rowsOf, trails));
    this.#started.push({ relations, written, release });
  }

  get #writesParts(): boolean {
    return this.#work.options.trails?.withoutParts !== true;
  }

  async #write(
    rowsOf: (node: string) => DuckRelation,
    trails: Map<string, () => Promise<Trail | undefined>>,
  ): Promise<WrittenTable[]> {
    const written: WrittenTable[] = [];
    for (const { output, stage } of this.#outputs) {
      const parts = this.#writesParts ? await stage.write(rowsOf(output.name)) : undefined;
      written.push({ output, parts, trail: await trails.get(output.name)?.() });
    }
    return written;
  }

  async #waitUntilFewerThan(count: number): Promise<void> {
    while (this.#started.length >= count) {
      const oldest = this.#started.shift() as Conversion;
      await this.#explaining(oldest.relations, () => this.#tally(oldest));
      await this.#releasing;
      this.#releasing = awaitedLater(oldest.release());
    }
  }

  async #tally({ relations, written }: Conversion): Promise<void> {
    const { test, input } = this.#work.options;
    const counts = new Map<string, number>();
    for (const { output, parts, trail } of await written) {
      this.#staged.parts[output.name]?.push(...(parts ?? []));
      if (trail !== undefined) this.#staged.trails?.[output.name]?.push(trail);
      const rows = parts === undefined ? (trail?.rows ?? 0) - (trail?.leaving ?? 0) : sumBy(parts, (part) => part.rows);
      counts.set(output.name, rows);
      // An appended output may get a log's deletes that its filter didn't pass.
      const mayGain = output.from !== input && this.#work.options.identity?.logPlace !== undefined;
      if (this.#staged.rejected[output.name] === undefined && !trail?.leaving && !mayGain)
        counts.set(output.from, rows);
    }
    for (const [node, relation] of relations) {
      const rows = counts.get(node) ?? (await countRows(this.#db, relation, test));
      this.#staged.rows[node] = (this.#staged.rows[node] ?? 0) + rows;
      if (test) await this.#sample(node, relation);
    }
  }

  #withSeenColumns(source: DuckRelation): DuckRelation {
    const lacking = this.#seen.filter(({ name }) => !named(source.columns, name));
    const fresh = source.columns.filter(({ name }) => !named(this.#seen, name));
    this.#seen.push(...fresh.map((column) => ({ ...column, untyped: true as const })));
    return lacking.length === 0 ? source : relationOf(`(${source.sql})`, [...source.columns, ...lacking], source);
  }

  async #sample(node: string, { sql, columns }: DuckRelation): Promise<void> {
    const sample = this.#staged.samples[node] ?? { columns: [], rows: [] };
    this.#staged.samples[node] = sample;
    if (sample.rows.length >= SAMPLE_ROWS) return;
    sample.columns.push(...columns.filter(({ name }) => !named(sample.columns, name)).map(plainColumn));
    const values = sample.columns.map(({ name }) => {
      const column = named(columns, name);
      return column === undefined || column.untyped ? 'NULL' : asTextSql(quoteName(column.name), column.type);
    });
    const rows = await this.#db.all(
      `SELECT ${values.join(', ')} FROM (${sql}) LIMIT ${SAMPLE_ROWS - sample.rows.length}`,
    );
    sample.rows = [...sample.rows, ...rows].map((row) => sample.columns.map((_, index) => row[index] ?? null));
  }

  async #explaining(relations: Map<string, DuckRelation>, work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      throw await conversionFailure(this.#db, this.#work.context.pipeline, relations, error);
    }
  }
}

function relationOfTable(table: Table, size: number): DuckRelation {
  if (table.kind === 'csv') return { sql: csvQuery(table, size), columns: table.columns, lineage: false };
  const columns = table.columns.map((column): OutputColumn => {
    return table.untyped?.includes(column.name) ? { ...column, untyped: true } : column;
  });
  return relationOf(`(${table.sql}\n)`, columns, table, heldValue);
}
