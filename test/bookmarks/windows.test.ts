import { describe, expect, it } from 'vitest';
import { nextWindow, parseWindowEnd } from '../../shared/bookmarks/windows.ts';

const now = '2026-06-15T10:20:30.456Z';
const delayed = '2026-06-15T10:15:30.456Z';
const time = { window: 'time', start: '2020-11-01T01:43:47.900Z', end: '2020-12-01T01:43:47.900Z' };
const days = { window: 'day', column: 'ModifiedDate', fromDate: '2026-01-28', fetchDays: 7 };

describe('a time window', () => {
  it('first covers start to end, whatever the precision', () => {
    expect(nextWindow({ ...time, precision: 'DAILY' }, undefined, now)).toEqual({
      window: { start: time.start, end: time.end },
      more: true,
      messages: [],
    });
  });

  it.each([undefined, '2030-01-01'])('first ends five minutes before the run when end is %s', (end) => {
    expect(nextWindow({ ...time, end }, undefined, now).window).toEqual({ start: time.start, end: delayed });
  });

  it('then runs from the last end to five minutes before the run', () => {
    expect(nextWindow(time, time.end, now)).toEqual({ window: { start: time.end, end: delayed }, messages: [] });
  });

  it.each([
    ['HOURLY', time.end, '2020-12-01T02:43:47.900Z'],
    ['DAILY', time.end, '2020-12-02T01:43:47.900Z'],
    ['MONTHLY', time.end, '2021-01-01T01:43:47.900Z'],
    ['MONTHLY', '2021-01-31T23:00:00.000Z', '2021-02-28T23:00:00.000Z'],
    ['MONTHLY', '2024-01-30T00:00:00.000Z', '2024-02-29T00:00:00.000Z'],
    ['MONTHLY', '2024-03-31T00:00:00.000Z', '2024-04-30T00:00:00.000Z'],
    ['MONTHLY', '2024-12-31T00:00:00.000Z', '2025-01-31T00:00:00.000Z'],
    ['DAILY', '2024-02-28T12:00:00.000Z', '2024-02-29T12:00:00.000Z'],
  ])('with %s steps from %s to %s, and says so', (precision, lastEnd, start) => {
    const { window, messages } = nextWindow({ ...time, precision }, lastEnd, now);
    expect(window).toEqual({ start, end: now });
    expect(messages).toMatchObject([
      { code: 'SPAN_STEPPED_OVER', text: expect.stringContaining(`${lastEnd} to ${start}`) },
    ]);
  });

  it('has nothing new while its start is in the future', () => {
    expect(nextWindow({ ...time, precision: 'DAILY' }, '2026-06-15T00:00:00.000Z', now)).toEqual({ messages: [] });
    expect(nextWindow({ window: 'time', start: '2027-01-01' }, undefined, now)).toEqual({ messages: [] });
    expect(nextWindow(time, now, now)).toEqual({ messages: [] });
  });

  it('covers no more than fetchDays, and says that more is due', () => {
    const short = { ...time, fetchDays: 1 };
    expect(nextWindow(short, undefined, now).window.end).toBe('2020-11-02T01:43:47.900Z');
    expect(nextWindow(short, time.end, now)).toMatchObject({ window: { end: '2020-12-02T01:43:47.900Z' }, more: true });
  });

  it('refuses an end before the start', () => {
    expect(() => nextWindow({ ...time, end: '2019-01-01' }, undefined, now)).toThrow(/before it starts/);
  });
});

describe('a day window', () => {
  it('covers fetchDays days, and the next starts where it ended', () => {
    const first = nextWindow(days, undefined, now).window;
    expect(first).toEqual({ start: '2026-01-28T00:00:00.000Z', end: '2026-02-04T00:00:00.000Z' });
    expect(nextWindow(days, first.end, now).window).toEqual({ start: first.end, end: '2026-02-11T00:00:00.000Z' });
  });

  it('never ends in the future', () => {
    expect(nextWindow(days, '2026-06-12T00:00:00.000Z', now).window.end).toBe(now);
    expect(nextWindow({ ...days, fetchDays: 1e12 }, undefined, now).window.end).toBe(now);
    expect(nextWindow(days, now, now).window).toBeUndefined();
    expect(nextWindow({ ...days, fromDate: '2027-01-01' }, undefined, now).window).toBeUndefined();
  });
});

describe('a window of changes', () => {
  const end = '2026-06-15T10:19:30.000Z';

  it('ends on a whole second, a minute before the run', () => {
    expect(nextWindow({ window: 'changed' }, undefined, now).window).toEqual({ end });
  });

  it('starts at fromDatetime, then at the last end', () => {
    const changed = { window: 'changed', fromDatetime: '2026-01-01T00:00:00Z' };
    expect(nextWindow(changed, undefined, now).window).toEqual({ start: '2026-01-01T00:00:00.000Z', end });
    expect(nextWindow(changed, '2026-05-01T00:00:00.000Z', now).window.start).toBe('2026-05-01T00:00:00.000Z');
    expect(nextWindow(changed, end, now).window).toBeUndefined();
  });
});

describe('an overlap', () => {
  const keyed = { ...time, lookback: 3_600_000 };
  const at = (clock) => `2026-06-15T${clock}:00.000Z`;

  it.each([
    ['an hour', at('07:00'), at('08:00')],
    ['only as far as the floor', at('08:40'), at('08:40')],
    ['not at all from a position with no floor', undefined, at('09:00')],
  ])('goes back %s', (_, floor, start) => {
    expect(nextWindow(keyed, at('09:00'), now, floor)).toMatchObject({
      window: { start, end: now },
      floor: '2026-06-15T09:20:30.456Z',
    });
  });

  it('stays after the first start, however long it is', () => {
    expect(nextWindow({ ...days, lookback: 6e17 }, undefined, now).floor).toBe('2026-01-28T00:00:00.000Z');
  });

  it('never moves the position back', () => {
    expect(nextWindow(keyed, at('11:00'), now, at('10:00')).window).toEqual({ start: at('10:00'), end: at('11:00') });
  });
});

describe('a position that a person sets', () => {
  it.each([
    ['2026-03-01', '2026-03-01T00:00:00.000Z'],
    ['2026-03-01 09:30', '2026-03-01T09:30:00.000Z'],
    ['2026-03-01T09:00:00.9Z', '2026-03-01T09:00:00.900Z'],
    ['2026-03-01T09:00:00.123000Z', '2026-03-01T09:00:00.123Z'],
    ['2026-03-01T00:00:00-06', '2026-03-01T06:00:00.000Z'],
    ['2026-03-01T00:00:00+0530', '2026-02-28T18:30:00.000Z'],
  ])('reads %s as %s', (text, position) => {
    expect(parseWindowEnd(time, text)).toBe(position);
  });

  it.each(['', '17', 'today', '2026-02-30', '2026-03-01T24:00', '01/02/2026', '2026-03-01T09:00:00.123456Z'])(
    'refuses "%s"',
    (text) => {
      expect(() => parseWindowEnd(days, text)).toThrow(
        expect.objectContaining({ name: 'Refused', code: 'BAD_POSITION' }),
      );
    },
  );
});
