import { beforeAll, expect, it } from 'vitest';
import { asLastRecord, configDiff, readLastRecord } from '../../cli/commands/bookmarks/embulk.ts';
import { allPages } from '../../cli/options.ts';
import { workspace } from './command-line.ts';

const { dogear, json, write, sql, delivered } = workspace();

beforeAll(() => {
  sql('CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3), (4), (5)');
  write(
    'dogear.yaml',
    `connections: { shop: { type: sqlite, path: shop.db }, lake: { type: folder, path: lake } }
pipelines:
  p:
    maxRows: 2
    inputs: { a: { connection: shop, table: t, bookmark: true } }
    outputs: { o: { connection: lake, format: jsonl } }
`,
  );
});

it('follows a chain of runs to its end', async () => {
  const run = await json('run p');
  expect(run).toMatchObject({ code: 0, more: true });
  expect(run.followedBy.at(-1)).toMatchObject({ status: 'succeeded', more: false, inputs: { a: { after: ['5'] } } });
  expect(
    delivered('lake')
      .map(({ id }) => id)
      .sort(),
  ).toEqual([1, 2, 3, 4, 5]);
});

it('only shows a change when there is nobody to ask', async () => {
  expect(await json('bookmark set p a --after 2')).toMatchObject({
    ...{ code: 2, messages: [{ code: 'CONFIRMATION_NEEDED' }] },
    effects: [{ input: 'a', before: ['5'], after: ['2'] }],
  });
});

it("moves bookmarks to production only with the pipeline's name", async () => {
  const exported = (await dogear('bookmark export')).stdout;
  const line = 'bookmark import --env production --yes';
  expect(await json(line, exported)).toMatchObject({ code: 2, messages: [{ code: 'CONFIRMATION_NEEDED' }] });
  expect(await json(`${line} --confirm p`, exported)).toMatchObject({ code: 0, changes: [{ status: 'applied' }] });
  expect(await json('run p --env production')).toMatchObject({ inputs: { a: { rows: 0, after: ['5'] } } });
});

it('takes a position from Embulk and gives it back, digit for digit', async () => {
  const diff = 'in:\n  last_record: [9007199254740993]\nout: {}\n';
  expect(await json('bookmark import p a --format embulk --yes', diff)).toMatchObject({ code: 0, status: 'applied' });
  expect(await dogear('bookmark export p a --format embulk')).toEqual({ code: 0, stdout: diff, stderr: '' });
});

it('stops after one run when asked to', async () => {
  await dogear('bookmark reset p a --yes');
  const run = await json('run p --once');
  expect(run).toMatchObject({ code: 0, more: true, followedBy: [] });
  expect(await json('runs p --limit 1')).toMatchObject({ runs: [{ id: run.id }] });
  expect(await json('bookmark show p')).toMatchObject({ bookmarks: [{ position: ['2'] }] });
});

it("writes and reads Embulk's date-times", () => {
  const record = asLastRecord(['2026-03-01T09:00:00.5Z', '2026-03-01T09:00:00.1234567', '007']);
  expect(record).toEqual(['2026-03-01T09:00:00.500000Z', '2026-03-01 09:00:00.1234567', '007']);
  expect(readLastRecord(configDiff(record).join('\n'))).toEqual(record);
  expect(() => readLastRecord('in: { last_record: [null] }')).toThrow('other than a value');
  expect(() => readLastRecord('in: { last_path: a.csv }')).toThrow('file input');
});

it('pages through a list, up to a limit', async () => {
  const all = Array.from({ length: 450 }, (_, index) => index);
  const fetchPage = async ({ limit, cursor = '0' }) => {
    const end = Number(cursor) + limit;
    return { items: all.slice(Number(cursor), end), next: end < all.length ? String(end) : undefined, messages: [] };
  };
  expect(await allPages('items', Number.POSITIVE_INFINITY, fetchPage)).toEqual({ items: all, messages: [] });
  expect(await allPages('items', 201, fetchPage)).toMatchObject({ items: all.slice(0, 201), next: '201' });
});
