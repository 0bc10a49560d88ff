import type { Column } from '../base/columns.ts';
import { Failed } from '../base/errors.ts';
import { warning } from '../base/messages.ts';
import { quoteName, quoteText } from '../formats/duckdb-sql.ts';
import { copyStatement } from '../formats/write/copy-statement.ts';
import { asTextSql } from '../formats/write/spelling.ts';
import { traitsOf } from '../project/input-traits.ts';
import type { Output } from '../project/model.ts';
import type { Conforming } from './conform.ts';
import { nodesBelow } from './flow.ts';
import type { PartStore } from './part-store.ts';
import { type DuckRelation, hasRowWhere } from './relation.ts';
import type { Staged, ValueRule } from './staged.ts';

export const REJECTED_COLUMNS: Column[] = [
  { name: 'file', type: 'text' },
  { name: 'line', type: 'integer' },
  { name: 'reason', type: 'text' },
  { name: 'text', type: 'text' },
  { name: 'batch_id', type: 'text' },
];

/** Stops at the rows that break a rule, or sets them aside, as the input's `onBadRow` says. */
export class BadRows {
  readonly #work: Conforming;
  readonly #store: PartStore;
  readonly #staged: Staged;
  readonly #countEarlier: () => Promise<void>;

  /** `countEarlier` resolves once `staged` counts the rows of every earlier table. */
  constructor(work: Conforming, store: PartStore, staged: Staged, countEarlier: () => Promise<void>) {
    this.#countEarlier = countEarlier;
    this.#work = work;
    this.#store = store;
    this.#staged = staged;
  }

  /** The rows that `node` can take. */
  async without(node: string, from: DuckRelation, given: ValueRule[]): Promise<DuckRelation> {
    if (!(await this.#anyBreaks(from, given))) return from;
    const rules: ValueRule[] = [];
    for (const rule of given)
      if ((await this.#anyBreaks(from, [rule])) && (await rule.applies?.()) !== false) rules.push(rule);
    const [first] = rules;
    if (first === undefined) return from;
    const { context, options, report } = this.#work;
    const input = context.pipeline.inputs[options.input];
    const setting = input && traitsOf(input).onBadRow;
    if (setting !== 'reject') throw await this.#failure(node, from, first, setting !== undefined);
    if (!options.test) await this.#reject(node, from, rules);
    else report(warning('ROWS_REJECTED', `Rows would be rejected, as ${reasonOf(first)}`, { node, hint: first.hint }));
    return { ...from, sql: `SELECT * FROM (${from.sql}) WHERE (${anyOf(rules)}) IS NOT TRUE` };
  }

  async #anyBreaks({ sql }: DuckRelation, rules: ValueRule[]): Promise<boolean> {
    return rules.length > 0 && hasRowWhere(this.#work.db, sql, anyOf(rules));
  }

  async #failure(node: string, from: DuckRelation, rule: ValueRule, mayReject: boolean): Promise<Failed> {
    const [[row, file, line] = []] = await this.#work.db.all(`
      SELECT "dogear row", ${originOf(from)} FROM (SELECT *, row_number() OVER () AS "dogear row" FROM (${from.sql}))
      WHERE ${rule.broken} LIMIT 1`);
    await this.#countEarlier();
    const place = file
      ? `${file}, line ${line}`
      : `row ${(this.#staged.rows[node] ?? 0) + Number(row)} of those that reach ${node}`;
    const rest = mayReject ? ' To set such rows aside and load the others, give the input "onBadRow: reject".' : '';
    return new Failed('BAD_VALUE', `In ${place}, ${reasonOf(rule)}`, {
      node,
      hint: `Nothing was delivered. ${rule.hint}${rest}`,
    });
  }

  async #reject(node: string, from: DuckRelation, rules: ValueRule[]): Promise<void> {
    const { context, db } = this.#work;
    const reasons = rules.map((rule) => `WHEN ${rule.broken} THEN ${quoteText(`${reasonOf(rule)}. ${rule.hint}`)}`);
    const cells = from.columns.map(
      ({ name, type }) => `${quoteText(name)}, (${asTextSql(quoteName(name), type)})::VARCHAR`,
    );
    const sql = `FROM (
      SELECT ${originOf(from)}, CASE ${reasons.join(' ')} END, json_object(${cells.join(', ')})::VARCHAR, ${quoteText(context.batchId)}
      FROM (${from.sql}) WHERE ${anyOf(rules)}) AS rejected(${REJECTED_COLUMNS.map(({ name }) => quoteName(name)).join(', ')})`;
    for (const { name } of this.#outputsAt(node)) {
      const write = (path: string): Promise<number> =>
        db.run(copyStatement(sql, REJECTED_COLUMNS, { format: 'jsonl' }), { path });
      const part = await this.#store.stage('.jsonl', write);
      if (part)
        this.#staged.rejected[name] = [...(this.#staged.rejected[name] ?? []), { ...part, columns: REJECTED_COLUMNS }];
    }
  }

  #outputsAt(node: string): Output[] {
    const { pipeline } = this.#work.context;
    const output = Object.values(pipeline.outputs).find(({ name }) => name === node);
    return output === undefined ? nodesBelow(pipeline, node).outputs : [output];
  }
}

function anyOf(rules: ValueRule[]): string {
  return rules.map(({ broken }) => `(${broken})`).join(' OR ');
}

function reasonOf({ column, reason }: ValueRule): string {
  return `column ${column} ${reason}`;
}

function originOf({ lineage }: DuckRelation): string {
  return lineage ? '_file::VARCHAR, _line::BIGINT' : 'NULL::VARCHAR, NULL::BIGINT';
}
