import { expect, it } from 'vitest';
import { localPipeline } from './local-pipeline.ts';

/** For a database whose writers can't be seen. To a reader, a late commit is a row that turns up behind the bookmark. */
export function lateCommits(server, types) {
  it.each(['id', 'changed'])('delivers a late commit once, by %s and with no setting', async (column) => {
    const table = `late_${column}`;
    const began = Date.now() - 600_000;
    const row = (id) => `(${id}, '${new Date(began + id * 60_000).toISOString().slice(0, -1)}')`;
    const commit = (...ids) => server().query(`insert into ${table} values ${ids.map(row).join(', ')}`);
    await server().query(`create table ${table} (id ${types.integer}, changed ${types.time})`);
    const pipeline = await localPipeline(server().settings, { table, bookmark: { column } });
    for (const ids of [[1, 3, 6], [2], [4, 7]]) {
      await commit(...ids);
      expect(await pipeline.run()).toMatchObject({ rows: ids.length });
    }
    expect(await pipeline.run()).toMatchObject({ rows: 0 });
    expect(
      pipeline
        .delivered()
        .map(({ id }) => id)
        .sort(),
    ).toEqual([1, 2, 3, 4, 6, 7]);
  });
}
