import fc from 'fast-check';
import { expect, it } from 'vitest';
import { isPlain, plainTestFor } from '../../shared/formats/cells/plain-cells.ts';
import { plainRows } from '../../shared/formats/csv/plain-rows.ts';

const joined = (...parts) => fc.tuple(...parts).map((texts) => texts.join(''));
const oneOf = (texts) => fc.constantFrom(...texts.split('|'));
const upTo = (most) => fc.nat(most).map((number) => String(number).padStart(2, '0'));
const digits = (maxLength) => fc.string({ unit: oneOf('0|1|9'), maxLength, size: 'max' });

const number = joined(oneOf('||-|+'), fc.oneof(digits(4), digits(20)), oneOf('|.|.'), fc.oneof(digits(4), digits(16)));
const day = joined(oneOf('2023|2024|1900|0099'), oneOf('-'), upTo(13), oneOf('-'), oneOf('00|01|19|28|29|30|31|32'));
const clock = joined(
  oneOf(' |T'),
  upTo(24),
  oneOf(':00|:59|:60'),
  oneOf(':07|:59|:60'),
  oneOf('|.|.5|.123456|.1234567'),
);
const time = joined(day, clock, oneOf('||Z|+00|-15:59|+16|+01:60|+0100'));

it.each([
  ['integer', undefined, number],
  ['double', undefined, number],
  ['double', '.', number],
  ['decimal(12,2)', undefined, number],
  ['decimal(12,2)', ',', number],
  ['decimal(7,4)', undefined, number],
  ['boolean', undefined, oneOf('true|false|t|f|0|1|2|TRUE|tr|truefalse')],
  ['date', undefined, fc.oneof(day, time)],
  ['timestamp', undefined, time],
  ['timestamptz', undefined, time],
])('passes only cells that are a plain %s (mark: %s)', (type, convention, cells) => {
  const test = plainTestFor(type, convention);
  const passed = fc.sample(cells, { seed: 1, numRuns: 2000 }).filter((cell) => plainRows([test]).test(`${cell}\n`));
  expect(passed.length).toBeGreaterThan(20);
  expect(passed.filter((cell) => !isPlain(test, Buffer.from(cell), 0, cell.length))).toEqual([]);
});

it.each([
  ['a,1\n', true],
  ['"a ""b"", c",\n', true],
  [',"1"\n', true],
  ['a,""\n', false],
  ['a"b,1\n', false],
  ['"a"b,1\n', false],
  ['"a\nb",1\n', false],
  ['a,1\r\n', true],
  ['a,1\r\r\n', false],
  ['a\r,1\n', false],
  [' ,\r\n', false],
  ['a,1', false],
  ['a,1,2\n', false],
  ['a\n', false],
  [' ,\n', false],
  ['name,2024\n', false],
  ['"name","2024"\n', false],
])('takes %j as a plain row: %s', (line, plain) => {
  expect(plainRows([undefined, plainTestFor('integer', undefined)], ['name', '2024']).test(line)).toBe(plain);
});
