import type { ResultSetHeader } from 'mysql2/promise';
import { Failed, Transient } from '../../../bookmarks/errors.ts';
import type { MysqlSettings } from '../../../project/connections/mysql.ts';
import type { Resolved } from '../../../project/connections/setting.ts';
import type { OpenContext } from '../../connectors.ts';
import {
  type ReceiptKey,
  receiptOf,
  receiptsBeside,
  type TableName,
  type TableWriter,
  type TargetColumn,
} from '../table-writer.ts';
import { tableMarks } from '../writer-marks.ts';
import { qualified } from '../writer-statements.ts';
import { connectMysql } from './connect.ts';
import { errnoOf, refusalIn, writerError } from './writer-errors.ts';
import { applyStatements, fillStatements, quote } from './writer-load.ts';
import { capacityOf, createdType, keyType } from './writer-types.ts';

type Row = Record<string, string | null>;

const WAIT_SECONDS = 300;
const [TABLE_EXISTS, NO_DATABASE, DUPLICATE_COLUMN, DUPLICATE_KEY, NO_TABLE] = [1050, 1049, 1060, 1062, 1146];

// The last setting frees the locks of a writer that has frozen.
const SESSION = `SET SESSION time_zone = '+00:00', autocommit = 1, sql_notes = 1, sql_safe_updates = 0,
  sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION',
  innodb_lock_wait_timeout = ${WAIT_SECONDS}, lock_wait_timeout = ${WAIT_SECONDS}, wait_timeout = ${WAIT_SECONDS}`;

const RECEIPT_COLUMNS = `batch_id VARCHAR(100) COLLATE utf8mb4_bin, output VARCHAR(255) COLLATE utf8mb4_bin,
  status VARCHAR(10) NOT NULL, reason TEXT, table_name VARCHAR(255) NOT NULL,
  recorded_at DATETIME(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6), PRIMARY KEY (batch_id, output)`;

const WITHOUT_TRANSACTIONS = `SELECT engine AS engine FROM information_schema.tables JOIN information_schema.engines USING (engine)
  WHERE table_schema = coalesce(?, database()) AND table_name = ? AND transactions <> 'YES'`;

/** MySQL's name for it, or MariaDB's. */
const EXACT_COLLATION = `SELECT collation_name AS name FROM information_schema.collations
  WHERE collation_name IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin')`;

export async function openMysqlWriter(settings: Resolved<MysqlSettings>, context: OpenContext): Promise<TableWriter> {
  const client = await connectMysql(settings, context);
  const nameOf = (table: TableName): string => qualified(quote, table);

  /** Gives nothing if the server answers with one of the `expected` errors. */
  async function query<Result = Row[]>(
    sql: string,
    values?: unknown[],
    expected: number[] = [],
  ): Promise<Result | undefined> {
    try {
      return (await client.query(sql, values))[0] as Result;
    } catch (error) {
      if (expected.includes(errnoOf(error))) return undefined;
      throw writerError(error, context.name);
    }
  }

  /** Even in strict mode, MySQL changes some values with no more than a note. */
  async function write(sql: string): Promise<void> {
    if (((await query<ResultSetHeader>(sql))?.warningStatus ?? 0) === 0) return;
    for (const { Code, Message } of (await query('SHOW WARNINGS')) ?? []) {
      const refusal = refusalIn({ errno: Number(Code), sqlMessage: Message ?? '' });
      if (refusal !== undefined) throw refusal;
    }
  }

  async function columns(table: TableName): Promise<TargetColumn[]> {
    const rows = (await query(`SHOW COLUMNS FROM ${nameOf(table)}`, undefined, [NO_TABLE, NO_DATABASE])) ?? [];
    return rows.map((row) => ({ name: `${row.Field}`, type: `${row.Type}`, capacity: capacityOf(`${row.Type}`) }));
  }

  async function createTable(table: TableName, definition: string): Promise<void> {
    if ((await columns(table)).length > 0) return;
    const sql = `CREATE TABLE ${nameOf(table)} (${definition}) ENGINE = InnoDB CHARACTER SET utf8mb4`;
    await query(sql, undefined, [TABLE_EXISTS]);
  }

  async function insertReceipt({ table, batch, output }: ReceiptKey, reason?: string): Promise<boolean> {
    const values = [batch, output, reason === undefined ? 'applied' : 'void', reason ?? null, table.name];
    const into = `${nameOf(receiptsBeside(table))} (batch_id, output, status, reason, table_name)`;
    const sql = `INSERT INTO ${into} VALUES (${client.escape(values)})`;
    return (await query(sql, undefined, [DUPLICATE_KEY])) !== undefined;
  }

  async function requireTransactions({ schema, name }: TableName): Promise<void> {
    const [row] = (await query(WITHOUT_TRANSACTIONS, [schema ?? null, name])) ?? [];
    if (row === undefined) return;
    throw new Failed('NO_TRANSACTIONS', `The table ${name} uses ${row.engine}, so a batch can't enter it in one step`, {
      hint: `Run ALTER TABLE ${quote(name)} ENGINE = InnoDB.`,
    });
  }

  /** Writers to one table take turns. A turn lasts until the connection closes. */
  async function takeTurn({ schema, name }: TableName): Promise<void> {
    const lock = `concat('dogear ', left(sha2(lower(concat(coalesce(?, database()), '.', ?)), 256), 40))`;
    const [row] = (await query(`SELECT GET_LOCK(${lock}, ${WAIT_SECONDS}) AS taken`, [schema ?? null, name])) ?? [];
    if (Number(row?.taken) === 1) return;
    throw new Transient('DATABASE_BUSY', `Another run is still writing to ${name}`, {
      hint: 'Run again when it has ended.',
    });
  }

  async function inTransaction(work: () => Promise<void>): Promise<void> {
    await query('START TRANSACTION');
    try {
      await work();
      await query('COMMIT');
    } catch (error) {
      await query('ROLLBACK').catch(() => undefined);
      throw error;
    }
  }

  await query(SESSION).catch((error: unknown) => {
    client.destroy();
    throw error;
  });

  return {
    columns,

    async create(table, created, key) {
      const collation = (await query(EXACT_COLLATION))?.[0]?.name ?? 'utf8mb4_bin';
      const definitions = created.map(
        ({ name, type }) =>
          `${quote(name)} ${key.includes(name) ? keyType(type, key.length, collation) : createdType(type)}`,
      );
      if (key.length > 0) definitions.push(`PRIMARY KEY (${key.map(quote).join(', ')})`);
      await createTable(table, definitions.join(', '));
    },

    async addColumn(table, { name, type }) {
      await query(`ALTER TABLE ${nameOf(table)} ADD ${quote(name)} ${createdType(type)}`, undefined, [
        DUPLICATE_COLUMN,
      ]);
    },

    async receipt({ table, batch, output }) {
      const receipts = receiptsBeside(table);
      await createTable(receipts, RECEIPT_COLUMNS);
      const where = `batch_id = ${client.escape(batch)} AND output = ${client.escape(output)}`;
      return receiptOf((await query(`SELECT status, reason FROM ${nameOf(receipts)} WHERE ${where}`))?.[0]);
    },

    async apply(key, loads) {
      for (const [index, load] of loads.entries()) {
        await requireTransactions(load.table);
        for await (const statement of fillStatements(`dogear_load_${index}`, load)) await write(statement);
      }
      await takeTurn(key.table);
      await inTransaction(async () => {
        if (!(await insertReceipt(key))) return;
        for (const sql of loads.flatMap((load, index) => applyStatements(`dogear_load_${index}`, load)))
          await write(sql);
      });
    },

    async markVoid(key, reason) {
      await insertReceipt(key, reason);
    },

    // MySQL checks the rights of a statement when it prepares it.
    async checkRights(table, mode) {
      await query('CREATE TEMPORARY TABLE dogear_probe (probe INT)');
      for (const [each, changes] of [
        [receiptsBeside(table), 'append'],
        [table, mode],
      ] as const) {
        const [target, first] = [nameOf(each), (await columns(each))[0]?.name];
        await requireTransactions(each);
        const column = quote(first ?? 'probe');
        const change = {
          append: [],
          merge: [`UPDATE ${target} SET ${column} = ${column}`],
          replace: [`DELETE FROM ${target}`],
        }[changes];
        const statements =
          first === undefined
            ? [`CREATE TABLE ${target} (probe INT PRIMARY KEY)`]
            : [`INSERT INTO ${target} (${column}) SELECT ${column} FROM ${target}`, ...change];
        for (const sql of statements) await query(`PREPARE dogear_probe FROM ${client.escape(sql)}`);
      }
    },

    close: () => client.end(),

    ...tableMarks({
      columns,
      nameOf,
      literal: (text) => client.escape(text),
      rows: async (sql) => (await query(sql)) ?? [],
    }),
  };
}
