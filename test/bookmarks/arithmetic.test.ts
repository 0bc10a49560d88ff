import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { compareNumbers, subtract } from '../../shared/base/number-text.ts';
import { compareTimes, parseTime, shiftTime, timeAs } from '../../shared/base/time-text.ts';
import { cursorValue } from '../../shared/bookmarks/cursor.ts';
import { daysLeft, daysToRead, eachDay } from '../../shared/bookmarks/days.ts';
import { nextFloor } from '../../shared/bookmarks/floor.ts';
import { spansToRead } from '../../shared/bookmarks/spans.ts';

const holds = (...parts) => fc.assert(fc.property(...parts), { seed: 3, numRuns: 300 });
const order = (a, b) => Number(a > b) - Number(a < b);

describe('numbers as text', () => {
  const SCALE = 12;
  const decimal = fc
    .tuple(fc.oneof(fc.bigInt(-30n, 30n), fc.bigInt()), fc.nat(SCALE), fc.boolean())
    .map(([units, scale, short]) => {
      const digits = String(units < 0n ? -units : units).padStart(scale + 1, '0');
      const plain = scale === 0 ? digits : `${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
      const text = short ? `${units}e-${scale}` : `${units < 0n ? '-' : ''}${plain}`;
      return { text, exact: units * 10n ** BigInt(SCALE - scale) };
    });

  it('compare and subtract as exact integers do', () => {
    holds(decimal, decimal, (a, b) => {
      expect(compareNumbers(a.text, b.text)).toBe(order(a.exact, b.exact));
      const [whole, fraction = ''] = subtract(a.text, b.text).split('.');
      expect(BigInt(whole + fraction.padEnd(SCALE, '0'))).toBe(a.exact - b.exact);
    });
  });

  it('put the infinities and NaN where PostgreSQL does', () => {
    const sorted = ['-Infinity', '-1', '1e308', 'Infinity', 'NaN'];
    expect(sorted.toReversed().sort(compareNumbers)).toEqual(sorted);
  });
});

describe('date-times as text', () => {
  const iso = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 19);
  const seconds = fc.oneof(fc.integer({ min: 0, max: 2 }), fc.integer({ min: -3e10, max: 2e11 }));
  const fraction = fc.string({ unit: fc.constantFrom('0', '1', '9'), maxLength: 9 });
  const moment = fc
    .tuple(seconds, fraction, fc.constantFrom(['Z', 0], ['+05:45', 20_700], ['-08', -28_800]))
    .map(([at, digits, [zone, offset]]) => ({
      text: `${iso(at + offset)}${digits && `.${digits}`}${zone}`,
      inUtc: (shift) => `${iso(at + shift)}${digits && `.${digits}`}Z`,
      nanoseconds: BigInt(at) * 10n ** 9n + BigInt(digits.padEnd(9, '0')),
    }));

  it('compare to the nanosecond, whatever their offsets', () => {
    holds(moment, moment, (a, b) => {
      expect(compareTimes(a.text, b.text) || 0).toBe(order(a.nanoseconds, b.nanoseconds));
    });
  });

  it('keep every digit when they are shifted, and round a shift towards the past', () => {
    holds(moment, fc.integer({ min: -1e9, max: 1e9 }), ({ text, inUtc }, milliseconds) => {
      expect(shiftTime(text, milliseconds)).toBe(inUtc(Math.floor(milliseconds / 1000)));
    });
  });

  it("turn into the time on a zone's wall clocks, and back into a moment with that time", () => {
    const zones = ['America/Chicago', 'Asia/Kathmandu', 'Australia/Lord_Howe', 'Europe/Berlin'];
    const changes = ['2025-03-09T08:00Z', '2025-11-02T07:00Z', '2025-04-05T15:00Z', '2025-10-26T01:00Z'];
    holds(
      fc.constantFrom(...zones),
      fc.constantFrom(...changes),
      fc.integer({ min: -40, max: 40 }),
      (timeZone, change, quarters) => {
        const date = new Date(Date.parse(change) + quarters * 900_000);
        const wall = date.toLocaleString('sv-SE', { timeZone }).replace(' ', 'T');
        expect(timeAs(`${iso(date / 1000)}.1234567Z`, 'wall', timeZone)).toBe(`${wall}.1234567`);
        expect(timeAs(timeAs(wall, 'zoned', timeZone), 'wall', timeZone)).toBe(wall);
      },
    );
  });

  it.each(['2025-02-30', '2025-03-01T24:00', '2025-03-01T10:00:61', '01/02/2025', '2025-03-01T10:00+25:99', ''])(
    'are not %j',
    (text) => {
      expect(parseTime(text)).toBeUndefined();
    },
  );

  it('that a person writes take the form of their column', () => {
    const as = (time, text) => cursorValue(text, { name: 'at', kind: 'date-time', time }, 'America/Chicago');
    expect(as('zoned', '2025-03-01 04:00')).toBe('2025-03-01T10:00:00Z');
    expect(as('wall', '2025-03-01T10:00:00.000001Z')).toBe('2025-03-01T04:00:00.000001');
    expect(as('day', '2025-03-01T02:00:00Z')).toBe('2025-02-28');
  });
});

it('the days to read run from those left open to today, and the last two stay open', () => {
  const days = daysToRead({ from: '2024-02-28', to: '2024-02-28' }, '2024-03-01');
  expect(eachDay(days)).toEqual(['2024-02-28', '2024-02-29', '2024-03-01']);
  expect(daysLeft(days)).toEqual({ from: '2024-02-29', to: '2024-03-01' });
});

it('the floor rises to a value only once the transactions that were open at that value have ended', () => {
  const at = (value) => ({ op: '>', values: [String(value)] });
  const step = (before, top, ...writers) => nextFloor(before, { kind: 'number', top: at(top), limits: [], writers });
  const first = step({ floor: at(1) }, 5, 'a');
  const second = step(first, 7, 'a', 'b');
  const third = step(second, 9, 'b');
  expect([first, second, third, step(third, 9)].map(({ floor }) => floor)).toEqual([1, 1, 5, 9].map(at));
});

it("a run's spans hold each value from the floor to the largest once, and remember those from the new floor on", () => {
  const tests = { '>': (n) => n > 0, '>=': (n) => n >= 0, '<': (n) => n < 0, '<=': (n) => n <= 0 };
  const within = (value, { op, values }) => tests[op](value - values[0]);
  const [small, op] = [fc.nat(3), fc.constantFrom('>', '>=')];
  holds(small, small, small, op, op, (toTop, toLargest, rise, oldOp, newOp) => {
    const [top, largest] = [2 + toTop, 2 + toTop + toLargest];
    const before = { floor: { op: oldOp, values: ['2'] }, top: [String(top)] };
    const raised = Math.min(2 + rise, largest);
    const floor = raised === 2 ? before.floor : { op: newOp, values: [String(raised)] };
    const spans = spansToRead({
      before,
      floor,
      largest: largest > top ? [String(largest)] : undefined,
      rebuild: false,
    });
    for (let value = 0; value < 10; value++) {
      const found = spans.filter(({ selection }) => selection.every((bound) => within(value, bound)));
      const fate = { deliver: value > top ? 'all' : 'unseen', keep: within(value, floor) ? 'all' : 'none' };
      expect(found).toMatchObject(within(value, before.floor) && value <= largest ? [fate] : []);
    }
  });
});
