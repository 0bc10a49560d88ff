import { hash } from 'node:crypto';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Bucket, EdgeWriter, entriesIn, isWholeEdge, MARK_PARTS } from '../../shared/state/edge/edge.ts';
import { saveEdge } from '../../shared/state/edge/save-edge.ts';

const scope = { pipelineId: 'p', environment: 'staging' };
const shape = { columns: [], identity: { key: [], cursor: [] } };
const mark = (row) => hash('sha256', String(row), 'buffer');
const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);

function memory() {
  const stored = new Map();
  let ids = 0;
  const state = {
    randomId: () => String(++ids),
    objects: { put: async (key, bytes) => stored.set(key, bytes), get: async (key) => stored.get(key) },
  };
  return {
    state,
    keptBytes: () => [...stored].reduce((sum, [key, { length }]) => sum + (key.endsWith('.edge') ? length : 0), 0),
    async save(rows, old, carried = false) {
      const writer = new EdgeWriter(state, state.randomId);
      await writer.addMarks(rows.map(mark));
      return saveEdge(state, scope, { shape, pieces: [await writer.finish()], old, carried });
    },
  };
}

async function countsIn(state, ref, rows) {
  const counts = new Map();
  for (const bucket of Bucket.all(3, MARK_PARTS.whole, 1)) {
    const tally = await bucket.tally(entriesIn(state, ref?.objects ?? []));
    for (const row of rows) if (bucket.has(mark(row))) counts.set(row, tally.count(mark(row), 0));
  }
  return rows.map((row) => counts.get(row));
}

it('an edge holds each row as often as its last run saw it, whatever objects it shares with earlier runs', async () => {
  const step = fc.record({ added: fc.array(fc.nat(60)), gone: fc.array(fc.nat(60)), carried: fc.boolean() });
  const property = fc.asyncProperty(fc.boolean(), fc.array(step, { maxLength: 5 }), async (large, steps) => {
    const { state, save } = memory();
    let rows = range(0, large ? 2_100 : 5);
    let ref = await save(rows);
    for (const { added, gone, carried } of steps) {
      rows = [...(carried ? rows : rows.filter((row) => !gone.includes(row))), ...added];
      ref = await save(carried ? added : rows, ref, carried);
      const expected = range(0, 61).map((row) => rows.filter((one) => one === row).length);
      expect(await countsIn(state, ref, range(0, 61))).toEqual(expected);
      expect(ref?.digest.rows ?? 0).toBe(rows.length);
      if (ref !== undefined) expect(await isWholeEdge(state, ref)).toBe(true);
    }
  });
  await fc.assert(property, { seed: 5, numRuns: 20 });
});

it('stores little more than what changed, when a large edge slides on by a row at a time', async () => {
  const { save, keptBytes } = memory();
  let ref = await save(range(0, 5_000));
  const first = keptBytes();
  for (let run = 1; run <= 16; run++) ref = await save(range(run, 5_000 + run), ref);
  expect(keptBytes() - first).toBeLessThan(first / 20);
  expect(ref.objects.length).toBeLessThan(6);
});

it('knows an edge whose objects are not what its digest says', async () => {
  const { state, save } = memory();
  const [one, other] = [await save([1, 2]), await save([1, 3])];
  expect(await isWholeEdge(state, { ...one, objects: other.objects })).toBe(false);
});
