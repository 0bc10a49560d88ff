import { describe, expect, it } from 'vitest';
import { findFloor } from '../../shared/inputs/rows/floor/find-floor.ts';

const id = { name: 'id', kind: 'number' };
const at = { name: 'at', kind: 'date-time', time: 'zoned' };
const reach = (top) => ({ top, last: top, began: '2026-03-01T12:00:00.000Z' });
const start = { floor: null, top: null };

/** A source of `count` rows, with one writer that stays open for `openMs`. */
function searching(cursor, count, openMs) {
  let waited = 0;
  return {
    clock: { sleep: async (milliseconds) => (waited += milliseconds) },
    rows: {
      nth: async (_bounds, skip) => (skip < count ? ['1'] : undefined),
      openTransactions: async () => ({ writers: waited < openMs ? ['writer'] : [] }),
    },
    subject: { pipeline: 'load', input: 'rows', environment: 'staging', values: {} },
    opened: { cursor, neverTies: false },
    bookmark: { openTransactions: 'track', timezone: 'UTC' },
  };
}

describe('behind an open transaction', () => {
  const top = { op: '>=', values: ['9'] };

  it('a small load goes ahead and holds the floor down', async () => {
    const found = await findFloor(searching([id], 1000, 20_000), start, reach(['9']));
    expect(found).toEqual({ floor: null, pending: { floor: top, transactions: ['writer'] } });
  });

  it('a large load waits for it to end', async () => {
    expect(await findFloor(searching([id], 3_000_000, 20_000), start, reach(['9']))).toEqual({ floor: top });
  });

  it('a large load holds the floor down, if it does not end', async () => {
    expect((await findFloor(searching([id], 3_000_000, 600_000), start, reach(['9']))).floor).toBeNull();
  });

  it('a load too large to remember fails before reading, if it does not end', async () => {
    await expect(findFloor(searching([id], 30_000_000, 600_000), start, reach(['9']))).rejects.toMatchObject({
      code: 'EDGE_TOO_LARGE',
    });
  });
});

it('keeps the whole last instant above the floor, unless very many rows share it', async () => {
  const top = ['2026-03-01T12:00:00Z', '7'];
  expect((await findFloor(searching([at, id], 10_000, 0), start, reach(top))).floor.values).toEqual([top[0]]);
  expect((await findFloor(searching([at, id], 10_001, 0), start, reach(top))).floor.values).toEqual(top);
});
