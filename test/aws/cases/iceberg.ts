import { expect, it, onTestFinished } from 'vitest';
import { runToEnd } from '../../support/hosts.ts';
import { s3Properties, startPyIceberg } from '../../support/pyiceberg.ts';

const where = { pipeline: 'rentals', environment: 'production' };
const merged = { from: 'rows', connection: 'lake', format: 'iceberg', mode: 'merge', key: ['id'] };

export const icebergPipelines = {
  rentals: {
    inputs: { rows: { connection: 'shop', table: 'rentals', bookmark: { column: 'changed' } } },
    outputs: {
      in_glue: { ...merged, path: 'rentals', catalog: { database: 'shop', table: 'rentals' }, keepSnapshots: '0' },
      by_store: { ...merged, path: 'stores', partitionBy: { store: 'store' } },
    },
  },
};

export function icebergCases(host) {
  const { aws } = host;

  it('merges into Iceberg tables over several invocations, and previews and compacts them', async () => {
    const py = startPyIceberg();
    onTestFinished(py.stop);
    const sql = (text) => host.database.query(text);
    await sql(`create table rentals (id int primary key, store int, state text, changed timestamptz default now());
      insert into rentals select n, n % 105, 'open' from generate_series(1, 210) n`);
    expect((await runToEnd(host, 'rentals')).status).toBe('succeeded');

    await sql("update rentals set store = 0, state = 'returned', changed = now() where id <= 110");
    // A margin as long as the timeout makes Deliver stop at its first chance.
    aws.lambda.intercept = ({ event }, invoke) =>
      invoke(event.step === 'Deliver' ? { DOGEAR_MARGIN_MS: '900000' } : {});
    const run = await runToEnd(host, 'rentals');
    const resumed = aws.lambda.invocations.filter(({ event: { state } }) => state?.run === run.id && state.resume > 0);
    expect(run.status).toBe('succeeded');
    expect(resumed.filter(({ event }) => event.state.output === 'by_store').length).toBeGreaterThanOrEqual(3);

    expect(await host.operations.compact({ ...where, output: 'in_glue' })).toMatchObject({
      outputs: { in_glue: { filesAfter: 1 } },
    });
    expect(await host.operations.preview({ ...where, output: 'in_glue' })).toMatchObject({
      rows: 210,
      location: 's3://lake/rentals',
    });
    const source = (await sql('select id, store, state from rentals'))
      .map((row) => Object.values(row).join(' '))
      .sort();
    const properties = s3Properties({ endpoint: aws.url });
    const tables = [
      { place: 'shop.rentals', properties: { ...properties, 'glue.endpoint': aws.url } },
      { place: 's3://lake/stores', properties },
    ];
    for (const table of tables)
      expect(await py.lines(table, 'selected_fields=("id", "store", "state")')).toEqual(source);
  });
}
