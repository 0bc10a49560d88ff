import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { appendToLedger, Ledger, mergeSegments } from '../../shared/state/ledger/ledger.ts';
import { surroundings } from '../support/surroundings.ts';

const scope = { pipelineId: 'orders', environment: 'staging' };

function inMemory() {
  const stored = new Map();
  const state = { ...surroundings, bytesRead: 0 };
  state.objects = {
    put: async (key, bytes) => void stored.set(key, bytes),
    async get(key, range) {
      const bytes = stored.get(key).subarray(range?.start, range?.end);
      state.bytesRead += bytes.length;
      return bytes;
    },
  };
  return state;
}

// UTF-16 and UTF-8 put the last two in opposite orders.
const path = fc.string({ unit: fc.constantFrom('a', 'B', '/', '"', '\n', '\uffff', '😀'), minLength: 1, maxLength: 2 });
const entry = fc.record({ path, version: fc.constantFrom('v1', 'v2', 'v3'), isBad: fc.boolean() });
const run = fc.record({
  entries: fc.uniqueArray(entry, { selector: (one) => one.path, maxLength: 12 }),
  filler: fc.constantFrom(0, 0, 0, 0, 990),
});

const summary = (entries) => Object.fromEntries(entries.map(({ version, run, bad }) => [version, [run, Boolean(bad)]]));

async function listed(ledger, after?) {
  const all = [];
  for await (const versions of ledger.paths(after)) all.push([versions[0].path, summary(versions)]);
  return all;
}

describe('a ledger', () => {
  it('agrees with a Map however its segments were merged, and so does each earlier state of it', async () => {
    const property = fc.asyncProperty(fc.array(run, { minLength: 1, maxLength: 8 }), path, async (runs, after) => {
      const state = inMemory();
      const model = new Map();
      const states = [];
      for (const [number, { entries, filler }] of runs.entries()) {
        const fillers = Array.from({ length: filler }, (_, index) => ({
          path: `Z${index}`,
          version: 'v1',
          isBad: false,
        }));
        const added = [...entries, ...fillers].map(({ path, version, isBad }) => {
          const known = model.get(path) ?? {};
          // What was once read never turns bad.
          if (!isBad || known[version]?.[1] !== false) model.set(path, { ...known, [version]: [`r${number}`, isBad] });
          return { path, version, run: `r${number}`, bad: isBad ? { settings: 's', reason: 'ragged' } : undefined };
        });
        const segments = await appendToLedger(state, scope, states.at(-1)?.segments ?? [], added);
        states.push({ segments, expected: [...model].sort(([a], [b]) => (a < b ? -1 : 1)) });
      }
      const last = states.at(-1);
      for (const { segments, expected } of [
        states[0],
        last,
        { ...last, segments: await mergeSegments(state, scope, last.segments) },
      ]) {
        const ledger = new Ledger(state, segments);
        const known = await ledger.lookUp([...model.keys(), 'missing']);
        expect(expected.map(([path]) => [path, summary(known.get(path))])).toEqual(expected);
        expect(known.size).toBe(expected.length);
        expect(await listed(ledger, after)).toEqual(expected.filter(([path]) => path > after));
        const read = expected.filter(([, versions]) => Object.values(versions).some(([, isBad]) => !isBad));
        expect(await ledger.countFiles()).toBe(read.length);
      }
    });
    await fc.assert(property, { seed: 11, numRuns: 25 });
  });

  it('stays in a few segments over many runs', async () => {
    const state = inMemory();
    let segments = [];
    for (let run = 0; run < 200; run++) {
      segments = await appendToLedger(state, scope, segments, [{ path: `${run}.csv`, version: 'v1', run: 'r' }]);
      expect(segments.length).toBeLessThanOrEqual(8);
    }
    expect(await new Ledger(state, segments).countFiles()).toBe(200);
  });

  it('reads only a small part of itself to look one file up', async () => {
    const state = inMemory();
    const entries = Array.from({ length: 50_000 }, (_, index) => ({
      path: `${index}.csv`,
      version: String(Math.sin(index)) + Math.cos(index),
      run: 'r',
    }));
    const segments = await appendToLedger(state, scope, [], entries);
    expect([...(await new Ledger(state, segments).lookUp(['777.csv'])).values()]).toMatchObject([[entries[777]]]);
    expect(state.bytesRead).toBeLessThan(segments[0].size / 20);
  });
});
