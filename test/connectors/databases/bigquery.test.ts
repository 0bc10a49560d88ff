import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { BigQueryClient } from '../../../shared/connectors/databases/bigquery/client.ts';
import { openBigQuery } from '../../../shared/connectors/databases/bigquery/database.ts';
import { cellSql } from '../../../shared/connectors/databases/bigquery/dialect.ts';
import { startBigQuery } from '../../support/servers/bigquery.ts';
import { itSentOnlyValidSql } from '../../support/sqlglot.ts';
import { conformance } from './conformance.ts';
import { localPipeline } from './local-pipeline.ts';
import { context, idsIn, sourceOf, typesAndValues } from './reading.ts';

/** A connection's settings as JSON, naming an empty dataset in the real service. */
const real = process.env.DOGEAR_TEST_BIGQUERY;

const impatient = { ...context, clock: { ...context.clock, sleep: async () => {} } };

function realService(settings) {
  const client = new BigQueryClient(settings, context);
  return { settings, query: (sql) => client.rows(sql), stop: () => {} };
}

describe(real ? 'BigQuery' : 'BigQuery, on a stand-in', () => {
  let server = null;
  const connect = (settings) => openBigQuery({ ...server.settings, ...settings }, real ? context : impatient);
  const system = {
    types: {
      integer: 'INT64',
      text: 'STRING',
      decimal: 'NUMERIC',
      double: 'FLOAT64',
      date: 'DATE',
      time: 'TIMESTAMP',
      binary: 'BYTES',
    },
    zone: 'Z',
    oddNames: ['order of the-day é', "changed At's é #1"],
    bytes: (hex) => `FROM_HEX('${hex}')`,
    query: (sql) => server.query(sql),
    openAt: real ? undefined : (port) => connect({ endpoint: `http://127.0.0.1:${port}` }),
  };

  beforeAll(async () => {
    server = real ? realService(JSON.parse(real)) : await startBigQuery();
    system.port = server.port;
    system.settings = server.settings;
    system.database = await connect();
    await server.query('CREATE TABLE plain AS SELECT 1 AS id');
  });
  afterAll(() => server.stop());

  conformance(system);

  it('maps each type without a loss', async () => {
    const query = `SELECT CAST('12345678901234567890.123456789' AS NUMERIC) AS wide, FROM_HEX('00ff') AS raw, TRUE AS flag,
      CAST('2026-03-01 10:00:00.123456+01:00' AS TIMESTAMP) AS zoned, CAST('2026-03-08 02:30:00' AS DATETIME) AS wall,
      ['a'] AS list, STRUCT(1 AS n) AS nested`;
    expect(await typesAndValues(system.database, { query })).toEqual({
      wide: ['decimal(38,9)', '12345678901234567890.123456789'],
      raw: ['binary', '\\x00ff'],
      flag: ['boolean', 'true'],
      zoned: ['timestamptz', '2026-03-01T09:00:00.123456Z'],
      wall: ['timestamp', '2026-03-08T02:30:00.000000'],
      list: ['json', '["a"]'],
      nested: ['json', '{"n":1}'],
    });
  });

  it('finds a table by its dataset or its project, and says what a run will cost', async () => {
    const { project, dataset } = server.settings;
    for (const schema of [dataset, `${project}.${dataset}`]) {
      const source = await sourceOf(await connect({ dataset: undefined }), { schema, table: 'plain' }, ['id']);
      expect(await source.largest([])).toEqual(['1']);
      expect((await source.advise())[0]).toMatchObject({
        code: 'NO_INDEX',
        hint: expect.stringContaining('CLUSTER BY `id`'),
      });
    }
  });

  it('sees a column that a view has gained since it was made', async () => {
    await server.query('CREATE TABLE growing AS SELECT 1 AS id');
    await server.query(`CREATE VIEW over_growing AS SELECT * FROM ${server.settings.dataset}.growing`);
    await server.query('ALTER TABLE growing ADD COLUMN note STRING');
    const { columns } = await system.database.describe({ table: 'over_growing' });
    expect(columns.map(({ name }) => name)).toEqual(['id', 'note']);
  });

  it('has the service spell a range, whose moments would otherwise come as numbers', () => {
    expect(cellSql({ sql: 't.stay', type: 'text', nativeType: 'RANGE<TIMESTAMP>' })).toBe('CAST(t.stay AS STRING)');
  });

  it('counts a NaN in a bookmark column as NULL, so that its row is delivered once', async () => {
    await server.query('CREATE TABLE scored (id INT64, score FLOAT64 NOT NULL)');
    await server.query("INSERT INTO scored VALUES (1, 1.5), (2, CAST('NaN' AS FLOAT64))");
    const pipeline = await localPipeline(server.settings, { table: 'scored', bookmark: { column: 'score' } });
    expect(await pipeline.run()).toMatchObject({ rows: 2, after: ['1.5'] });
    await server.query("INSERT INTO scored VALUES (3, CAST('NaN' AS FLOAT64)), (4, 2.5)");
    expect(await pipeline.run()).toMatchObject({ rows: 2, after: ['2.5'] });
    expect(await pipeline.run()).toMatchObject({ rows: 0 });
  });

  if (!real) {
    it('bills at most 1 TiB for a query, unless maxBytesBilled says otherwise', async () => {
      const count = async (settings) => (await sourceOf(await connect(settings), 'plain')).count([]);
      server.bill(2 ** 40 + 1);
      onTestFinished(() => server.bill(0));
      await expect(count()).rejects.toMatchObject({ details: { hint: expect.stringContaining('maxBytesBilled') } });
      expect(await count({ maxBytesBilled: String(2 ** 41) })).toBe(1);
      await expect(count({ maxBytesBilled: '2 TB' })).rejects.toMatchObject({ code: 'BAD_SETTING' });
    });

    it("goes on in one job's result from any page, in another session", async () => {
      await server.query('CREATE TABLE paged AS SELECT range AS id FROM range(2500)');
      const before = server.statements.length;
      let [csv, next] = ['', undefined];
      do {
        const source = await sourceOf(await connect(), 'paged', ['id']);
        for await (const page of source.readPages({ selection: [], columns: ['id'], ordered: true }, next)) {
          csv += await text(page.bytes);
          next = page.next;
          break;
        }
      } while (next !== undefined);
      expect(csv).toBe(Array.from({ length: 2500 }, (_, id) => `${id}\n`).join(''));
      expect(server.statements.length - before).toBe(1);
    });

    it('stops where a job was shown masks or only some rows', async () => {
      await server.query("CREATE TABLE guarded AS SELECT 1 AS id, 'a' AS email");
      const reading = (more) =>
        localPipeline(server.settings, { table: 'guarded', bookmark: { column: 'id' }, ...more });
      server.protect({ masked: ['email'] });
      expect(await (await reading()).stop()).toMatchObject({ code: 'COLUMN_MASKED' });
      expect(await (await reading({ exclude: ['email'] })).run()).toMatchObject({ rows: 1 });
      server.protect({ masked: [], filtered: ['guarded'] });
      expect(await (await reading()).stop()).toMatchObject({ code: 'ROW_SECURITY' });
      expect(await (await reading({ rowSecurity: true })).run()).toMatchObject({ rows: 1 });
    });

    it('notices a result that ends short', async () => {
      const source = await sourceOf(system.database, 'plain');
      server.answerNext({ jobComplete: true, totalRows: '2', rows: [{ f: [{ v: '7' }] }] });
      await expect(idsIn(source, [])).rejects.toThrow(/1 of 2 rows came/);
    });

    it('tells a job that failed from one that only warns, and ends at an empty page token', async () => {
      const source = await sourceOf(system.database, 'plain');
      const finished = { jobComplete: true, errors: [{ reason: 'invalidQuery', message: 'division by zero' }] };
      server.answerNext(finished);
      await expect(idsIn(source, [])).rejects.toMatchObject({
        code: 'SQL_FAILED',
        message: expect.stringMatching(/by zero/),
      });
      server.answerNext({ ...finished, totalRows: '1', rows: [{ f: [{ v: '7' }] }], pageToken: '' });
      expect(await idsIn(source, [])).toEqual([7]);
    });

    it('tries again after a throttle or a fault, but not for ever', async () => {
      const source = await sourceOf(system.database, 'plain');
      server.failNext(403, 'rateLimitExceeded');
      server.failNext(503, 'backendError');
      expect(await source.count([])).toBe(1);
      for (let times = 0; times < 4; times++) server.failNext(503, 'backendError');
      await expect(source.count([])).rejects.toMatchObject({ name: 'Transient' });
    });

    it.each([
      [{ token: 'hunter2' }, 'SIGN_IN_FAILED'],
      [{ token: undefined }, 'SIGN_IN_FAILED'],
      [{ project: 'other' }, 'GRANT_MISSING'],
      [{ dataset: 'absent' }, 'DATABASE_MISSING'],
    ])('names the connection when it has %j', async (settings, code) => {
      await expect((await connect(settings)).describe({ table: 'plain' })).rejects.toMatchObject({
        code,
        message: expect.stringMatching(/^Connection shop (?!.*hunter2)/),
      });
    });

    itSentOnlyValidSql('bigquery', () => server.statements);
  }
});
