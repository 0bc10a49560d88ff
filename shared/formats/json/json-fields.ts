import { membersOf, stringOf } from '../../base/split-json.ts';
import { isAmbiguous } from '../cells/spelling.ts';
import { ConventionSurvey, type Pass } from '../cells/survey.ts';
import { type CellSettings, TypedColumn } from '../cells/typed-column.ts';
import type { Problem } from '../read/fault.ts';
import { MOST_COLUMNS, tooManyColumns } from '../read/limits.ts';
import type { Declarations } from '../read/names.ts';
import { quoteCell } from '../read/part-table.ts';
import type { JsonField } from './json-rows.ts';
import { compact, holdsNotFinite, recordTextProblem } from './json-text.ts';

export interface JsonKey {
  name: string;
  excluded: boolean;
  typed: TypedColumn | undefined;
  /** The last record that had it. */
  record: number;
}

/** Takes the records of one file apart, applying `columns`, `exclude` and `nullValues`. */
export class JsonFields {
  readonly survey: ConventionSurvey;
  readonly #declarations: Declarations;
  readonly #settings: CellSettings & { nullValues?: string[] };
  readonly #keys = new Map<string, JsonKey>();
  #records = 0;

  /** `pass` calls `observe` with each record. */
  constructor(declarations: Declarations, settings: CellSettings & { nullValues?: string[] }, pass: Pass) {
    this.#declarations = declarations;
    this.#settings = settings;
    this.survey = new ConventionSurvey(pass, () => [...this.#keys.values()].flatMap(({ typed }) => typed ?? []), true);
  }

  get keys(): string[] {
    return [...this.#keys.keys()];
  }

  /** Gives a column if the survey must decide it before this record can be read. */
  read(record: string): JsonField[] | Problem | TypedColumn {
    const problem = recordProblem(record);
    if (problem !== undefined) return problem;
    const fields: JsonField[] = [];

    this.#records++;
    for (const [written, value] of membersOf(record)) {
      const key = this.#key(written);
      const { name } = key;
      if (key.excluded) continue;
      if (key.record === this.#records) return { reason: `the record has "${name}" twice`, hint: 'Remove one.' };
      key.record = this.#records;
      const { typed } = key;
      const spelling = this.valueOf(key, value);
      if (typed && isAmbiguous(spelling) && !typed.decided) return typed;
      if (spelling !== null && typeof spelling !== 'string') return spelling;
      fields.push({ key: name, value: spelling, declared: typed?.type });
    }
    return fields;
  }

  /** A key that an earlier record of the file had. */
  known(name: string): JsonKey | undefined {
    return this.#keys.get(name);
  }

  /** A valid JSON value as `JsonField` has it, or what is wrong with it. */
  valueOf({ typed }: JsonKey, value: string): ReturnType<TypedColumn['spell']> {
    return this.#isNull(value) ? null : typed ? spell(typed, value) : value;
  }

  observe(record: string): void {
    if (recordProblem(record) !== undefined) return;
    for (const [name, value] of membersOf(record))
      if (value[0] === '"') this.#key(name).typed?.observe(stringOf(value));
  }

  /** The record less its excluded keys, or undefined if it can't be taken apart. */
  shown(record: string): string | undefined {
    if (!this.#declarations.hasExcluded) return record;
    if (recordProblem(record) !== undefined) return undefined;
    const kept = membersOf(record).filter(([name]) => !this.#key(name).excluded);
    return `{${kept.map(([name, value]) => `${JSON.stringify(name)}:${value}`).join(',')}}`;
  }

  #isNull(value: string): boolean {
    const { nullValues } = this.#settings;
    if (value === 'null' || nullValues === undefined) return value === 'null';
    return value[0] === '"'
      ? nullValues.includes(stringOf(value))
      : nullValues.includes(value) && holdsNotFinite(value);
  }

  #key(name: string): JsonKey {
    const known = this.#keys.get(name);
    if (known !== undefined) return known;
    if (this.#keys.size === MOST_COLUMNS) throw tooManyColumns();
    const type = this.#declarations.typeOf(name);
    const typed = type && new TypedColumn(name, type, this.#settings);
    const key = { name, excluded: this.#declarations.excludes(name), typed, record: 0 };
    this.#keys.set(name, key);
    return key;
  }
}

function recordProblem(record: string): Problem | undefined {
  const problem = recordTextProblem(record);
  if (problem !== undefined) return { ...problem, reason: `the record ${problem.reason}` };
  if (record.startsWith('{')) return undefined;
  return { reason: 'the record is not a JSON object', hint: 'Set `records` to the path of a list of objects.' };
}

function spell(column: TypedColumn, value: string): ReturnType<TypedColumn['spell']> {
  if (column.type === 'json' && !holdsNotFinite(value)) return quoteCell(compact(value));
  return value[0] === '"' ? column.spell(stringOf(value), false) : column.spell(compact(value), true);
}
