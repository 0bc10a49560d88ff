import { expect, it } from 'vitest';
import { postgresDialect } from '../../../shared/connectors/databases/postgres/dialect.ts';
import { conditions } from '../../../shared/connectors/databases/predicate.ts';

const integer = { type: 'integer', kind: 'number', nativeType: 'bigint' };
const double = { type: 'double', kind: 'number', nativeType: 'double precision' };
const time = { type: 'timestamptz', kind: 'date-time', time: 'zoned', nativeType: 'timestamp with time zone' };
const text = { type: 'text', kind: 'text', nativeType: 'text' };

const sqlFor = (column, bounds) =>
  conditions(
    bounds.map((bound) => bound.split(' ')).map(([op, ...values]) => ({ op, values })),
    [
      { name: 'a', sql: 'a', ...column },
      { name: 'b', sql: 'b', ...integer },
    ],
    0,
    postgresDialect,
  );

it.each([
  [integer, ['<= 10', '< 9 1'], ['< 9 1']],
  [integer, ['> 9007199254740993', '>= 9007199254740992', '< 5'], ['> 9007199254740993', '< 5']],
  [time, ['<= 2026-01-01T00:00:10.5Z', '< 2026-01-01T00:00:10Z'], ['< 2026-01-01T00:00:10Z']],
  [time, ['> 2026-01-01T03:00:00+05:00', '> 2026-01-01T00:00:00Z'], ['> 2026-01-01T00:00:00Z']],
])('leaves out a bound that another implies: %#', (column, bounds, needed) => {
  expect(sqlFor(column, bounds)).toEqual(needed.flatMap((bound) => sqlFor(column, [bound])));
});

it.each([
  ['share their first value', integer, ['<= 9 5', '< 9 7']],
  ['the server may take for one value', double, ['<= 0.10000000000000000001 5', '<= 0.1 7']],
  ['a collation orders', text, ['< a', '< B']],
  ['are no ordinary times', time, ['<= infinity', '< 2026-01-01T00:00:00Z']],
])('keeps bounds that %s', (_, column, bounds) => {
  expect(sqlFor(column, bounds)).toHaveLength(2);
});
