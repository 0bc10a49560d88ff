import { rename } from 'node:fs/promises';
import { quoteName } from '../formats/duckdb-sql.ts';
import { copyStatement, extensionOf, type FileFormat, type FileRows } from '../formats/write/copy-statement.ts';
import { DictionaryWatch } from '../formats/write/dictionaries.ts';
import type { Output } from '../project/model.ts';
import { converted } from './column-types.ts';
import { type Conforming, conformer } from './conform.ts';
import { describeValues, expressionOf, outputColumnOf } from './filters.ts';
import type { PartStore } from './part-store.ts';
import { placeSql, quickestSql, writeEachPartition } from './partitions.ts';
import type { DuckRelation } from './relation.ts';
import type { OutputColumn, Part, PartRules, PartWriter } from './staged.ts';

/** One output's share of staging. */
export interface OutputStage {
  rules: PartRules;
  /** The rows as the output is to get them. With partitions, the query has one more column for each. */
  shape(from: DuckRelation): Promise<DuckRelation>;
  /** May be called again before it resolves. */
  write(shaped: DuckRelation): Promise<Part[]>;
}

export async function openOutputStage(
  work: Conforming,
  store: PartStore,
  output: Output,
  rules: PartRules,
): Promise<OutputStage> {
  const { context, db } = work;
  const node = output.name;
  const { storedTypes } = rules;
  const conform = await conformer(work, output, rules);
  const partitions = await Promise.all(
    (rules.partitions?.by ?? []).map((template) =>
      expressionOf(db, context.variables, { node, template, kind: 'value' }),
    ),
  );

  const dictionaries = new DictionaryWatch(db);
  const placeNames = partitions.map((_, index) => quoteName(`dogear partition ${index}`));

  /** SQL that selects a row's partition values. */
  async function placeOf(from: DuckRelation): Promise<string[]> {
    const values = partitions.map((expression) => `(${quickestSql(expression, from.columns)})`);
    // No condition may give several values for a row, as unnest does, and a partition that did would repeat the row.
    const clauses = {
      values: values.join(', '),
      after: `WHERE ${values.map((value) => `${value} IS NULL`).join(' OR ')}`,
    };
    const types = (await describeValues(db, node, from, clauses)).map(outputColumnOf);
    return values.map((value, index) => `${placeSql(value, types[index]?.type ?? 'text')} AS ${placeNames[index]}`);
  }

  async function writeOne(file: FileFormat, rows: FileRows, columns: OutputColumn[], place?: string): Promise<Part[]> {
    async function fill(path: string): Promise<number | undefined> {
      const copy = async (dictionaryLimit?: number): Promise<{ rows: number }> => ({
        rows: await db.runBeside(copyStatement(rows.sql, columns, { ...file, dictionaryLimit }), {
          ...rows.values,
          path,
        }),
      });
      const written = await (file.format === 'parquet' ? dictionaries.writing(path, copy, rows.count) : copy());
      return written.rows === 0 ? undefined : written.rows;
    }
    const staged = await store.stage(extensionOf(file), fill, rules.prefix);
    return staged === undefined ? [] : [{ ...staged, columns, ...(place === undefined ? {} : { place }) }];
  }

  async function writePartitions(file: FileFormat, { sql, columns }: DuckRelation): Promise<Part[]> {
    const rows = {
      node,
      id: context.randomId(),
      sql,
      columns: columns.map(({ name }) => quoteName(name)),
      by: placeNames,
    };
    const write = (some: FileRows, partition: (string | null)[]): Promise<Part[]> =>
      writeOne(file, some, columns, rules.partitions?.place(partition));
    return (await writeEachPartition(db, rows, write)).written;
  }

  async function writeOwnWay(writer: PartWriter, shaped: DuckRelation): Promise<Part[]> {
    const parts: Part[] = [];
    for (const { path, ...part } of await writer.write(db, shaped)) {
      const staged = await store.stage(writer.extension, (target) => rename(path, target).then(() => part.rows));
      if (staged !== undefined) parts.push({ ...part, ...staged });
    }
    return parts;
  }

  return {
    rules,
    async shape(from) {
      const conformed = await conform(from);
      const columns = conformed.columns.map((column) => ({
        ...column,
        type: storedTypes?.[column.type] ?? column.type,
      }));
      const values = columns.map(({ name, type }, index) => {
        const value = converted(`(${conformed.values[index]})`, conformed.columns[index]?.type ?? type, type);
        return `${value} AS ${quoteName(name)}`;
      });
      if (partitions.length > 0) values.push(...(await placeOf(from)));
      return { sql: `SELECT ${values.join(', ')} FROM (${from.sql})`, columns, lineage: false };
    },
    write(shaped) {
      const { file } = rules;
      if ('write' in file) return writeOwnWay(file, shaped);
      return partitions.length > 0
        ? writePartitions(file, shaped)
        : writeOne(file, { sql: shaped.sql }, shaped.columns);
    },
  };
}
