import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { startBigQuery } from '../../support/servers/bigquery.ts';
import { itSentOnlyValidSql } from '../../support/sqlglot.ts';
import { lateCommits } from './late-commits.ts';
import { localPipeline } from './local-pipeline.ts';

describe('runs that read BigQuery, on a stand-in', () => {
  let server = null;
  beforeAll(async () => {
    server = await startBigQuery();
  });
  afterAll(() => server.stop());

  lateCommits(() => server, { integer: 'INT64', time: 'TIMESTAMP' });

  it.each([
    ['no bookmark', undefined],
    ['a bookmark', { column: 'changed' }],
  ])('makes no more queries for more rows, when every Load runs out of time, with %s', async (_, bookmark) => {
    async function queriesFor(rows) {
      const table = `hours_${rows}_${bookmark?.column}`;
      await server.query(`CREATE TABLE ${table} AS
        SELECT range AS id, TIMESTAMP '2020-01-01' + to_hours(range) AS changed FROM range(${rows})`);
      const pipeline = await localPipeline(server.settings, { table, bookmark });
      pipeline.services.outOfTime = () => true;
      Object.assign(pipeline.services.limits, { sliceRows: 1500, share: { rows: 1500, files: 1, bytes: 1 } });
      const before = server.statements.length;
      await pipeline.run();
      const ids = pipeline.delivered().map(({ id }) => id);
      expect(ids.sort((a, b) => a - b)).toEqual(Array.from({ length: rows }, (_, id) => id));
      return server.statements.length - before;
    }
    expect(await queriesFor(5500)).toBe(await queriesFor(2500));
  });

  itSentOnlyValidSql('bigquery', () => server.statements);
});
