import { expect, it } from 'vitest';
import { fitFor } from '../../shared/outputs/table/fit-value.ts';

const whole = { kind: 'number', scale: 0 };
const cents = { kind: 'number', scale: 2 };
const millis = { kind: 'date-time', digits: 3, zoned: false };

it.each([
  [whole, '5.000', '5'],
  [whole, '1e+3', '1000'],
  [whole, ' 1.5', undefined],
  [whole, '12abc', undefined],
  [whole, '1e999999999', undefined],
  [whole, '-0.00', '0'],
  [{ kind: 'number', scale: -2 }, '1.5e3', '1500'],
  [cents, '-0.050', '-0.05'],
  [cents, '1e-3', undefined],
  [{ kind: 'number', scale: -2 }, '150', undefined],
  [{ kind: 'float', single: false }, '0.10', '0.10'],
  [{ kind: 'float', single: false }, '9007199254740993', undefined],
  [{ kind: 'float', single: false }, '5.684341886080802e-14', '5.684341886080802e-14'],
  [{ kind: 'float', single: false }, '1e-400', undefined],
  [{ kind: 'float', single: true }, '0.123456789', undefined],
  [{ kind: 'date' }, '2026-01-02T00:00:00', '2026-01-02'],
  [{ kind: 'date' }, '2026-01-02T00:00:01', undefined],
  [millis, '2026-01-02T10:00:00.123000Z', '2026-01-02 10:00:00.123'],
  [millis, '2026-01-02T10:00:00.1234Z', undefined],
  [millis, '2026-01-02 10:00:00+01:00', undefined],
  [{ ...millis, zoned: true }, '2026-01-02 10:00:00+01:00', '2026-01-02 10:00:00+01:00'],
  [{ ...millis, digits: 6 }, '2026-01-02T10:00:00.123456Z', '2026-01-02 10:00:00.123456'],
  [{ ...millis, digits: 6 }, '2026-01-02T10:00:00', '2026-01-02 10:00:00'],
  [{ ...millis, digits: 6 }, '2026-01-02T10:00:00.1234567Z', undefined],
  [{ kind: 'time', digits: 0 }, '10:00:00.5', undefined],
  [{ kind: 'text', length: 2 }, '😀😀', '😀😀'],
  [{ kind: 'rounding-json' }, '["1.00000000000000000001",0.5]', '["1.00000000000000000001",0.5]'],
  [{ kind: 'rounding-json' }, '[1.00000000000000000001]', undefined],
])('into %j, %s goes as %s', (capacity, text, fitted) => {
  expect(fitFor('text', capacity)(text)).toBe(fitted);
});

it('checks a decimal only where the column has fewer places', () => {
  expect(fitFor('decimal(12,2)', cents)).toBeUndefined();
  expect(fitFor('decimal(12,3)', cents)('0.125')).toBeUndefined();
  expect(fitFor('decimal(12,2)', whole)('5.00')).toBe('5');
});
